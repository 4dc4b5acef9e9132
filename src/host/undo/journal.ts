/**
 * What one task has changed in its workspace, kept under its `snapshots` folder:
 *
 *     edits      each step's changes, in order
 *     objects/   the bytes before and after them, by hash
 *     baseline/  the working copy that steps are compared with
 *     replaced/  the files that an undo or a `--conflicts` choice replaced
 *     step       present while steps run; its time says how long the daemon lived
 */
import { existsSync, mkdirSync, rmSync, statSync, unlinkSync, utimes } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, Refusal } from "../../../sync/refusal";
import { SerialQueue } from "../../../sync/serial-queue";
import type { Home } from "../home/home";
import { realPathOf } from "../os/fs";
import { type Edit, unkept } from "../workspace/version";
import { Baseline, type Inventory, type Span, withParents } from "./baseline";
import { attributed, mark, removeStaleWorkingCopies, removeWorkingCopy, replay, type WriteScope } from "./crash-marker";
import { EditLog } from "./edit-log";
import type { StepChanges } from "./step-changes";
import { UnverifiedSpans } from "./unverified-spans";

const HEARTBEAT_MS = 50;
const IDLE_MS = 10 * 60_000;
/** Each takes memory and disk in proportion to its folder, and some of the user's inotify watches. */
export const MAX_IDLE_COPIES = 4;
const SWEEP_MS = 10_000;

/** A time in which at least one step is running. */
interface BusySpan extends Span {
  steps: Set<WriteScope>;
  heartbeat: Timer;
  /** Why a look failed. The marker is then left as it is, to be recovered from as after a crash. */
  fault?: unknown;
}

type BackgroundWriter = WriteScope & { workspace: string };

/** Stands for the changes of a command that ran in a folder with too many files to watch. */
const CROWDED: Edit = { path: ".", before: null, after: unkept("crowded") };

const journals = new Map<string, Journal>();
const idle = new Set<Journal>();

/** One for each task, so that steps, undo and handoff take turns. */
export function journalOf(home: Home, task: string): Journal {
  const folder = join(home.task(task), "snapshots");
  if (journals.size === 0) {
    process.once("exit", () => {
      for (const own of journals.keys()) removeWorkingCopy(own);
    });
    setTimeout(
      () => removeStaleWorkingCopies(dirname(home.task(task)), journals).catch(console.error),
      SWEEP_MS,
    ).unref();
  }
  const journal = journals.get(folder) ?? new Journal(folder, realPathOf(home.root));
  journals.set(folder, journal);
  return journal;
}

export class Journal {
  readonly objects: string;
  readonly backups: string;
  private readonly log: EditLog;
  private readonly marker: string;
  private readonly serial = new SerialQueue();
  private baseline: Baseline | undefined;
  private busy: BusySpan | undefined;
  private unverified = new UnverifiedSpans();
  private isCrowded = false;
  /** The programs that may write at any moment, as steps that stay open. */
  private readonly backgroundWriters = new Map<object, BackgroundWriter>();
  private readonly changesOf = new WeakMap<WriteScope, StepChanges>();
  private left = Promise.withResolvers<void>();
  private idleTimer: Timer | undefined;

  constructor(
    private readonly folder: string,
    private readonly batonHome: string,
  ) {
    this.objects = join(folder, "objects");
    this.backups = join(folder, "replaced");
    this.marker = join(folder, "step");
    this.log = new EditLog(join(folder, "edits"), this.objects);
  }

  /** Steps may overlap. While one that may write anywhere runs, every change is the task's. */
  async around<T>(workspace: string, run: () => Promise<T>, paths?: string[], stepChanges?: StepChanges): Promise<T> {
    const step = { paths };
    if (stepChanges) this.changesOf.set(step, stepChanges);
    await this.serial.run(() => this.open(workspace, step));
    try {
      return await run();
    } finally {
      await this.serial.run(() => this.close(step));
    }
  }

  /**
   * For a program that writes at any time. Until `untrackProgram`, whatever changes between steps is the task's too.
   */
  trackProgram(workspace: string, program: object, stepChanges: StepChanges): Promise<void> {
    const step = { paths: undefined, workspace };
    this.changesOf.set(step, stepChanges);
    return this.admit(program, step);
  }

  /** For a process that a step leaves running. Until it has `ended`, what changes between steps may be the task's. */
  async trackBackground(workspace: string, ended: Promise<void>): Promise<void> {
    const admitted = this.admit(ended, { paths: undefined, workspace, isUnsure: true });
    void ended.then(() => this.untrackProgram(ended));
    await admitted.catch(console.error);
  }

  untrackProgram(program: object): Promise<void> {
    return this.serial.run(async () => {
      const step = this.backgroundWriters.get(program);
      this.backgroundWriters.delete(program);
      if (step) await this.close(step);
    });
  }

