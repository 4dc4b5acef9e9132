/** Expands words as far as that can be done without running anything. */
import type { Word, WordPart } from "unbash";
import { OUTPUT, type Scope, UNSET } from "./effects";

/** Beyond this many, a word's brace expansions count as unknown text. */
const MAX_EXPANSIONS = 64;
/** Keeps `x=$x$x`, repeated, from growing without end. */
const MAX_VALUE_CHARS = 100_000;
/** Marks where an unquoted value splits into fields. */
const SPLIT = "\uE002";

function outputOf(substitution: string, scope: Scope): string {
  const command = substitution.slice(substitution.startsWith("`") ? 1 : 2, -1).trim();
  if (command === "pwd" || command === "git rev-parse --show-toplevel") return scope.folder;
  if (/^mktemp( -[dqu]+)*$/.test(command)) return "/tmp/mktemp";
  return /^(?:which|command -v) ([\w.+-]+)/.exec(command)?.[1] ?? OUTPUT;
}

const lookUp = (name: string, scope: Scope): string | undefined =>
  name === "PWD" ? scope.folder : scope.variables.get(name);

function textOfPart(part: WordPart, scope: Scope): string {
  switch (part.type) {
    case "Literal":
    case "Glob":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return part.value;
    case "DoubleQuoted":
    case "LocaleString":
      return textOfParts(part.parts, scope);
    case "SimpleExpansion":
      return lookUp(part.text.slice(1), scope) ?? UNSET;
    case "ParameterExpansion": {
      const { operation, parameter, prefix, index } = part;
      if (prefix || index) return UNSET;
      if (!operation) return lookUp(parameter, scope) ?? UNSET;
      if (operation.type !== "Default" || operation.operator.endsWith("+")) return UNSET;
      return (
        lookUp(parameter, scope) ?? (operation.operator.endsWith("?") ? UNSET : textOfWord(operation.operand, scope))
      );
    }
    case "CommandExpansion":
      return outputOf(part.text, scope);
    case "ProcessSubstitution":
      return "/dev/fd/63";
    default:
      return UNSET;
  }
}

export function textOfParts(parts: readonly WordPart[], scope: Scope): string {
  let text = "";
  for (const part of parts) {
    text += textOfPart(part, scope);
    if (text.length > MAX_VALUE_CHARS) return OUTPUT;
  }
  return text;
}

function withHome(word: Word, text: string, scope: Scope): string {
  if (!/^[~{]/.test(word.text)) return text;
  const home = lookUp("HOME", scope) ?? UNSET;
  return text.replace(/^~([\w.-]*)(?=\/|$)/, (_, user) => (user ? home.replace(/[^/]*$/, user) : home));
}

/** A word where the shell does not split it, as in an assignment. */
export const textOfWord = (word: Word, scope: Scope): string =>
  withHome(word, word.parts ? textOfParts(word.parts, scope) : word.value, scope);

function choicesOf(part: WordPart, scope: Scope): string[] {
  if (part.type === "BraceExpansion")
    return /^\{[^{}$`'"\\]*,[^{}$`'"\\]*\}$/.test(part.text) ? part.text.slice(1, -1).split(",") : [UNSET];
  const text = textOfPart(part, scope);
  return [part.type.endsWith("Expansion") ? text.replace(/\s+/g, SPLIT) : text];
}

/** The arguments that a word becomes. Globs are left as they are. */
export function fieldsOf(word: Word, scope: Scope): string[] {
  if (!word.parts) return [textOfWord(word, scope)];
  let texts = [""];
  for (const part of word.parts) {
    const choices = choicesOf(part, scope);
    const taken = texts.length * choices.length > MAX_EXPANSIONS ? [UNSET] : choices;
    texts = texts.flatMap((text) => taken.map((choice) => (text.length > MAX_VALUE_CHARS ? OUTPUT : text + choice)));
  }
  const quoted = /["']/.test(word.text);
  return texts.flatMap((text) => withHome(word, text, scope).split(SPLIT)).filter((field) => quoted || field !== "");
}
