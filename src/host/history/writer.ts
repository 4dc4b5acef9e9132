/**
 * The one place where an undo, a rewind, a restore, a handoff or a takeover writes to a folder. It stores what it will
 * replace, checks the space, logs its plan, and writes every new file beside its place. Only then does it change
 * anything, by renames. It never writes through a symbolic link, and after a crash it is run again from the log.
 */
import { chmodSync, mkdirSync, renameSync, rmdirSync, rmSync, type Stats, symlinkSync, unlinkSync } from "node:fs";
import type { Edit } from "../../agent/history/edits";
import type { Skipped } from "../../agent/history/task-files";
import {
  identical,
  isFile,
  isFolder,
  isSameInode,
  protectionOf,
  same,
  type Version,
} from "../../agent/history/version";
import { inheritProtection, setAccess } from "../os/attributes";
import { isTimeToYield, yieldToLoop } from "../os/event-loop";
import { byPath, onDisk, parentOf, parentsOf, rawPath, withParents } from "../os/file-names";
import { flush } from "../os/flush";
import { hasCode, ifAccessible, lstatIfPresent } from "../os/fs";
import { isSecretFile } from "../workspace/secret-files";
import { lstatWithin, stampOf, unkept, versionFromStats } from "../workspace/version";
import { diskFull, requireRoom, spaceFor } from "./store/space";
import type { Storage } from "./store/storage";
import { seenOf } from "./watch/seen";

const FORBIDDEN = ["EACCES", "EPERM", "EROFS", "EBUSY", "EXDEV", "ENAMETOOLONG", "EILSEQ"];

/** An edit that is going to be made. `stamp` is that of the file that it replaces. */
interface Job extends Edit {
  stamp: string;
  isLinked: boolean;
  draft?: string;
}

/** Replacing one name of a hard-linked file changes the ctime of its other names. */
const markOf = (stats: Stats | undefined, isLinked: boolean): string =>
  stampOf(stats && isLinked ? { ...seenOf(stats, undefined), ctimeMs: 0 } : stats);

/** A rename replaces a file or a link, but neither removes one nor swaps it with a folder. */
const needsClearing = ({ before, after }: Edit): boolean =>
  before !== null && (after === null || isFolder(before) !== isFolder(after));

const isShutFolder = (version: Version): boolean =>
  isFolder(version) && ((protectionOf(version)?.mode ?? 0o700) & 0o700) !== 0o700;

const isNewContent = ({ before, after }: Edit): boolean =>
  after?.kind === "link" || (isFile(after) && !(isFile(before) && before.hash === after.hash));

/** A fixed name, so that a second run finds what a crash left. */
const draftIn = (folder: string, path: string): string =>
  `${folder}${folder && "/"}.baton-${Bun.hash(path).toString(36)}.part`;

/** What the edits need on the folder's disk. Every new file is written before any old one goes. */
export const spaceToWrite = (edits: Edit[]): number =>
  spaceFor(
    edits.flatMap((edit) =>
      isFolder(edit.after) ? 1 : isFile(edit.after) && isNewContent(edit) ? edit.after.size : [],
    ),
  );

export class Writer {
  readonly skipped: Skipped = new Map();
  private jobs: Job[] = [];
  /** The files that have no copy, and only change their place. */
  private readonly moves: { from: Edit; to: Edit }[] = [];
  /** The folders among the jobs that their owner may not write to. */
  private readonly shut = new Set<string>();
  /** The folders that it has made on the way to a file. */
  private readonly made = new Set<string>();
  /** Whether each folder met so far is a real one, all the way from the top. */
  private readonly folders = new Map<string, boolean>();

  constructor(
    private readonly root: string,
    private readonly storage: Storage,
  ) {}