  /** Records what the background writers have changed up to now. */
  look(): Promise<void> {
    return this.serial.run(async () => {
      const { busy, baseline } = this;
      if (busy && baseline && this.backgroundWriters.size > 0)
        this.record(baseline, await baseline.refresh(undefined, busy));
    });
  }

  /** The changes so far, in order of path. It does not wait for a running step. */
  async edits(): Promise<Edit[]> {
    await this.look();
    return this.serial.run(async () => {
      if (!this.busy) await this.settle();
      return this.log.read();
    });
  }

  /**
   * The changes so far and, if the working copy can say, what the folder holds now. Unless `isThorough`, both may lack
   * what inotify did not report.
   */
  async currentState(workspace: string, isThorough: boolean): Promise<{ edits: Edit[]; inventory?: Inventory }> {
    const stock = await this.serial.run(async () => {
      if (!this.busy) await this.recover();
      const baseline = this.busy || this.isCrowded ? undefined : this.baselineOf(workspace);
      const isSeen = baseline?.hasWalked && (await this.catchUp(baseline, isThorough));
      return isSeen ? { edits: this.log.read(), inventory: baseline.inventory() } : undefined;
    });
    return stock ?? { edits: await this.edits() };
  }

  /** Works on the changes while no step runs, and replaces them if `work` returns `edits`. */
  revise<T>(work: (edits: Edit[]) => Promise<{ result: T; edits?: Edit[] }>): Promise<T> {
    return this.betweenSteps(async () => {
      const { result, edits } = await work(this.log.read());
      if (edits) this.log.replace(edits);
      return result;
    });
  }

  /** Deletes the copies of what the task wrote. Those of what it replaced stay, so undo still works. */
  async dropOutputs(): Promise<void> {
    if (!existsSync(this.objects)) return;
    // A running step still needs the working copy.
    if (this.busy) {
      this.log.dropOutputs();
      return void this.dropWorkingCopy().catch(console.error);
    }
    await this.betweenSteps(async () => {
      this.log.dropOutputs();
      this.dropBaseline();
    });
  }

  /** The working copy of this folder, if there is one now. */
  baselineOf(workspace: string): Baseline | undefined {
    return this.baseline?.workspace === workspace ? this.baseline : undefined;
  }

  /** Frees the working copy. The next step makes a new one. */
  async dropWorkingCopy(): Promise<void> {
    if (this.backgroundWriters.size === 0) await this.betweenSteps(async () => this.dropBaseline());
  }

  /** The task has nothing to do for now. Only the last few such tasks keep their working copies. */
  markIdle(): void {
    if (this.baseline) idle.add(this);
    const [oldest = this] = idle;
    if (idle.size > MAX_IDLE_COPIES && idle.delete(oldest)) oldest.dropWorkingCopy().catch(console.error);
  }

  /** A method of its own, since a timer's closure made inside a step would keep that step's task in memory. */
  private dropLater(): void {
    idle.delete(this);
    clearTimeout(this.idleTimer);
    this.idleTimer = setTimeout(() => this.dropWorkingCopy().catch(console.error), IDLE_MS).unref();
  }

  private admit(program: object, step: BackgroundWriter): Promise<void> {
    return this.serial.run(async () => {
      if (this.backgroundWriters.has(program)) return;
      await this.open(step.workspace, step);
      this.backgroundWriters.set(program, step);
    });
  }

  /** Background writers are not waited for: what `work` changes is only kept from counting as theirs. */
  private async betweenSteps<T>(work: () => Promise<T>): Promise<T> {
    const { promise: left } = this.left;
    const done = await this.serial.run(async () => {
      const backgroundWriters = [...this.backgroundWriters.values()];
      if (this.busy?.steps.difference(new Set(backgroundWriters)).size) return undefined;
      for (const step of backgroundWriters) await this.close(step);
      try {
        return { result: await this.settle().then(work) };
      } finally {
        for (const step of backgroundWriters) await this.open(step.workspace, step).catch(console.error);
      }
    });
    return done ? done.result : left.then(() => this.betweenSteps(work));
  }

  private open(workspace: string, step: WriteScope): Promise<void> {
    return this.begin(workspace, step).catch((error) => {
      this.release(step, error);
      throw new Refusal(`The step did not run, because its undo copy could not be saved: ${messageOf(error)}`);
    });
  }

  /** The step's result must stand. The marker stays, so the next use of the journal tries again or says why not. */
  private close(step: WriteScope): Promise<void> {
    return this.finish(step).catch((error) => {
      this.release(step, error);
      console.error(`noting a step's changes: ${messageOf(error)}`);
    });
  }

