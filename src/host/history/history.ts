/** The histories of all folders on this device, and the upkeep of what they store. */
import { rmSync } from "node:fs";
import type { Bytes } from "../../../sync/ports";
import type { LocalEntry } from "../../agent/history/edits";
import type { Skipped } from "../../agent/history/task-files";
import { isWithin } from "../../task/policy/paths";
import type { Erasable } from "../../task/records";
import type { Home } from "../home/home";
import { withParents } from "../os/file-names";
import { FolderHistory, type Step } from "./folder-history";
import { liveContents } from "./garbage";
import { MAX_STORE_BYTES } from "./store/space";
import { Storage } from "./store/storage";
import type { Recording } from "./watch/recorder";

/** Each takes memory in proportion to its folder, and some of the user's inotify watches. */
export const MAX_IDLE_FOLDERS = 4;
const IDLE_MS = 3_600_000;
/** The copies of a folder's unchanged files go once no task has used it for this long. */
export const INDEX_KEPT_MS = 24 * 3_600_000;
/** Garbage is collected each time that the store has grown by half, and by at least this. */
const MIN_GROWTH_BYTES = 16 * 1024 * 1024;

const histories = new Map<string, History>();

export const historyOf = (home: Home): History => histories.getOrInsertComputed(home.root, () => new History(home));

export class History extends Storage {
  /** Counts the collections, after each of which a content that was stored may be gone. */
  generation = 0;
  private readonly folders = new Map<string, FolderHistory>();
  private readonly running = new Set<Recording>();
  /** The folders whose index is to be dropped, once no step needs it. */
  private readonly stale = new Set<string>();
  /** What had been added to the store when its growth began to be counted. */
  private grownFrom: number | undefined;
  private collecting: Promise<unknown> = Promise.resolve();

  folder(workspace: string): FolderHistory {
    const create = () => new FolderHistory(workspace, this, this.running);
    return this.folders.getOrInsertComputed(workspace, create);
  }

  /** From now until `end`, what changes in the step's folder may be its doing. Returns what has no copy there. */
  async begin(step: Step): Promise<string[]> {
    await this.catchUpAround(step.workspace);
    return this.folder(step.workspace).begin(step);
  }

  async end(step: Step): Promise<void> {
    await this.folder(step.workspace).end(step, () => this.catchUpAround(step.workspace));
    this.tidy();
  }

  /** Makes an entry's edits in a folder. A task that is at work in a folder around it is not taken for their author. */
  async write(task: string, workspace: string, entry: LocalEntry, made?: Bytes[]): Promise<Skipped> {
    const only = new Set([...withParents(entry.edits.map(({ path }) => path))].map((path) => `${workspace}/${path}`));
    const writer: Recording = {
      task,
      workspace,
      start: Date.now(),
      role: "step",
      only,
      isWrite: true,
      position: () => ({}),
    };
    await this.catchUpAround(workspace);
    this.running.add(writer);
    try {
      return await this.folder(workspace).write(task, entry, made);
    } finally {
      await this.catchUpAround(workspace);
      this.running.delete(writer);
    }
  }

  /** Deletes what only this task holds: all of it, or for `artifacts` all but the files as they were before it. */
  async forget(task: string, what: Exclude<Erasable, "inputs">, folders: string[]): Promise<void> {
    const logged = this.log.scopes().flatMap((scope) => (scope.task === task ? scope.folder : []));
    const all = new Set([...folders, ...logged]);
    for (const folder of all) await this.folder(folder).settle().catch(console.error);
    // An index has copies of the task's outputs too.
    for (const folder of all) this.stale.add(folder);
    await this.collect(true, () => (what === "history" ? this.log.forget(task) : this.log.eraseOutputs(task)));
  }

  /** Drops the indexes that have gone unused, and collects the garbage if there may be any. */
  async expire(now: number): Promise<void> {
    const isOver = this.store.size > MAX_STORE_BYTES;
    for (const { folder, at } of this.log.indexed())
      if (isOver || now - Math.max(at, this.folders.get(folder)?.usedAt ?? 0) > INDEX_KEPT_MS) this.stale.add(folder);
    await this.unloadIdle(now);
    if (this.stale.size > 0 || this.store.added > 0) await this.collect(false);
  }

  /** With `isErasing`, no byte of a dead content is left on the disk. `first` changes what is in use. */
  collect(isErasing: boolean, first?: () => void): Promise<void> {
    const collect = () => {
      const dropped = [...this.stale].filter((folder) => this.isDroppable(folder));
      for (const folder of dropped) this.drop(folder);
      this.store.commit(() => {
        first?.();
        for (const folder of dropped) this.log.dropBatches(folder);
      });
      const loaded = this.folders
        .entries()
        .flatMap(([folder, { index }]) => (index ? [[folder, index.files] as const] : []));
      this.generation++;
      this.store.sweep(liveContents(this, new Map(loaded)));
      return this.store.compact(isErasing).then(() => this.purge());
    };
    const done = this.collecting.then(() => this.whenUnused(collect));
    this.collecting = done.catch(() => {});
    return done;
  }

  /** One with a marker is needed to find what the marked steps changed. */
  private isDroppable(folder: string): boolean {
    return !this.folders.get(folder)?.isBusy && !this.log.markerOf(folder);
  }

  private drop(folder: string): void {
    this.folders.get(folder)?.unload();
    this.folders.delete(folder);
    this.stale.delete(folder);
    rmSync(this.folderFor(folder), { recursive: true, force: true });
  }

  private async catchUpAround(workspace: string): Promise<void> {
    for (const [other, folder] of this.folders)
      if (other !== workspace && (isWithin(other, workspace) || isWithin(workspace, other)))
        await folder.catchUp().catch(console.error);
  }

  private async unloadIdle(now: number): Promise<void> {
    const idle = [...this.folders.values()].filter(({ isBusy }) => !isBusy).sort((a, b) => b.usedAt - a.usedAt);
    for (const folder of idle.filter(({ usedAt }, rank) => rank >= MAX_IDLE_FOLDERS || now - usedAt > IDLE_MS)) {
      await folder.settle().catch(console.error);
      if (folder.isBusy || this.folders.get(folder.workspace) !== folder) continue;
      folder.unload();
      this.folders.delete(folder.workspace);
    }
  }

  /** Call it after adding to the store. It frees memory, and collects the garbage if enough may have gathered. */
  tidy(): void {
    const { added, size } = this.store;
    const isErasing = this.stale.values().some((folder) => this.isDroppable(folder));
    if (this.folders.size > MAX_IDLE_FOLDERS) void this.unloadIdle(Date.now());
    // The first copies of a folder are all in use, and there is nothing to find among them.
    const hasGrown = this.grownFrom !== undefined && added - this.grownFrom > Math.max(MIN_GROWTH_BYTES, size / 3);
    if (isErasing || hasGrown) this.collect(isErasing).catch(console.error);
    if (isErasing || hasGrown || this.grownFrom === undefined) this.grownFrom = isErasing || hasGrown ? 0 : added;
  }
}
