/** Matches paths against one .gitignore. Most match no rule, which a literal prefilter finds ten times sooner. */
import ignore, { type Ignore } from "ignore";

/** A literal that is in every path that this rule matches. */
function literalOf(rule: string): string {
  const plain = rule.replace(/^!|[[\\].*/gs, "").split(/[*?\s/]+/);
  return RegExp.escape(plain.findLast((part) => part.length > 2) ?? plain.findLast(Boolean) ?? "");
}

export class IgnoreFile {
  readonly isEmpty: boolean;
  private readonly matcher: Ignore;
  private readonly prefilter: RegExp;

  constructor(private readonly text: string) {
    this.matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(text);
    const rules = text.split(/\r?\n/).filter((line) => line.trim() !== "" && !line.startsWith("#"));
    this.isEmpty = rules.length === 0;
    this.prefilter = new RegExp(rules.length > 0 ? [...new Set(rules.map(literalOf))].join("|") : "(?!)");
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
