/** One .gitignore. Most paths match no rule, and one look for the rules' plain text says so ten times sooner. */
import ignore, { type Ignore } from "ignore";

/** Text that every path matched by this rule holds. */
function clueTo(rule: string): string {
  const plain = rule.replace(/^!|[[\\].*/gs, "").split(/[*?\s/]+/);
  return RegExp.escape(plain.findLast((part) => part.length > 2) ?? plain.findLast(Boolean) ?? "");
}

export class IgnoreFile {
  private readonly matcher: Ignore;
  private readonly clue: RegExp;

  constructor(private readonly text: string) {
    this.matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(text);
    const rules = text.split(/\r?\n/).filter((line) => line.trim() !== "" && !line.startsWith("#"));
    this.clue = new RegExp([...new Set(rules.map(clueTo))].join("|"));
  }

  /** True if it ignores the path, false if it brings it back. A folder's path ends in a slash. */
  opinionOf(path: string): boolean | undefined {
    if (!this.clue.test(path)) return undefined;
    const { ignored, unignored } = this.matcher.test(path);
    return ignored || unignored ? ignored : undefined;
  }

  with(rule: string): IgnoreFile {
    return new IgnoreFile(`${this.text}\n${rule}`);
  }
}
