/** Lists what git ignores in a workspace, since that is often the user's only copy of their data. */

import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { covers, onDisk } from "../../os/file-names";
import { hasCode, ifAccessible, lstatIfPresent } from "../../os/fs";
import { isRebuilt } from "../../workspace/generated";
import { isSecretFile } from "../../workspace/secret-files";
import { type WalkEntry, walk } from "../../workspace/walk";
import type { ScanResult, Unlisted } from "./scan-result";

/** In one workspace. An ignored folder that would pass it is not listed. */
export const MAX_IGNORED_FILES = 50_000;
const RECOUNT_MS = 10 * 60_000;

export class IgnoredScanner {
  /** The ignored paths that are listed, as of the last scan. Its index keeps it. */
  readonly known = new Set<string>();
  /** The folders that were too large, so that not every scan counts them again. */
  private readonly crowded = new Map<string, { identity: string; until: number }>();

  constructor(
    private readonly workspace: string,
    private readonly isPrivate: (path: string) => boolean,
  ) {}

  /** Adds to a scan what lies at and under `roots`. `before` is what the last scan did not list. */
  async list(
    roots: WalkEntry[],
    scan: ScanResult,
    before: ReadonlyMap<string, Unlisted>,
    watch: (folder: string) => void,
  ): Promise<void> {
    const { changes, unlisted } = scan;
    const skip = (entry: WalkEntry) => {
      const why = this.whyUnlisted(entry);
      if (why) unlisted.set(entry.path, why);
      return !!why;
    };
    const among = changes && ((folder: string) => (covers(before, folder) ? undefined : changes.among(folder)));
    let room = MAX_IGNORED_FILES - (changes ? this.known.size : 0);
    // Single files go first, so that no folder takes their room.
    for (const root of roots.toSorted((a, b) => Number(a.kind === "folder") - Number(b.kind === "folder"))) {
      if (skip(root)) continue;
      const paths: string[] = [];
      let count = 0;
      try {
        for (const { path, kind } of this.entriesAt(root, { skip, among, onOmitted: unlisted.set.bind(unlisted) })) {
          if (!changes || !this.known.has(path)) count++;
          if (count > room) break;
          if (kind === "folder") watch(path);
          if (paths.push(path) % 64 === 0 && isTimeToYield()) await yieldToLoop();
        }
      } catch (error) {
        if (!hasCode(error, "EACCES", "EPERM", "ENAMETOOLONG")) throw error;
        unlisted.set(root.path, "unreadable");
        continue;
      }
      if (count > room) {
        this.crowded.set(root.path, { identity: this.identityOf(root.path), until: Date.now() + RECOUNT_MS });
        unlisted.set(root.path, "crowded");
        continue;
      }
      room -= count;
      for (const path of paths) scan.ignored.add(path);
    }
  }

  private *entriesAt(root: WalkEntry, options: Parameters<typeof walk>[1]): Generator<WalkEntry> {
    yield root;
    if (root.kind === "folder") yield* walk(this.workspace, { ...options, from: root.path, isUnfiltered: true });
  }

  private whyUnlisted({ path, kind }: WalkEntry): Unlisted | undefined {
    const isFolder = kind === "folder";
    if (this.isPrivate(path)) return "private";
    if (isSecretFile(this.workspace, isFolder ? `${path}/` : path)) return "secret";
    if (isRebuilt(this.workspace, path, isFolder)) return "rebuilt";
    const crowded = this.crowded.get(path);
    if (crowded && crowded.until > Date.now() && crowded.identity === this.identityOf(path)) return "crowded";
    this.crowded.delete(path);
    return isFolder && this.statsOf(`${path}/.git`)?.isFile() ? "worktree" : undefined;
  }

  private statsOf(path: string) {
    return ifAccessible(() => lstatIfPresent(onDisk(this.workspace, path)));
  }

  private identityOf(path: string): string {
    const stats = this.statsOf(path);
    return `${stats?.ino} ${stats?.birthtimeMs}`;
  }
}
