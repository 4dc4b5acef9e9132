/**
 * One folder's history, which all of its tasks share. It looks at the folder before and after each step that may write,
 * and logs what differs. Everything here runs one at a time.
 */
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import type { Bytes } from "../../../sync/ports";
import { messageOf, Refusal } from "../../../sync/refusal";
import { SerialQueue } from "../../../sync/serial-queue";
import type { Edit, LocalEntry } from "../../agent/history/edits";
import { gitFolderOf } from "../../agent/history/names";
import type { Skipped } from "../../agent/history/task-files";
import { isWithin } from "../../task/policy/paths";
import { covers } from "../os/file-names";
import { mayHoldRepository } from "../workspace/generated";
import type { Scope } from "./store/log";
import { diskFull } from "./store/space";
import type { Storage } from "./store/storage";
import { sampleActivity } from "./watch/activity";
import type { Footprint } from "./watch/attribution";
import { Crowding, logUnseen } from "./watch/crowding";
import { HEARTBEAT_MS, Heartbeat, markerOf, readMarker } from "./watch/marker";
import { copyNamedFiles, inside, MAX_NAMED_FILES } from "./watch/named-files";
import { type Evidence, Recorder, type Recording } from "./watch/recorder";
import { Unaudited } from "./watch/unaudited";
import { uncopiedPaths } from "./watch/uncopied";
import { Writer } from "./writer";

/** After this long, a command's processes are sampled only at every fifth heartbeat. */
const EAGER_SAMPLING_MS = 3000;

/** Finds the `.git` folders that a scan here does not look for, as real paths. */
export type RepositoryFinder = () => Promise<string[]>;

export type Step = Recording & { footprint?: Footprint; repositories?: RepositoryFinder };

/** What a card may promise. */
export interface Coverage {
  isCrowded: boolean;
  /** What has no copy for its size or for lack of room. */
  uncopied: string[];
}

export class FolderHistory {
  usedAt = Date.now();
  private readonly serial = new SerialQueue();
  private readonly heartbeat: Heartbeat;
  /** Steps that have ended here, and that the folders around this one have yet to account for. */
  private readonly ended = new WeakSet<Recording>();
  private loaded: Recorder | undefined;
  private jobs = 0;
  private ticker: Timer | undefined;
  private readonly unaudited = new Unaudited();
  private readonly crowding: Crowding;

  /** `running` has the steps of every folder on this device, since one folder may lie inside another. */
  constructor(
    readonly workspace: string,
    private readonly storage: Storage,
    private readonly running: Set<Recording>,
  ) {
    this.heartbeat = new Heartbeat(join(storage.folderFor(workspace), "heartbeat"));
    this.crowding = new Crowding(workspace);
  }

  get isBusy(): boolean {
    return this.jobs > 0 || this.own.length > 0;
  }

  /** Unset until it is first used. */
  get index() {
    return this.loaded?.index;
  }

  private get own(): Recording[] {
    return this.near.filter(({ workspace }) => workspace === this.workspace);
  }

  private get near(): Recording[] {
    const { workspace } = this;
    const overlaps = (other: string) => isWithin(other, workspace) || isWithin(workspace, other);
    return [...this.running].filter(
      (step) => overlaps(step.workspace) && !this.ended.has(step) && !(step.isWrite && step.workspace === workspace),
    );
  }

