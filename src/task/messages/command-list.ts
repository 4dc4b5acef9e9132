/** Custom slash commands: those that a task's owner adds to baton's own. A view lists them, and sends one as plain input. */
import * as z from "zod/mini";
import { TaskId } from "../../../sync/record";

const ListedCommand = z.object({
  /** Without the slash. It has no white space. */
  name: z.string(),
  /** Other names that it answers to, such as `project:review`, for when baton has a command of the same name. */
  aliases: z.optional(z.array(z.string())),
  description: z.string(),
  /** A hint of its arguments. */
  takes: z.optional(z.string()),
  /** The file or the server that it comes from. */
  source: z.string(),
});
export type ListedCommand = z.infer<typeof ListedCommand>;
export const CommandList = z.array(ListedCommand);

/** Those of a task or, with no task, those that a new one would have in `folder`. */
export const CommandQuery = z.object({ task: z.optional(TaskId), folder: z.optional(z.string()) });
export type CommandQuery = z.infer<typeof CommandQuery>;

/** The name and arguments of a line that could be a custom command. A path such as `/etc/hosts` could not. */
export function invocationIn(line: string): { name: string; args: string } | undefined {
  const [start, name] = /^\/([^\s/]+)(?:\s+|$)/.exec(line) ?? [];
  return start && name ? { name: name.normalize(), args: line.slice(start.length).trimEnd() } : undefined;
}

export const commandNamed = <C extends ListedCommand>(commands: C[], name: string): C | undefined =>
  commands.find((command) => command.name === name) ?? commands.find(({ aliases }) => aliases?.includes(name));
