/** Extends commander to tell a prompt from an option, and to catch a mistyped command. */
import { Command } from "commander";
import { Refusal } from "../../sync/refusal";

const OPTION = /^--?[a-z][\w-]*(=|$)/i;
const ID = /^[0-9a-f]{4,}$/;
/** What other programs call these. */
const OTHER_NAMES = new Map([
  ["list", "ls"],
  ["status", "ls"],
  ["version", "--version"],
]);

/** Takes text such as "- fix this" or "--force is broken" for an argument, since no option looks like that. */
export class Parser extends Command {
  override createCommand(name?: string): Command {
    return new Parser(name);
  }

  override parseOptions(args: string[]) {
    const { operands, unknown } = super.parseOptions(args);
    const isPassedOn = this.commands.some((command) => command.name() === operands[0]);
    const isText = !isPassedOn && !unknown.some((word) => OPTION.test(word));
    return isText ? { operands: [...operands, ...unknown], unknown: [] } : { operands, unknown };
  }
}

/**
 * Symmetric-delete keys: the word, and the word less each letter. Two words share one if a letter was added, dropped,
 * changed or moved.
 */
const oneLetterDeletions = (word: string): string[] => [
  word,
  ...[...word].map((_, at) => word.slice(0, at) + word.slice(at + 1)),
];

/** A mistyped command would otherwise go to the model as a prompt. */
export function refuseTypo([first = "", second]: string[], program: Command): void {
  if (process.argv.includes("--") || !/^[a-z]+$/.test(first) || (second !== undefined && !ID.test(second))) return;
  const forms = oneLetterDeletions(first);
  // Few slips change the first letter, and many words differ from a command only there.
  const names = program.commands.map((command) => command.name()).filter((name) => name[0] === first[0]);
  const meant =
    OTHER_NAMES.get(first) ?? names.find((name) => oneLetterDeletions(name).some((form) => forms.includes(form)));
  if (meant)
    throw new Refusal(
      `There is no command "${first}". Did you mean baton ${meant}? If it is your prompt, use: baton -- ${first}`,
      "usage",
    );
}
