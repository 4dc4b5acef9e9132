/** Makes the copies of a folder's files that undo needs, and turns differences into edits that can be taken back. */
import type { Edit } from "../../../agent/history/edits";
import { identical, type Unkept } from "../../../agent/history/version";
import { endsRule, isSecretPath } from "../../../task/policy/paths";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { onDisk, parentsOf } from "../../os/file-names";
import { hasCode } from "../../os/fs";
import { isSecretFile } from "../../workspace/secret-files";
import { isRacy } from "../../workspace/version";
import { MAX_PACKED_BYTES } from "../store/content-store";
import { MAX_FILE_BYTES, MAX_FOLDER_BYTES } from "../store/space";
import type { Storage } from "../store/storage";
import type { Difference, FolderIndex } from "./folder-index";
import { GitCopies, type GitVoucher, MIN_LINKED_FILES } from "./git-copies";
import { OpenFiles } from "./open-files";
import { CLOCK_LAG_MS, isRegular, type Seen, versionOf } from "./seen";

/** Whether a file existed before this time, wherever it was. */
export const isOlder = ({ stats }: Pick<Difference, "stats">, since: number): boolean =>
  !!stats && stats.birthtimeMs > 0 && stats.birthtimeMs < since - CLOCK_LAG_MS;

/** `isSecretPath` for many files in the order of their folders. Most are ruled out by their folder and their name. */
function secretTest(): (path: string) => boolean {
  let [folder, isPlain] = ["", true];
  return (path) => {
    const start = path.lastIndexOf("/") + 1;
    if (start !== folder.length || !path.startsWith(folder)) {
      folder = path.slice(0, start);
      isPlain = !isSecretPath(folder);
    }
    return (!isPlain || endsRule(path.slice(start))) && isSecretPath(path);
  };
}

export class Copies {
  readonly openFiles: OpenFiles;
  /** The files that have no copy for their size or for lack of room. */
  readonly uncopied = new Set<string>();
  private readonly git: GitCopies;
  private linking: Promise<GitVoucher | undefined> | undefined;
  /** The inodes that files have left while steps ran. A look in mid-step may see one half of a move. */
  private readonly departed = new Set<number>();
  /** The size of the copies in the store of files as they are now, as of the last `copyAll` that had to count. */
  private copiedBytes: number | undefined;

  constructor(
    private readonly index: FolderIndex,
    private readonly storage: Storage,
  ) {
    this.git = new GitCopies(index.workspace, storage.folderFor(index.workspace));
    this.openFiles = new OpenFiles(index.workspace, storage);
    for (const [path, { why }] of index.files) if (why === "large" || why === "full") this.uncopied.add(path);
  }

  /** Has git work beside a first scan. */
  linkAhead(): void {
    this.linking ??= this.git.link().catch((error) => void console.error(`linking git's objects: ${error}`));
  }

  /**
   * Copies every file that has no copy and is not `spared`. The project's go before ignored ones, and small before
   * large, so that what the allowance leaves out is the least.
   */
  async copyAll(isSpared: (seen: Seen | undefined) => boolean): Promise<void> {
    const { files, unread } = this.index;
    if (unread.size >= MIN_LINKED_FILES) this.linkAhead();
    const isSecret = secretTest();
    (await this.linking)?.(files, (path, seen, id) => {
      if (seen.copy || seen.why || seen.size > MAX_FILE_BYTES || !isRegular(seen) || isSecret(path)) return;
      seen.copy = id;
      this.index.noteRead(path);
    });
    this.linking = undefined;
    for (const path of this.uncopied) if (files.get(path)?.copy || !files.get(path)?.why) this.uncopied.delete(path);
    const retried = [...this.uncopied].filter((path) => files.get(path)?.why === "full");
    const sizeOf = (path: string) => files.get(path)?.size ?? 0;
    const rankOf = (path: string) => sizeOf(path) + (this.index.isIgnored(path) ? MAX_FILE_BYTES : 0);
    const paths = [...unread, ...retried].filter((path) => !isSpared(files.get(path)));
    paths.sort((a, b) => rankOf(a) - rankOf(b));
    if (paths.length === 0) return;
    const wanted = paths.reduce((sum, path) => sum + Math.min(sizeOf(path), MAX_FILE_BYTES), 0);
    if ((this.copiedBytes ?? Infinity) + wanted > MAX_FOLDER_BYTES)
      this.copiedBytes = files.values().reduce((sum, { copy, size }) => sum + (copy === "store" ? size : 0), 0);
    const room = new Room(this.storage);
    const passedOver = wanted > MAX_FOLDER_BYTES ? this.inOversizedFolders(paths) : new Set();
    for (const path of paths) {
      const limit = passedOver.has(path) ? -1 : Math.min(MAX_FILE_BYTES, MAX_FOLDER_BYTES - (this.copiedBytes ?? 0));
      if (await this.copy(path, files.get(path), limit, room))
        this.copiedBytes = (this.copiedBytes ?? 0) + sizeOf(path);
    }
  }