  /** Copies whatever the step could destroy, and stores that it is running. Returns what has no copy. */
  begin(step: Step): Promise<string[]> {
    const starting = this.run(async (recorder) => {
      const { index, copies } = recorder;
      const named = this.relative(step.only ?? []);
      if (step.only) await this.look(recorder, named);
      else if (await this.cover(recorder, step.task, step.repositories)) {
        const mentioned = inside(this.workspace, step.footprint?.mentions ?? []).filter((path) =>
          copies.uncopied.has(path),
        );
        if (step.role === "step") copies.openFiles.hold([...mentioned, ...copies.uncopied]);
      } else {
        await this.look(recorder, this.relative(step.footprint?.changes ?? []));
        logUnseen(recorder, step);
      }
      if (step.gitDir) await recorder.keepUnlisted(step.task, [".git"], this.near.length === 0);
      if (step.footprint) await this.copyNamed(recorder, step.footprint, step.task);
      await copies.copyNamed(named);
      if (named.some((path) => index.files.get(path)?.why === "full")) throw diskFull(this.storage.home.root, 1);
      step.start = Date.now();
      this.running.add(step);
      this.save(recorder);
      this.ticker ??= this.startTicker(recorder);
      return step.only ? [] : uncopiedPaths(recorder, step.task);
    });
    return starting.catch((error) => {
      this.release(step);
      throw new Refusal(`The step did not run, because its undo copy could not be saved: ${messageOf(error)}`);
    });
  }

  /** The step's result must stand. If its changes cannot be logged, the marker stays, as after a crash. */
  async end(step: Recording, beforeRelease: () => Promise<unknown>): Promise<void> {
    await this.run(async (recorder) => {
      if (!this.running.has(step)) return;
      const named = step.only && this.relative(step.only);
      if (!(await this.look(recorder, named))) logUnseen(recorder, step);
      if (!named && recorder.index.isWatching) this.unaudited.add(step);
      this.ended.add(step);
      // Until this is on the disk the step's marker is, from which its changes would be found again.
      this.save(recorder, true);
    }).catch((error) => console.error(`noting a step's changes: ${messageOf(error)}`));
    await beforeRelease();
    this.release(step);
  }

  /** Logs what the running steps have changed so far. */
  async catchUp(): Promise<void> {
    if (this.own.length > 0) await this.run((recorder) => this.lookAndSave(recorder));
  }

  /** Also logs what a crash left unrecorded, and what inotify did not report. */
  settle(): Promise<void> {
    const { log } = this.storage;
    const isDue = this.loaded || log.markerOf(this.workspace) || log.pendingIn(this.workspace).length > 0;
    if (!isDue) return Promise.resolve();
    return this.run(async (recorder) => {
      if (!this.unaudited.isEmpty && existsSync(this.workspace)) await this.audit(recorder);
      else if (this.own.length > 0) await this.lookAndSave(recorder);
    });
  }

  /** Gives `use` the index as it is now, or undefined if there are too many files. `isThorough`: every file is checked. */
  withIndex<T>(isThorough: boolean, use: (recorder: Recorder | undefined) => Promise<T>): Promise<T> {
    return this.run(async (recorder) => {
      const isSeen = isThorough ? await this.audit(recorder) : await this.lookAndSave(recorder);
      if (isSeen) await recorder.index.addTracked();
      return use(isSeen ? recorder : undefined);
    });
  }

  /** Makes the copies that a command would need, and returns what it destroys by name of which there is none. */
  prepare(footprint: Footprint, task: string, repositories?: RepositoryFinder): Promise<string[]> {
    return this.run(async (recorder) => {
      if (footprint.wipes.length > 0 || footprint.changes.length > MAX_NAMED_FILES) await this.cover(recorder, task);
      const wiped = new Set(this.relative(footprint.wipes));
      const buried = wiped.size > 0 ? await this.buried(recorder, task, repositories) : [];
      return [...(await this.copyNamed(recorder, footprint, task)), ...buried.filter((path) => covers(wiped, path))];
    });
  }

  /** Makes the first scan before a command needs it. It reads no file, and stores nothing. */
  async scanAhead(): Promise<void> {
    if (!this.loaded) await this.run((recorder) => this.look(recorder));
  }

  coverage(task: string): Promise<Coverage> {
    return this.run(async (recorder) => ({
      isCrowded: !(await this.cover(recorder, task)),
      uncopied: uncopiedPaths(recorder, task),
    }));
  }

  /** Makes an entry's edits with the one writer. `made` are contents that they need and that are not stored yet. */
  write(task: string, entry: LocalEntry, made: Bytes[] = []): Promise<Skipped> {
    return this.run(async (recorder) => {
      if (this.own.length > 0) await this.lookAndSave(recorder);
      for (const bytes of made) this.storage.store.add(bytes);
      return this.carryOut(recorder, { task, folder: this.workspace }, entry, false);
    });
  }

