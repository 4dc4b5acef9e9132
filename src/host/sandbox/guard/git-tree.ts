/** Guards one working tree's protected files while git may replace them. What is not the user's is put back. */
import { basename, dirname, join, relative } from "node:path";
import { ifAccessible, tryLstat, tryReaddir } from "../../os/fs";
import { linkAbove, MAX_FILE_BYTES, putBack, type Version, versionOf } from "./file-version";
import type { GitHistory } from "./git-history";
import type { Quarantine } from "./protected-paths";

/** A protected folder with more in it than this stays read-only. */
const MAX_FILES = 2000;
/** Large, and not tracked. They keep their read-only mounts. */
export const STAY_LOCKED = ["node_modules", "worktrees"];

function filesUnder(root: string, skip: (path: string) => boolean): string[] {
  const files: string[] = [];
  for (const queue = linkAbove(root) ? [] : [root]; queue.length > 0; ) {
    const path = queue.pop() ?? root;
    const stats = skip(path) ? undefined : tryLstat(path);
    if (stats?.isDirectory()) queue.push(...tryReaddir(path).map((name) => join(path, name)));
    else if (stats) files.push(path);
  }
  return files;
}

export function isSmallEnough(root: string): boolean {
  const files = filesUnder(root, (path) => dirname(path) === root && STAY_LOCKED.includes(basename(path)));
  return files.length <= MAX_FILES && files.every((path) => (tryLstat(path)?.size ?? 0) <= MAX_FILE_BYTES);
}

export class TreeGuard {
  private readonly before = new Map<string, Version>();
  private readonly undone = new Set<string>();

  /** `learnFetched` brings the user's history up to date with what the command has fetched so far. */
  constructor(
    private readonly top: string,
    private readonly unlocked: string[],
    private readonly isLocked: (path: string) => boolean,
    private readonly history: GitHistory,
    private readonly learnFetched: () => Promise<void>,
    private readonly quarantine: Quarantine,
  ) {
    for (const path of this.files([])) {
      const version = versionOf(path);
      this.before.set(path, version);
      if (version.content && !version.isLink) history.addSeen(relative(top, path), version.content);
    }
  }

  /** `fresh` are settings that did not exist before. */
  async check(fresh: string[] = []): Promise<void> {
    for (const path of this.files(fresh)) {
      const [now, before] = [ifAccessible(() => versionOf(path)), this.before.get(path)];
      if (!now) continue;
      const { content, isLink } = now;
      if (content && before?.isLink === isLink && before.content?.equals(content)) continue;
      await this.learnFetched();
      const name = relative(this.top, path);
      // A new link would lead to a file that nothing protects.
      if (content && !isLink && (await this.history.vouchesFor(name, content, before?.content)))
        this.history.addSeen(name, content);
      else this.putBack(path);
    }
  }

  /** Returns the paths that it has put back. */
  async finish(fresh: string[]): Promise<string[]> {
    await this.check(fresh);
    const present = new Set(this.files(fresh));
    for (const [path, { content }] of [...this.before].filter(([path]) => !present.has(path)))
      if (linkAbove(path) || !content || !(await this.history.hasPutAway(relative(this.top, path), content)))
        this.putBack(path);
    return [...this.undone];
  }

  private files(fresh: string[]): string[] {
    return [...new Set([...this.unlocked, ...fresh].flatMap((root) => filesUnder(root, this.isLocked)))];
  }

  private putBack(path: string): void {
    this.undone.add(path);
    putBack(path, this.before.get(path), this.quarantine);
  }
}
