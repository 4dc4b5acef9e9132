/** Parses an entered line into a task's command, and refuses an unknown slash command. */
import { type Command, parseLine } from "../src/task/commands";
import type { Language } from "../src/task/records";
import { Refusal } from "../sync/refusal";
import { WORDS } from "./wording";

/** A mistyped slash command must not go to the model as a message: `/saef` would leave the task as it was. */
export function commandOf(line: string, language: Language): Command {
  if (!line.startsWith("/")) return { kind: "send", text: line };
  const command = parseLine(line);
  const word = /^\/[a-z-]+(?=\s|$)/.exec(line)?.[0];
  if (word && command.kind === "send") throw new Refusal(WORDS[language].messages.noCommand(word));
  return command;
}
