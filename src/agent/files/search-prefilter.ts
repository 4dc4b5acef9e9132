/** Literal prefilter: lets a search skip the files that lack the plain text which its pattern needs. */
import type { Prefilter } from "./folder";
import { cannotBacktrack } from "./regex-match";

/** An escape, a class, a repeat, the start of a group, or one character. */
const TOKEN =
  /\\(?:[pPu]\{[^}]*\}|k<[^>]*>|u\w{4}|x\w{2}|c\w|\d+|.)|\[(?:\\.|[^\]\\])*\]|\{\d+,?\d*\}|\((?:\?(?:<?[=!]|<[^>]*>|[a-z-]*:))?|./gsu;
const IS_LITERAL = /^(\\[^\w]|[^\\^$.|?*+()[\]{}])$/u;
const IS_REPEAT = /^([?*+]|\{\d)/;
/** Not a lookaround, nor a group with flags of its own. */
const IS_PLAIN_GROUP = /^\((\?:|\?<[^=!].*)?$/s;

const shortest = (literals: string[]): number => Math.min(...literals.map(({ length }) => length));

/** Takes tokens off the end of the stack up to the end of a group, and gives the best literals of each alternative. */
function literalsOf(stack: string[]): string[] {
  const literals: string[] = [];
  let [best, run]: [string[], string] = [[""], ""];
  const consider = (needed: string[]) => {
    if (shortest(needed) > shortest(best)) best = needed;
  };
  for (;;) {
    const token = stack.pop() ?? ")";
    const inner = token.startsWith("(") ? literalsOf(stack) : undefined;
    const isRepeated = IS_REPEAT.test(stack.at(-1) ?? "");
    if (IS_LITERAL.test(token) && !isRepeated) {
      run += token.replace(/^\\/, "");
      continue;
    }
    consider([run]);
    run = "";
    if (inner && !isRepeated && IS_PLAIN_GROUP.test(token)) consider(inner);
    if (token !== "|" && token !== ")") continue;
    literals.push(...best);
    best = [""];
    if (token === ")") return literals;
  }
}

export function prefilterFor(pattern: RegExp): Prefilter {
  const { source, flags } = pattern;
  const literals = literalsOf((source.match(TOKEN) ?? []).toReversed());
  const escaped = literals.map((literal) => literal.replace(/[\\^$.|?*+()[\]{}]/g, "\\$&"));
  return { literals, regex: new RegExp(cannotBacktrack(pattern) ? source : escaped.join("|"), `${flags}m`) };
}
