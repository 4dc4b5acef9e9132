/** Parses an entered line into a task's command, and refuses an unknown slash command. */
import { type Command, parseLine, reviewIn } from "../src/task/commands";
import { commandNamed } from "../src/task/messages/command-list";
import { Refusal } from "../sync/refusal";
import { customCommands } from "./custom-commands";
import type { Ui } from "./pages/page";
import { WORDS } from "./wording";

/** A mistyped slash command must not go to the model as a message: `/saef` would leave the task as it was. */
export async function commandOf(line: string, ui: Ui): Promise<Command> {
  if (!line.startsWith("/")) return { kind: "send", text: line };
  const command = parseLine(line);
  const word = /^\/[a-z-]+(?=\s|$)/.exec(line)?.[0];
  if (!word || command.kind !== "send" || command.text !== line || reviewIn(line) !== undefined) return command;
  if (commandNamed((await customCommands(ui)) ?? [], word.slice(1))) return command;
  throw new Refusal(WORDS[ui.language].messages.noCommand(word));
}