  /**
   * Stores what the edits replace, and returns those that still apply, each with the version that is really there.
   * `isRerun`: a crash came in the middle of them.
   */
  async prepare(edits: Edit[], isRerun: boolean): Promise<Edit[]> {
    for (const to of edits.filter(({ after }) => after?.kind === "unkept")) {
      const from = edits.find(({ before, after }) => !after && isSameInode(before, to.after));
      if (from) this.moves.push({ from, to });
    }
    const planned = this.moves.flatMap(({ from, to }) => [from, to]);
    const moved = new Set(planned);
    for (const edit of edits.filter((one) => !moved.has(one)).sort(byPath)) {
      if (isTimeToYield()) await yieldToLoop();
      const { path, before, after } = edit;
      for (const folder of isRerun ? ["", ...parentsOf(path)] : [])
        if (this.isFolder(folder)) rmSync(onDisk(this.root, draftIn(folder, path)), { force: true });
      const stats = this.isFolder(parentOf(path))
        ? ifAccessible(() => lstatIfPresent(onDisk(this.root, path)))
        : undefined;
      const [stamp, isLinked] = [stampOf(stats), !!stats?.isFile() && stats.nlink > 1];
      // No copy is made of a secret file, so one is replaced only if the store has it from a handoff.
      const isUncopied =
        isSecretFile(this.root, path) &&
        ![before, isRerun ? after : null].some((one) => isFile(one) && this.storage.store.has(one));
      const why = stats?.isFile() && (isUncopied ? "secret" : this.lacksRoom(before, stats.size) && "full");
      const now = why
        ? null
        : await versionFromStats(onDisk(this.root, path), stats, (file) => this.storage.store.addFile(file));
      const isExpected = same(now, before) || (before?.kind === "unkept" && before.stamp === stamp);
      const isUnderWay = isRerun && ((!now && needsClearing(edit)) || same(now, after));
      if (why || now?.kind === "unkept") this.skipped.set(path, why || (now?.kind === "unkept" ? now.why : "edited"));
      else if (!isExpected && !isUnderWay && !same(now, after)) this.skipped.set(path, "edited");
      else {
        if (isRerun || isExpected) planned.push(isRerun ? edit : { ...edit, before: now });
        if ((isExpected || isUnderWay) && !identical(now, after))
          this.jobs.push({ ...edit, before: now, stamp: markOf(stats, isLinked), isLinked });
      }
    }
    for (const { path, before } of this.jobs) if (isShutFolder(before)) this.shut.add(path);
    requireRoom(this.root, spaceToWrite(this.jobs));
    return planned;
  }

  /** If this throws, the folder is as it was. */
  async writeDrafts(): Promise<void> {
    try {
      mkdirSync(this.root, { recursive: true });
      this.folders.clear();
      for (const job of this.jobs.filter(isNewContent)) await this.attempt(job, () => this.draft(job));
      const drafts = this.jobs.flatMap(({ draft }) => (draft ? onDisk(this.root, draft) : []));
      await flush(this.root, drafts);
    } catch (error) {
      this.removeDrafts();
      throw hasCode(error, "ENOSPC", "EDQUOT") ? diskFull(this.root, spaceToWrite(this.jobs)) : error;
    }
  }

  async apply(): Promise<void> {
    const { root } = this;
    const live = () => this.jobs.filter(({ path }) => !this.skipped.has(path));
    try {
      // A folder is opened to its owner first, and gets its own mode once all that it holds is in place.
      const setMode = ({ path, before }: Job, added: number) =>
        lstatWithin(root, path)?.isDirectory() &&
        chmodSync(onDisk(root, path), (protectionOf(before)?.mode ?? 0) | added);
      const opened = live().filter(({ path }) => this.shut.has(path));
      for (const job of opened) await this.attempt(job, () => setMode(job, 0o700));
      for (const { from, to } of this.moves) {
        await this.attempt(to, () => this.move(from, to));
        const why = this.skipped.get(to.path);
        if (why) this.skipped.set(from.path, why);
      }
      for (const job of live().filter(needsClearing).reverse()) await this.attempt(job, () => this.remove(job));
      for (const job of opened.filter(({ path }) => this.skipped.has(path)).reverse())
        await this.attempt(job, () => setMode(job, 0));
      this.folders.clear();
      for (const job of live()) if (job.after) await this.attempt(job, () => this.place(job));
      for (const job of live().reverse())
        if (isFolder(job.after)) await this.attempt(job, () => this.protect(job.path, job));
    } catch (error) {
      throw hasCode(error, "ENOSPC", "EDQUOT") ? diskFull(root, spaceToWrite(this.jobs)) : error;
    } finally {
      this.removeDrafts();
    }
    const changed = [
      "",
      ...withParents(
        [...this.jobs, ...this.moves.flatMap(({ from, to }) => [from, to])].map(({ path }) => parentOf(path)),
      ),
    ];
    await flush(
      root,
      changed.map((path) => onDisk(root, path)),
    );
  }