  /** Frees its memory and its inotify watches. Call it only while it is not busy. */
  unload(): void {
    this.loaded?.index.close();
    this.loaded?.copies.rest();
    this.loaded = undefined;
    this.unaudited.clear();
  }

  /** After a failure the index may be ahead of the log, so it is read again from the store. */
  private async run<T>(work: (recorder: Recorder) => Promise<T>): Promise<T> {
    this.jobs++;
    this.usedAt = Date.now();
    const job = async () => {
      try {
        return await work(this.loaded ?? (await this.load()));
      } catch (error) {
        if (!(error instanceof Refusal) || this.storage.log.pendingIn(this.workspace).length > 0) this.unload();
        throw error;
      }
    };
    return this.serial.run(() => this.storage.using(job)).finally(() => this.jobs--);
  }

  /** Finishes whatever a crash cut short: steps whose changes are not logged, and a write. */
  private async load(): Promise<Recorder> {
    const { log } = this.storage;
    const recorder = new Recorder(this.workspace, this.storage);
    this.loaded = recorder;
    const marker = log.markerOf(this.workspace);
    for (const pending of log.pendingIn(this.workspace)) await this.carryOut(recorder, pending, pending, true);
    if (!marker) return recorder;
    const { authors, outline } = readMarker(marker);
    recorder.index.outline = outline;
    const evidence = { end: this.heartbeat.deadline(authors), hasCrashed: true };
    const named = authors.flatMap(({ only, footprint }) => [...(only ?? footprint?.changes ?? [])]);
    // With its index lost, every file would pass for one that the steps had added.
    if (recorder.index.isStored && authors.some(({ only }) => !only))
      await this.look(recorder, undefined, evidence, authors);
    if (recorder.index.isStored) await this.look(recorder, this.relative(named), evidence, authors);
    this.save(recorder);
    return recorder;
  }

  private async carryOut(recorder: Recorder, scope: Scope, entry: LocalEntry, isRerun: boolean): Promise<Skipped> {
    const { store, log } = this.storage;
    const writer = new Writer(this.workspace, this.storage);
    const planned = await writer.prepare(entry.edits, isRerun);
    const done = (edits: Edit[]) => edits.filter(({ path }) => !writer.skipped.has(path));
    if (!isRerun) store.commit(() => log.add(scope, { ...entry, edits: planned, changes: done(entry.changes) }, true));
    await writer.writeDrafts().catch((error) => {
      if (!isRerun) store.commit(() => log.remove(scope, entry.id));
      throw error;
    });
    await writer.apply();
    // The index takes the new files in now, so that no running step is held to have written them.
    const paths = done(planned).flatMap(({ path }) => (gitFolderOf(path) ? [] : path));
    if (recorder.index.isStored) await recorder.index.glance(paths);
    if (this.own.length > 0 || isRerun) await recorder.copies.copyNamed(paths);
    recorder.save(() => log.add(scope, { ...entry, edits: done(planned), changes: done(entry.changes) }));
    return writer.skipped;
  }

  private relative(paths: Iterable<string>): string[] {
    return inside(this.workspace, [...paths]);
  }

  /** At these paths or, with none, at the whole folder. False: there are too many files for that. */
  private async look(recorder: Recorder, paths?: string[], evidence?: Evidence, authors = this.near): Promise<boolean> {
    const { index } = recorder;
    const whole = paths || this.crowding.isCrowded ? undefined : await index.refresh();
    if (!paths && !whole) this.crowding.note();
    const named = () => authors.flatMap(({ only, footprint }) => this.relative(only ?? footprint?.changes ?? []));
    const found = whole ?? {
      differences: await index.glance(paths ?? [...named(), ...index.files.keys()]),
      before: index.outline,
    };
    await this.unaudited.record(recorder, found, ({ nlink }) => nlink > 1);
    await recorder.record(found, authors, evidence);
    return !!(paths ?? whole);
  }

