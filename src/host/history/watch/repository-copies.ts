/**
 * Keeps the commits, refs and index of each git repository in a workspace, against a script that deletes its `.git`
 * or prunes it. git never changes an object, so those are hard-linked, and none is read unless something is lost.
 */
import { constants, copyFileSync, linkSync, mkdirSync, rmSync, type Stats, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../../../sync/refusal";
import type { Edit } from "../../../agent/history/edits";
import { same } from "../../../agent/history/version";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { onDisk, parentOf } from "../../os/file-names";
import { hasCode, ifAccessible, lstatIfPresent, textIfPresent, tryReaddir } from "../../os/fs";
import { isRacy, lstatWithin, readVersion, sha256, stampOf, unkept, versionFromStats } from "../../workspace/version";
import { walk } from "../../workspace/walk";
import { MAX_FILE_BYTES, MAX_FOLDER_BYTES, spaceFor } from "../store/space";
import type { Storage } from "../store/storage";
import { storeDropped, unstored } from "./dropped-commits";
import { droppedTips, idsOf, type Tips, tipsIn } from "./git-tips";

/** Also in `modules` and `worktrees`. Config and hooks are read-only to commands, and undo must not write a program. */
const KEPT = /(^|\/)((objects|refs|logs|reftable)(\/|$)|(HEAD|index|sharedindex\.\w+|packed-refs|shallow)$)/;
/** Its name is the hash of what it holds. */
const OBJECT = /(^|\/)objects\/.*[0-9a-f]{38}[^/]*$/;
/** A commit, a stash, a checkout or a new branch or tag renames a lock file in one of these. */
const SIGNS = ["", "/refs", "/refs/heads", "/refs/tags", "/reftable"];
const RETRY_MS = 10 * 60_000;

interface Copy {
  /** Which repository it is of, since another may be made in its place. Empty if there is no copy. */
  identity: string;
  stamp?: string;
  /** Set if there was no room for it. */
  retryAt?: number;
  /** Each file's stamp as it was copied. An object has none. */
  files?: Map<string, string>;
  /** As of the last comparison. Unset: they are the copy's own. */
  tips?: Tips;
}

const entriesIn = (folder: string) =>
  walk(folder, { isUnfiltered: true, skip: ({ path, kind }) => path === "hooks" || kind === "link" });

export class RepositoryCopies {
  /** By the path of the `.git` folder in the workspace. */
  private readonly copies = new Map<string, Copy>();

  /** The task during whose step each tip, and each ref, appeared. */
  private readonly makers = new Map<string, string>();

  constructor(
    private readonly workspace: string,
    private readonly storage: Storage,
  ) {
    const all = join(storage.folderFor(workspace), "repositories");
    for (const name of tryReaddir(all)) {
      const gitDir = textIfPresent(join(all, name, "path"));
      if (gitDir) this.copyOf(gitDir);
    }
  }

  /** The `.git` folders that have a copy. */
  get gitDirs(): string[] {
    return [...this.copies].flatMap(([gitDir, { identity, retryAt }]) => (identity || retryAt ? gitDir : []));
  }

  /** Brings the copies up to date. Unless `mayPrune`, nothing is dropped, since a running step may be deleting it. */
  async keep(gitDirs: string[], mayPrune: boolean): Promise<void> {
    for (const gitDir of gitDirs) {
      const [copy, identity] = [this.copyOf(gitDir), this.identityOf(gitDir)];
      if (!identity && mayPrune && (copy.identity || copy.retryAt)) this.drop(gitDir);
      if (!identity || Date.now() < (copy.retryAt ?? 0)) continue;
      const stamp = this.stampOf(gitDir);
      if (stamp && stamp === copy.stamp) continue;
      if (copy.identity !== identity) this.drop(gitDir);
      try {
        copy.tips = mayPrune || !copy.identity ? undefined : this.tipsOf(gitDir);
        await this.update(gitDir, copy, mayPrune);
        for (const [name, text] of copy.identity ? [] : Object.entries({ path: gitDir, identity }))
          writeFileSync(join(this.folderOf(gitDir), name), text);
        Object.assign(copy, { identity, stamp });
      } catch (error) {
        if (!hasCode(error, "ENOSPC", "EDQUOT", "EACCES", "EPERM", "ENOTDIR", "EEXIST", "EISDIR")) throw error;
        this.drop(gitDir);
        copy.retryAt = Date.now() + RETRY_MS;
      }
    }
  }

  /**
   * Undefined if the repository is whole. Otherwise the edits that put it back, or that say that there is no copy. A
   * deletion may still be under way, so a file that is as it was counts as deleted too.
   */
  async rescue(gitDir: string): Promise<Edit[] | undefined> {
    const { identity, retryAt } = this.copyOf(gitDir);
    const now = this.identityOf(gitDir);
    if (identity ? now === identity : now || !retryAt) return undefined;
    const edits = identity ? await this.store(gitDir) : undefined;
    this.drop(gitDir);
    const lost = (path: string): Edit => ({ path, before: unkept("repository"), after: null, isLocal: true });
    if (!edits) return [lost(gitDir)];
    return this.statsOf(`${gitDir}/config`) ? edits : [...edits, lost(`${gitDir}/config`)];
  }

  /**
   * The edits that bring back the branches, tags and stashes that a repository has dropped since this was last asked.
   * `isIncidental`: the task had made them itself, or the reflog still has them.
   */
  async dropped(gitDir: string, task: string): Promise<{ edits: Edit[]; isIncidental: boolean } | undefined> {
    const { workspace, makers } = this;
    const copy = this.copyOf(gitDir);
    if (!copy.identity || (copy.stamp && copy.stamp === this.stampOf(gitDir))) return undefined;
    const [old, now] = [this.tipsOf(gitDir), tipsIn(join(workspace, gitDir))];
    copy.tips = now;
    for (const id of idsOf(now).difference(idsOf(old))) makers.set(id, task);
    for (const ref of now.refs.keys()) if (!old.refs.has(ref)) makers.set(gitDir + ref, task);
    const candidates = droppedTips(join(workspace, gitDir), old, now);
    if (candidates.length === 0) return undefined;
    try {
      const comparison = { workspace, gitDir, copy: join(this.folderOf(gitDir), "git"), old, now };
      const { lost, edits } = await storeDropped(this.storage, comparison, candidates);
      // A branch that the task has committed on still holds the user's commits.
      const isOwn = (id: string, ref?: string) =>
        makers.get(id) === task && (!ref || makers.get(gitDir + ref) === task);
      return { edits, isIncidental: lost.every(({ id, ref, isLogged }) => isLogged || isOwn(id, ref)) };
    } catch (error) {
      if (!(error instanceof Refusal) && !hasCode(error, "ENOSPC", "EDQUOT")) throw error;
      console.error(`storing dropped commits: ${error}`);
      return candidates.every(({ isLogged }) => isLogged)
        ? undefined
        : { edits: [unstored(gitDir)], isIncidental: false };
    }
  }

  private tipsOf(gitDir: string): Tips {
    return this.copyOf(gitDir).tips ?? tipsIn(join(this.folderOf(gitDir), "git"));
  }

  /** Undefined if the repository has changed too recently for it to show the next change. */
  private stampOf(gitDir: string): string | undefined {
    const signs = SIGNS.map((sign) => this.statsOf(gitDir + sign));
    return signs.some((stats) => stats && isRacy(stats)) ? undefined : signs.map(stampOf).join();
  }

  private async store(gitDir: string): Promise<Edit[] | undefined> {
    const { storage, workspace } = this;
    const folder = join(this.folderOf(gitDir), "git");
    const kept = [...entriesIn(folder)].map(({ path }) => ({ path, stats: lstatIfPresent(onDisk(folder, path)) }));
    const size = spaceFor(kept.map(({ stats }) => stats?.size ?? 0));
    if (size > Math.min(MAX_FOLDER_BYTES, storage.room(true))) return undefined;
    const edits: Edit[] = [];
    for (const { path: inner, stats } of kept) {
      if (isTimeToYield()) await yieldToLoop();
      const path = `${gitDir}/${inner}`;
      const before = await versionFromStats(onDisk(folder, inner), stats, (file) => storage.store.addFile(file));
      const now = OBJECT.test(inner) ? null : await readVersion(workspace, path);
      edits.push({ path, before, after: same(now, before) ? null : now, isLocal: true });
    }
    return edits;
  }

  private async update(gitDir: string, copy: Copy, mayPrune: boolean): Promise<void> {
    const [from, to] = [join(this.workspace, gitDir), join(this.folderOf(gitDir), "git")];
    mkdirSync(to, { recursive: true, mode: 0o700 });
    copy.files ??= new Map([...entriesIn(to)].flatMap(({ path, kind }) => (kind === "file" ? [[path, ""]] : [])));
    const { files } = copy;
    const gone = new Set(files.keys());
    const made = new Set<string>();
    const make = (folder: string) =>
      made.has(folder) || mkdirSync(onDisk(to, folder), { recursive: true }) || made.add(folder);
    let room: number | undefined;
    const copyFile = (path: string, stats: Stats | undefined) => {
      room = (room ?? Math.min(MAX_FILE_BYTES, this.storage.room(false))) - spaceFor([stats?.size ?? 0]);
      if (room < 0) throw Object.assign(new Error("no room for a repository's copy"), { code: "ENOSPC" });
      copyFileSync(onDisk(from, path), onDisk(to, path), constants.COPYFILE_FICLONE);
    };
    for (const { path, kind } of entriesIn(from)) {
      if (isTimeToYield()) await yieldToLoop();
      if (!KEPT.test(path) || /\.lock$|\/tmp_[^/]*$/.test(path)) continue;
      // git takes a folder for a repository only if it has these, even with nothing in them.
      if (kind === "folder" && /(^|\/)(objects|refs)$/.test(path)) make(path);
      if (kind === "folder") continue;
      gone.delete(path);
      const statsOf = () => lstatIfPresent(onDisk(from, path));
      const stats = OBJECT.test(path) ? undefined : statsOf();
      if (files.get(path) === stampOf(stats)) continue;
      try {
        make(parentOf(path));
        if (stats || !linked(onDisk(from, path), onDisk(to, path))) copyFile(path, stats ?? statsOf());
        files.set(path, stats && isRacy(stats) ? "" : stampOf(stats));
      } catch (error) {
        if (!hasCode(error, "ENOENT")) throw error;
      }
    }
    for (const path of mayPrune ? gone : []) if (files.delete(path)) rmSync(onDisk(to, path), { force: true });
  }

  private drop(gitDir: string): void {
    rmSync(this.folderOf(gitDir), { recursive: true, force: true });
    const unset = { stamp: undefined, retryAt: undefined, files: undefined, tips: undefined };
    Object.assign(this.copyOf(gitDir), { identity: "", ...unset });
  }

  private copyOf(gitDir: string): Copy {
    const stored = () => ({ identity: textIfPresent(join(this.folderOf(gitDir), "identity")) });
    return this.copies.getOrInsertComputed(gitDir, stored);
  }

  private folderOf(gitDir: string): string {
    return join(this.storage.folderFor(this.workspace), "repositories", sha256(Buffer.from(gitDir)).slice(0, 16));
  }

  /** Empty if no repository is there. */
  private identityOf(gitDir: string): string {
    const objects = this.statsOf(`${gitDir}/objects`);
    return objects?.isDirectory() && this.statsOf(`${gitDir}/HEAD`) ? `${objects.ino} ${objects.birthtimeMs}` : "";
  }

  private statsOf(path: string): Stats | undefined {
    return ifAccessible(() => lstatWithin(this.workspace, path));
  }
}

/** False if it is on another disk, or on one with no hard links. */
function linked(from: string | Buffer, to: string | Buffer): boolean {
  try {
    linkSync(from, to);
  } catch (error) {
    if (hasCode(error, "EXDEV", "EPERM", "ENOTSUP", "EMLINK")) return false;
    if (!hasCode(error, "EEXIST")) throw error;
  }
  return true;
}
