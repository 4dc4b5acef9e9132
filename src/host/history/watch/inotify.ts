/**
 * Reads from inotify which names in a workspace have changed. The kernel queues an event before the call that caused it
 * returns, so one read after a command has all of them, which `fs.watch` cannot promise.
 */
import { dlopen } from "bun:ffi";
import { close, constants, readSync, statfsSync } from "node:fs";
import { covers, nameOf, namesOnTheWayTo, onDisk } from "../../os/file-names";
import { canAccess, hasCode, ifAccessible, lstatIfPresent } from "../../os/fs";

const [NONBLOCK, CLOEXEC] = [0o4000, 0o2000000];
const [MODIFY, ATTRIB, CLOSE_WRITE, MOVE, CREATE, DELETE] = [0x2, 0x4, 0x8, 0xc0, 0x100, 0x200];
const [UNMOUNT, OVERFLOW, IS_FOLDER] = [0x2000, 0x4000, 0x4000_0000];
const [ONLY_FOLDER, DONT_FOLLOW] = [0x100_0000, 0x200_0000];
const WANTED = MODIFY | ATTRIB | CLOSE_WRITE | MOVE | CREATE | DELETE | ONLY_FOLDER | DONT_FOLLOW;
const HEADER_BYTES = 16;
/** The user's editors share the limit on watches, fs.inotify.max_user_watches. */
const MAX_FOLDERS = 40_000;
/** ext4, XFS, Btrfs, tmpfs, overlay, ZFS, F2FS and bcachefs. On others, another machine's changes raise no event. */
const LOCAL_DISKS = new Set([
  0xef53, 0x58465342, 0x9123683e, 0x1021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010, 0xca451a4e,
]);

export const isOnLocalDisk = (path: string | Buffer): boolean =>
  process.platform === "linux" && LOCAL_DISKS.has((ifAccessible(() => statfsSync(path))?.type ?? 0) >>> 0);

const loadC = () =>
  dlopen("libc.so.6", {
    inotify_init1: { args: ["i32"], returns: "i32" },
    inotify_add_watch: { args: ["i32", "ptr", "u32"], returns: "i32" },
    inotify_rm_watch: { args: ["i32", "i32"], returns: "i32" },
  }).symbols;
let loaded: ReturnType<typeof loadC> | undefined;
const events = Buffer.allocUnsafe(64 * 1024);

export interface ChangedPaths {
  paths: Set<string>;
  /** Folders that were made, moved, removed or locked, so that nothing is known of what is under them. */
  folders: Set<string>;
  /** For `walk`: the names to look at in a folder, or undefined for all of them. */
  among(folder: string): Iterable<string> | undefined;
}

export class InotifyWatcher {
  private readonly folders = new Map<number, string>();
  private readonly watches = new Map<string, number>();
  private readonly identity: string;
  private isOpen = true;
  /** Set if the file system is not local, or has too many folders, so that trying again is of no use. */
  isUnsupported = false;

  private constructor(
    private readonly c: ReturnType<typeof loadC>,
    private readonly queue: number,
    private readonly workspace: string,
  ) {
    this.identity = this.identityNow();
  }

  /** Undefined where there is no inotify. */
  static open(workspace: string): InotifyWatcher | undefined {
    if (process.platform !== "linux") return undefined;
    loaded ??= loadC();
    const queue = loaded.inotify_init1(NONBLOCK | CLOEXEC);
    return queue < 0 ? undefined : new InotifyWatcher(loaded, queue, workspace);
  }

  /** Call it before the folder is read. If the folder cannot be watched, `changes` is undefined from then on. */
  watch(folder: string): void {
    if (!this.isOpen || this.watches.has(folder)) return;
    const path = onDisk(this.workspace, folder);
    const watch = this.c.inotify_add_watch(this.queue, Buffer.concat([Buffer.from(path), Buffer.of(0)]), WANTED);
    // A folder that cannot be read is not walked either, and its parent will hear when that changes.
    if (watch < 0 && folder && !canAccess(path, constants.R_OK)) return;
    this.isUnsupported = watch < 0 || !isOnLocalDisk(path) || this.watches.size >= MAX_FOLDERS;
    if (this.isUnsupported || this.folders.has(watch)) this.close();
    this.folders.set(watch, folder);
    this.watches.set(folder, watch);
  }

  /** What has changed since the last call, and `also`. Undefined if that is not known. */
  changes(also: Iterable<string>): ChangedPaths | undefined {
    const [paths, folders] = [new Set(also), new Set<string>()];
    if (!this.isOpen || this.identityNow() !== this.identity) return undefined;
    for (const { folder, mask, name } of this.drain()) {
      if (mask & (OVERFLOW | UNMOUNT)) return undefined;
      if (folder === undefined || !name) continue;
      const path = folder ? `${folder}/${name}` : name;
      paths.add(path);
      if (mask & IS_FOLDER) folders.add(path);
    }
    if (folders.size > 0) this.forget(folders);

    const namesIn = namesOnTheWayTo(paths);
    return { paths, folders, among: (folder) => (covers(folders, folder) ? undefined : namesIn(folder)) };
  }

  close(): void {
    // Closing waits for the kernel to let go of every watch, which takes tens of milliseconds.
    if (this.isOpen) close(this.queue);
    this.isOpen = false;
  }

  private identityNow(): string {
    const stats = lstatIfPresent(this.workspace);
    return `${stats?.dev} ${stats?.ino} ${stats?.birthtimeMs}`;
  }

  /** A watch follows its folder, so after a move it would report under the wrong name. */
  private forget(tops: Set<string>): void {
    for (const [folder, watch] of this.watches) {
      if (!covers(tops, folder)) continue;
      this.c.inotify_rm_watch(this.queue, watch);
      this.watches.delete(folder);
      this.folders.delete(watch);
    }
  }

  private *drain(): Generator<{ folder: string | undefined; mask: number; name: string }> {
    // A queue that is filled as fast as it is read has been read far enough once a read comes up short.
    for (let size = events.length; size > events.length / 2; ) {
      try {
        size = readSync(this.queue, events);
      } catch (error) {
        if (hasCode(error, "EAGAIN")) return;
        throw error;
      }
      for (let at = 0; at < size; ) {
        const end = at + HEADER_BYTES + events.readUInt32LE(at + 12);
        const padded = events.subarray(at + HEADER_BYTES, end);
        const name = nameOf(padded.subarray(0, Math.max(0, padded.indexOf(0))));
        yield { folder: this.folders.get(events.readInt32LE(at)), mask: events.readUInt32LE(at + 4), name };
        at = end;
      }
    }
  }
}