  private async lookAndSave(recorder: Recorder, evidence?: Evidence): Promise<boolean> {
    const isSeen = await this.look(recorder, undefined, evidence);
    const tasks = this.own.flatMap(({ only, task }) => (only ? [] : task));
    if (tasks.length > 0)
      await recorder.copies.copyAll((seen) => tasks.every((task) => recorder.outputs.has(task, seen)));
    if (recorder.hasUnsaved) this.save(recorder);
    return isSeen;
  }

  /** Has a copy of every file that can have one, but for the task's outputs. False: there are too many files. */
  private async cover(recorder: Recorder, task: string, repositories?: RepositoryFinder): Promise<boolean> {
    if (recorder.index.files.size === 0 && !this.crowding.isCrowded) recorder.copies.linkAhead();
    if (!(await this.look(recorder))) return false;
    await recorder.index.addTracked();
    await recorder.copies.copyAll((seen) => recorder.outputs.has(task, seen));
    await recorder.keepUnlisted(task, await this.buried(recorder, task, repositories), this.near.length === 0);
    return true;
  }

  /** The `.git` folders inside rebuilt ones, as `pip install -e` leaves in `.venv`, that the task did not make. */
  private async buried({ index, outputs }: Recorder, task: string, find?: RepositoryFinder): Promise<string[]> {
    const rebuilt = new Set([...index.unlisted].flatMap(([path, why]) => (why === "rebuilt" ? path : [])));
    if (!find || !rebuilt.values().some(mayHoldRepository)) return [];
    const found = (await find()).map((path) => relative(this.workspace, path));
    return found.filter((path) => covers(rebuilt, path) && !outputs.covers(task, path));
  }

  private copyNamed(recorder: Recorder, footprint: Footprint, task: string): Promise<string[]> {
    return copyNamedFiles(recorder, footprint, task, async (paths) => void (await this.look(recorder, paths)));
  }

  private async audit(recorder: Recorder): Promise<boolean> {
    if (!(await this.lookAndSave(recorder))) return false;
    const found = recorder.index.isWatching ? await recorder.index.audit() : undefined;
    if (found) await this.unaudited.record(recorder, found, () => true);
    if (found) await recorder.record(found, this.near);
    this.unaudited.clear();
    if (recorder.hasUnsaved) this.save(recorder);
    return true;
  }

  /** While commands sleep, it looks at the folder, since what changes then is not theirs. */
  private startTicker(recorder: Recorder): Timer {
    let [last, hasLooked, beats]: [string | undefined, boolean, number] = [undefined, false, 0];
    const sample = async () => {
      const activity = this.near.every(({ footprint }) => footprint?.isConfined) ? sampleActivity() : undefined;
      const wasAsleep = activity !== undefined && activity === last;
      last = activity;
      const found = wasAsleep && !this.crowding.isCrowded && this.own.length > 0 && (await recorder.index.refresh());
      const isAsleep = !!found && (found.differences.length === 0 || sampleActivity() === activity);
      if (found) await recorder.record(found, this.near, { wasIdle: hasLooked && isAsleep });
      if (recorder.hasUnsaved) this.save(recorder);
      hasLooked = isAsleep;
    };
    return setInterval(() => {
      this.heartbeat.beat();
      const isDue = ++beats * HEARTBEAT_MS < EAGER_SAMPLING_MS || beats % 5 === 0;
      const isCheap = recorder.index.isWatching || recorder.index.isSmall;
      if (isDue && isCheap && this.jobs === 0 && this.loaded === recorder) this.run(sample).catch(console.error);
    }, HEARTBEAT_MS);
  }

  private save(recorder: Recorder, isRepeatable = false): void {
    const mark = () => this.storage.log.mark(this.workspace, markerOf(this.own, recorder.index.outline));
    recorder.save(mark, isRepeatable);
  }

  private release(step: Recording): void {
    this.running.delete(step);
    if (this.own.length > 0) return;
    clearInterval(this.ticker);
    this.ticker = undefined;
    this.loaded?.copies.rest();
  }
}
