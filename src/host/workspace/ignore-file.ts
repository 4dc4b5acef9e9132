/** Matches paths against one .gitignore. Most match no rule, which one combined pattern finds ten times sooner. */
import ignore, { type Ignore } from "ignore";

/** An escape, a class of plain characters and ranges, or one character. */
const TOKEN = /\\[^\w\s/]|\[[!^]?[\w.-]+\]|./gs;

/** A pattern that every path has which this rule matches: one of its names, with any character for a wildcard. */
function patternOf(rule: string): string {
  const tokens = rule.replace(/^\ufeff?!?/, "").match(TOKEN) ?? [];
  const odd = tokens.findIndex((token) => /^[[\\\s]$/.test(token));
  const parts = (odd === -1 ? tokens : [...tokens.slice(0, odd), "*"]).map((token) => {
    if (token === "*" || token === "/") return token;
    return token === "?" || token.startsWith("[") ? "." : RegExp.escape(token.slice(-1));
  });
  const name = parts
    .join("")
    .split("/")
    .findLast((each) => /[^*.]/.test(each));
  if (name === undefined) return "";
  // Only the first run between stars is kept, so that the pattern cannot backtrack.
  const [, before, run, after] = /^(\**)((?:\\.|[^*\\])*)(.*)/s.exec(name) ?? [];
  return `${before ? "" : "(?:^|/)"}${run}${after ? "" : "(?:/|$)"}`;
}

export class IgnoreFile {
  readonly isEmpty: boolean;
  private readonly matcher: Ignore;
  private readonly prefilter: RegExp;

  constructor(private readonly text: string) {
    this.matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(text);
    const rules = text.split(/\r?\n/).filter((line) => line.trim() !== "" && !line.startsWith("#"));
    this.isEmpty = rules.length === 0;
    this.prefilter = new RegExp(rules.length > 0 ? [...new Set(rules.map(patternOf))].join("|") : "(?!)", "s");
  }

  /** True if it ignores the path, false if a `!` rule includes it again. A folder's path ends in a slash. */
  match(path: string): boolean | undefined {
    if (!this.prefilter.test(path)) return undefined;
    const { ignored, unignored } = this.matcher.test(path);
    return ignored || unignored ? ignored : undefined;
  }

  with(rule: string): IgnoreFile {
    return new IgnoreFile(`${this.text}\n${rule}`);
  }
}
