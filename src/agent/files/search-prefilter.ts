/** Literal prefilter: lets a search skip the files that lack its pattern's longest literal. */
import { cannotBacktrack } from "./regex-match";

/** An escape, a class, a repeat, or one character. */
const TOKEN = /\\(?:[pPu]\{[^}]*\}|k<[^>]*>|u\w{4}|x\w{2}|c\w|\d+|.)|\[(?:\\.|[^\]\\])*\]|\{\d+,?\d*\}|./gsu;
const IS_LITERAL = /^(\\[^\w]|[^\\^$.|?*+()[\]{}])$/u;
const IS_REPEAT = /^([?*+]|\{\d)/;

/**
 * A pattern that cannot backtrack, and that a whole text matches if any of its lines matches `pattern`. It is made of
 * the longest run of plain characters that each alternative must hold.
 */
export function prefilterFor(pattern: RegExp): RegExp {
  if (cannotBacktrack(pattern)) return new RegExp(pattern.source, `${pattern.flags}m`);
  const literals: string[] = [];
  let [longest, run, depth]: [string[], string[], number] = [[], [], 0];
  for (const token of [...(pattern.source.match(TOKEN) ?? []), "|"]) {
    if (depth === 0 && IS_LITERAL.test(token)) {
      run.push(token);
      continue;
    }
    if (IS_REPEAT.test(token)) run.pop();
    if (run.length > longest.length) longest = run;
    run = [];
    depth += token === "(" ? 1 : token === ")" ? -1 : 0;
    if (token !== "|" || depth > 0) continue;
    literals.push(longest.join(""));
    longest = [];
  }
  return new RegExp(literals.join("|"), pattern.flags);
}