  private lacksRoom(before: Version, size: number): boolean {
    return !(isFile(before) && this.storage.store.has(before)) && size > this.storage.room(true);
  }

  private isFolder(path: string): boolean {
    const isReal = () => !!ifAccessible(() => lstatIfPresent(onDisk(this.root, path)))?.isDirectory();
    return this.folders.getOrInsertComputed(path, () => (!path || this.isFolder(parentOf(path))) && isReal());
  }

  private async attempt({ path }: Edit, work: () => unknown): Promise<void> {
    if (isTimeToYield()) await yieldToLoop().then(() => this.folders.clear());
    try {
      await work();
    } catch (error) {
      if (hasCode(error, ...FORBIDDEN)) this.skipped.set(path, "unwritable");
      else if (hasCode(error, "ENOTEMPTY", "EEXIST", "ENOENT", "ENOTDIR", "EISDIR")) this.skipped.set(path, "edited");
      else throw error;
    }
  }

  /** It goes in the innermost folder above its place that exists and is open, so that it is on the same disk. */
  private async draft(job: Job): Promise<void> {
    const { path, after } = job;
    const isOpen = (folder: string) => this.isFolder(folder) && !this.shut.has(folder);
    job.draft = draftIn(parentsOf(path).findLast(isOpen) ?? "", path);
    const file = onDisk(this.root, job.draft);
    if (after?.kind === "link") return symlinkSync(rawPath(after.target), file);
    if (!isFile(after) || !(await this.storage.store.copyTo(after, file)))
      return void this.skipped.set(path, "damaged");
    const old = isFile(job.before) ? lstatWithin(this.root, path) : undefined;
    if (old) inheritProtection(file, onDisk(this.root, path), old);
    this.protect(job.draft, job);
  }

  private protect(path: string, { before, after }: Job): void {
    const [old, wanted] = [before?.kind === after?.kind ? protectionOf(before) : undefined, protectionOf(after)];
    const file = onDisk(this.root, path);
    if (wanted && wanted.access !== old?.access) setAccess(file, wanted.access);
    // A new folder keeps the setgid bit that it got from the one above it.
    const inherited = isFolder(after) && !old ? (lstatIfPresent(file)?.mode ?? 0) & 0o2000 : 0;
    chmodSync(file, (wanted?.mode ?? old?.mode ?? 0o777 & ~process.umask()) | inherited);
  }

  private move(from: Edit, to: Edit): void {
    const holds = (path: string) => isSameInode(unkept("secret", lstatWithin(this.root, path)), to.after);
    if (holds(to.path)) return;
    if (holds(from.path) && this.makeFolder(parentOf(to.path)) && !lstatWithin(this.root, to.path))
      renameSync(onDisk(this.root, from.path), onDisk(this.root, to.path));
    else this.skipped.set(to.path, "edited");
  }

  private remove(job: Job): void {
    const file = onDisk(this.root, job.path);
    const stats = lstatWithin(this.root, job.path);
    if (stats?.isDirectory() && isFolder(job.before)) rmdirSync(file);
    else if (markOf(stats, job.isLinked) === job.stamp) unlinkSync(file);
    else if (stats) this.skipped.set(job.path, "edited");
    job.stamp = "";
  }

  private place(job: Job): void {
    const { path, before, after, draft } = job;
    const file = onDisk(this.root, path);
    if (!this.makeFolder(parentOf(path))) return void this.skipped.set(path, "edited");
    if (isFolder(after)) {
      if (!isFolder(before) && !this.made.has(path)) mkdirSync(file, { mode: 0o700 });
      this.folders.delete(path);
    } else if (markOf(lstatIfPresent(file), job.isLinked) !== job.stamp) this.skipped.set(path, "edited");
    else if (!draft) this.protect(path, job);
    else {
      renameSync(onDisk(this.root, draft), file);
      job.draft = undefined;
    }
  }

  /** False if something else is in the way. */
  private makeFolder(path: string): boolean {
    if (this.isFolder(path)) return true;
    if (!path || !this.makeFolder(parentOf(path)) || lstatIfPresent(onDisk(this.root, path))) return false;
    mkdirSync(onDisk(this.root, path));
    this.made.add(path);
    this.folders.set(path, true);
    return true;
  }

  private removeDrafts(): void {
    for (const { draft } of this.jobs) if (draft) ifAccessible(() => unlinkSync(onDisk(this.root, draft)), "EROFS");
  }
}
