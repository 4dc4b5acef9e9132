import { type Command, parseLine } from "../src/task/commands";
import { Refusal } from "../sync/refusal";

/** A mistyped slash command must not go to the model as a message: `/saef` would leave the task as it was. */
export function commandOf(line: string): Command {
  if (!line.startsWith("/")) return { kind: "send", text: line };
  const command = parseLine(line);
  const word = /^\/[a-z-]+(?=\s|$)/.exec(line)?.[0];
  if (word && command.kind === "send")
    throw new Refusal(`There is no ${word} here. See /help, or start with a space to send it as text.`);
  return command;
}