  private async begin(workspace: string, step: WriteScope): Promise<void> {
    const { busy } = this;
    if (busy?.fault) throw busy.fault;
    if (!busy) await this.recover();
    if (!busy && this.baseline?.isBloated) await this.settle();
    const isUsable = this.baseline?.workspace === workspace && !this.baseline.isBloated;
    if (!busy && !(isUsable && existsSync(join(this.folder, "baseline")))) {
      this.dropBaseline();
      mkdirSync(this.objects, { recursive: true, mode: 0o700 });
    }
    this.baseline ??= new Baseline(join(this.folder, "baseline"), workspace, this.batonHome);
    const { baseline } = this;
    this.dropLater();

    const { paths } = step;
    const running = [...(busy?.steps ?? [])];
    const open = running.some((other) => !other.paths) ? busy : undefined;
    const found = paths ? await baseline.glance(paths, open) : !this.isCrowded && (await baseline.refresh(paths, open));
    if (!found) return this.noteCrowded();
    if (!paths) found.push(...(await baseline.glance(await baseline.trackedButIgnored(), open)));
    const named = withParents(running.flatMap((other) => other.paths ?? []));
    const isOurs = (edit: Edit) =>
      open || named.has(edit.path) || (this.unverified.unreported(baseline, edit)?.nlink ?? 0) > 1;
    this.record(baseline, found.filter(isOurs));
    mark(this.marker, baseline, [...running, step], open?.start);
    this.busy ??= {
      start: 0,
      end: Infinity,
      steps: new Set(),
      // A missed heartbeat only makes undo more careful.
      heartbeat: setInterval(() => utimes(this.marker, new Date(), new Date(), () => {}), HEARTBEAT_MS),
    };
    if (!open) this.busy.start = statSync(this.marker).mtimeMs;
    this.busy.steps.add(step);
  }

  private async finish(step: WriteScope): Promise<void> {
    const { busy, baseline } = this;
    if (!baseline || !busy?.steps.has(step) || busy.fault) return this.release(step);
    this.record(baseline, await baseline.refresh(step.paths, busy));
    const stepChanges = this.changesOf.get(step);
    stepChanges?.onEnd?.(stepChanges.take());
    if (!step.paths && baseline.usedInotify) this.unverified.add({ start: busy.start, end: Date.now() });
    const others = [...busy.steps].filter((other) => other !== step);
    if (others.length > 0) mark(this.marker, baseline, others, busy.start);
    else unlinkSync(this.marker);
    this.release(step);
  }

  private release(step: WriteScope, fault?: unknown): void {
    const { busy } = this;
    busy?.steps.delete(step);
    this.left.resolve();
    this.left = Promise.withResolvers();
    if (busy) busy.fault ??= fault;
    if (busy?.steps.size) return;
    if (fault ?? busy?.fault) this.closeBaseline();
    clearInterval(busy?.heartbeat);
    this.busy = undefined;
  }

  private record(baseline: Baseline, edits: Edit[] | undefined): void {
    const running = [...(this.busy?.steps ?? [])];
    if (!edits) this.noteCrowded();
    else this.log.add(attributed(edits, running), baseline);
    const named = new Set(running.flatMap(({ paths }) => paths ?? []));
    const unclaimed = edits?.filter(({ path }) => !named.has(path));
    const suspects = running.filter(({ paths }) => !paths);
    for (const step of suspects) this.changesOf.get(step)?.add(unclaimed, suspects.length > 1);
  }

  /** Records what a crash left unrecorded, and what inotify did not report. */
  private async settle(): Promise<void> {
    await this.recover();
    if (this.baseline && this.unverified.isUnaudited) await this.catchUp(this.baseline, true);
  }

  /** Between steps. Returns whether the folder could be seen. */
  private async catchUp(baseline: Baseline, isThorough: boolean): Promise<boolean> {
    if (!existsSync(baseline.workspace)) return false;
    const found = await this.unverified.catchUp(baseline, isThorough);
    this.record(baseline, found);
    return found !== undefined;
  }

  /** Finishes the steps that a crash cut short. */
  private async recover(): Promise<void> {
    if (!existsSync(this.marker)) return;
    const open = (workspace: string) => new Baseline(join(this.folder, "baseline"), workspace, this.batonHome);
    await replay(this.marker, open, (baseline, edits) => this.record(baseline, edits));
    unlinkSync(this.marker);
    this.dropBaseline();
  }

  private noteCrowded(): void {
    if (!this.isCrowded) this.log.addUncopied(CROWDED);
    this.isCrowded = true;
  }

  private closeBaseline(): void {
    this.baseline?.close();
    this.baseline = undefined;
    this.unverified = new UnverifiedSpans();
  }

  private dropBaseline(): void {
    idle.delete(this);
    clearTimeout(this.idleTimer);
    this.idleTimer = undefined;
    this.closeBaseline();
    this.isCrowded = false;
    rmSync(join(this.folder, "baseline"), { recursive: true, force: true });
  }
}
