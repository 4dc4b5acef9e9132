/** The ignored files that `.worktreeinclude` and `--include` name, for a handoff or a new worktree to take along. */
import { isSecretPath } from "../../task/policy/paths";
import { onDisk, parentsOf } from "../os/file-names";
import { textIfPresent } from "../os/fs";
import { isRebuilt } from "./generated";
import { IgnoreFile } from "./ignore-file";
import { isSecretFile } from "./secret-files";
import { lstatWithin } from "./version";
import { type WalkEntry, walk } from "./walk";

const patternsIn = (text: string): string[] =>
  text
    .replace(/^\ufeff/, "")
    .split(/\r?\n/)
    .filter((line) => line.trim() !== "" && !line.startsWith("#"));

/** `.env*` and `*.pem` do. `*` and `config/` do not, whatever they match. */
const namesSecret = (pattern: string): boolean => isSecretPath(pattern.replace(/^!|[*\s]+$/g, ""));

/** Matches the secret files that typed patterns ask for by name. */
export function secretsNamedBy(typed: string[]): (path: string) => boolean {
  const named = new IgnoreFile(typed.filter((one) => one.startsWith("!") || namesSecret(one)).join("\n"));
  return (path) => named.match(path) === true;
}

export class IncludeRules {
  readonly patterns: string[];
  private readonly matcher: IgnoreFile;
  private readonly isNamed: (path: string) => boolean;
  /** For each pattern with a slash in it, a matcher for each of its names. */
  private readonly routes: (IgnoreFile | "**")[][];
  private readonly hasUnanchored: boolean;

  /** `typed` are the user's own patterns. Only they can name a secret file, since a repository's file may be a stranger's. */
  constructor(
    private readonly workspace: string,
    typed: string[] = [],
  ) {
    this.patterns = [...patternsIn(textIfPresent(onDisk(workspace, ".worktreeinclude"))), ...typed];
    this.matcher = new IgnoreFile(this.patterns.join("\n"));
    this.isNamed = secretsNamedBy(typed);
    const wanted = this.patterns.filter((one) => !one.startsWith("!")).map((one) => one.trimEnd().replace(/\/$/, ""));
    const isAnchored = (pattern: string) => pattern.includes("/") && !pattern.startsWith("**/");
    this.hasUnanchored = !wanted.every(isAnchored);
    this.routes = wanted.filter(isAnchored).map((pattern) =>
      pattern
        .replace(/^\//, "")
        .split("/")
        .map((name) => (name === "**" ? name : new IgnoreFile(`/${name}`))),
    );
  }

  /** Whether a pattern matches it, be it secret or not. */
  matches({ path, kind }: WalkEntry): boolean {
    return this.matcher.match(kind === "folder" ? `${path}/` : path) === true;
  }

  /** Whether it is a secret file that the user has not named. */
  withholds({ path, kind }: WalkEntry): boolean {
    return kind !== "folder" && isSecretFile(this.workspace, path) && !this.isNamed(path);
  }

  /**
   * The ignored files, links and folders that match, each folder before its contents, with the secret ones among them.
   * `ignored` are the outermost ignored paths, if a walk has found them already. The folders above a match are not listed.
   */
  *ignoredMatches(ignored?: Iterable<string>): Generator<WalkEntry> {
    if (this.patterns.length === 0) return;
    for (const path of ignored ?? this.outermostIgnored()) {
      const stats = lstatWithin(this.workspace, path);
      if (!stats || !(stats.isDirectory() || stats.isFile() || stats.isSymbolicLink())) continue;
      const top: WalkEntry = { path, kind: stats.isDirectory() ? "folder" : stats.isFile() ? "file" : "link" };
      if (this.matches(top)) yield top;
      if (top.kind !== "folder" || !this.mayHoldMatches(top)) continue;
      const skip = (entry: WalkEntry) => !(entry.kind === "folder" ? this.mayHoldMatches(entry) : this.matches(entry));
      for (const entry of walk(this.workspace, { from: path, isUnfiltered: true, skip }))
        if (this.matches(entry)) yield entry;
    }
  }

  private outermostIgnored(): string[] {
    const ignored: string[] = [];
    for (const _ of walk(this.workspace, { onOmitted: (path, why) => why === "ignored" && ignored.push(path) }));
    return ignored;
  }

  /** A pattern with no slash, such as `*.local`, is not looked for among installed packages and caches. */
  private mayHoldMatches(folder: WalkEntry): boolean {
    if (this.matches(folder)) return true;
    if (
      this.hasUnanchored &&
      ![...parentsOf(folder.path), folder.path].some((path) => isRebuilt(this.workspace, path, true))
    )
      return true;
    const names = folder.path.split("/");
    return this.routes.some((route) => {
      const differs = names.findIndex((name, at) => {
        const step = route[at];
        return !step || step === "**" || !step.match(name);
      });
      return differs < 0 || route[differs] === "**";
    });
  }
}

/** The ignored files, links and folders to take along: all that match, but for secret files that the user did not name. */
export function includedFiles(workspace: string, typed: string[] = []): WalkEntry[] {
  const rules = new IncludeRules(workspace, typed);
  return [...rules.ignoredMatches()].filter((entry) => !rules.withholds(entry));
}
