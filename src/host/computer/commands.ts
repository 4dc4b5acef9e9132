/** The custom slash commands of a folder, from every source. Views list them, and the task's loop expands them. */
import type { CustomCommand } from "../../agent/ports";
import type { ToolContext } from "../home/tool-context";

/** Something besides files that has commands to offer, such as a task's MCP servers. */
export interface CommandSource {
  /** Called for each menu that a view opens, so it starts nothing. Only `expand` may. */
  commands?(): CustomCommand[] | Promise<CustomCommand[]>;
  quiet(): Promise<void>;
}

export async function commandsOf(context: ToolContext, servers?: CommandSource): Promise<CustomCommand[]> {
  const { fileCommandsOf } = await import("../extensions/commands");
  return [...(await fileCommandsOf(context)), ...((await servers?.commands?.()) ?? [])];
}