  /** Copies files that a step is about to change, whatever the folder's allowance, and checks the copies that exist. */
  async copyNamed(paths: Iterable<string>, limit = MAX_FOLDER_BYTES): Promise<void> {
    const room = new Room(this.storage, Infinity);
    for (const path of paths) {
      const seen = this.index.files.get(path);
      const isSound = seen?.copy === "store" && (await this.storage.store.check({ hash: seen.value ?? "" }));
      if (seen && !isSound && !(seen.why === "large" && seen.size > limit)) await this.copy(path, seen, limit, room);
    }
  }

  /** `since` is when the earliest of the steps began that may have made these differences. */
  async editsOf(differences: Difference[], since: number): Promise<Edit[]> {
    const { store } = this.storage;
    const room = new Room(this.storage, Infinity);
    for (const { old } of differences)
      if (old && old.why !== "secret" && old.why !== "moved") this.departed.add(old.ino);
    const inGit = differences.flatMap(({ old }) => (old?.copy && old.copy !== "store" ? old : []));
    for await (const [old, bytes] of this.git.read(inGit)) {
      if (isTimeToYield()) await yieldToLoop();
      if (room.take(bytes.length)) Object.assign(old, { value: store.add(bytes).hash, copy: "store" });
      else old.why = "full";
    }
    const edits: Edit[] = [];
    const outputs = new Room(this.storage);
    for (const difference of differences) {
      const { path, old, now, stats } = difference;
      if (old && old.copy !== "store" && isRegular(old)) old.why ??= old.copy ? "unreadable" : undefined;
      // A file moved in from where baton does not look may be a secret, and its only copy: it is not copied or undone.
      const wasElsewhere = stats && isRegular(stats) && isOlder(difference, since);
      if (now && stats && wasElsewhere && !this.departed.has(now.ino) && !(stats.nlink > 1 && this.isLinked(now)))
        now.why = "moved";
      if (now?.why) this.index.noteRead(path);
      else
        await this.copy(
          path,
          now,
          old?.copy && old.ino === now?.ino ? Math.max(old.size, MAX_FILE_BYTES) : MAX_FILE_BYTES,
          outputs,
        );
      const rescued = old && old.ino !== now?.ino && !old.copy ? await this.openFiles.rescue(path) : undefined;
      const edit = { path, before: rescued ?? versionOf(old), after: versionOf(now) };
      if (!identical(edit.before, edit.after)) edits.push(edit);
    }
    return edits;
  }

  /** No step is running any more. */
  rest(): void {
    this.departed.clear();
    this.openFiles.close();
  }

  /** Copying a part of an ignored folder that cannot all be copied would use up the allowance, and keep none of it safe. */
  private inOversizedFolders(paths: string[]): Set<string> {
    const { files, omitted } = this.index;
    const sizeOf = (path: string) => files.get(path)?.size ?? 0;
    const copyable = paths.filter((path) => sizeOf(path) <= MAX_FILE_BYTES);
    const folders = Map.groupBy(copyable, (path) => parentsOf(path).find((folder) => omitted.has(folder)));
    folders.delete(undefined);
    const isOversized = (inner: string[]) => inner.reduce((sum, path) => sum + sizeOf(path), 0) > MAX_FOLDER_BYTES;
    return new Set([...folders.values()].filter(isOversized).flat());
  }

  private isLinked(seen: Seen): boolean {
    return this.index.files.values().some((other) => other !== seen && other.ino === seen.ino && !!other.copy);
  }

  /** Returns whether it did. If not, `why` says so. */
  private async copy(path: string, seen: Seen | undefined, limit: number, room: Room): Promise<boolean> {
    if (!seen || !isRegular(seen)) return false;
    if (isTimeToYield()) await yieldToLoop();
    let why: Unkept | undefined;
    if (isSecretFile(this.index.workspace, path)) why = "secret";
    else if (seen.size > limit) why = "large";
    else if (!room.take(seen.size)) why = "full";
    else
      try {
        seen.isRacy = isRacy(seen);
        const { hash, size } = await this.storage.store.addFile(onDisk(this.index.workspace, path));
        Object.assign(seen, { value: hash, size, copy: "store" });
      } catch (error) {
        if (hasCode(error, "ENOSPC", "EDQUOT")) why = "full";
        else if (hasCode(error, "EACCES", "EPERM", "ENOENT", "ENOTDIR", "ELOOP", "EINVAL", "ENXIO")) why = "unreadable";
        else throw error;
      }
    if (why === "large" || why === "full") this.uncopied.add(path);
    if (why && seen.copy === "store") seen.copy = undefined;
    if (why !== seen.why || !why) {
      seen.why = why;
      this.index.noteRead(path);
    }
    return !why;
  }
}

/** Counts down the space for one run of copies. A file of at most `neededBytes` may use some of the disk's reserve. */
class Room {
  private spare: number | undefined;
  private reserved = 0;

  constructor(
    private readonly storage: Storage,
    private readonly neededBytes = MAX_PACKED_BYTES / 16,
  ) {}

  take(size: number): boolean {
    if (this.spare === undefined) {
      this.spare = this.storage.room(false);
      this.reserved = this.storage.room(true) - this.spare;
    }
    // Each copy also costs a row in the database, and one in the index.
    const cost = size + 256;
    if (cost > this.spare + (size <= this.neededBytes ? this.reserved : 0)) return false;
    this.spare -= cost;
    return true;
  }
}
