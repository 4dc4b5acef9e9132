/**
 * What one task has changed in its workspace, kept under its `snapshots` folder:
 *
 *     edits      each step's changes, in order
 *     objects/   the bytes before and after them, by hash
 *     baseline/  the working copy that steps are compared with
 *     replaced/  the files that an undo or a `--conflicts` choice replaced
 *     step       present while a step runs; its time says how long the daemon lived
 */
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, unlinkSync, utimes } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { messageOf, Refusal } from "../../../sync/refusal";
import { Turns } from "../../../sync/turns";
import { net } from "../../agent/transfer/edits";
import type { Home } from "../home";
import { Baseline, SLACK_BYTES } from "./baseline";
import { ifPresent, isTimeToRest, realPathOf, rest, textIn, writeWhole } from "./disk";
import { repositoryAround } from "./git";
import { Ledger } from "./ledger";
import { covers } from "./names";
import { trackedIn } from "./run-git";
import { Edit, filesAmong, stampOf, statsOf, unkept, type Version } from "./version";

const PULSE_MS = 50;
/** A change made this long after the last pulse is no longer the step's. */
export const CRASH_GRACE_MS = 200;
const REST_MS = 10 * 60_000;
const SWEEP_MS = 10_000;

const Step = z.object({ workspace: z.string(), paths: z.optional(z.array(z.string())), omitted: z.array(z.string()) });

/** Stands for the changes of a command that ran in a folder with too many files to watch. */
const CROWDED: Edit = { path: ".", before: null, after: unkept("crowded") };

const journals = new Map<string, Journal>();

/** One for each task, so that steps, undo and handoff take turns. */
export function journalOf(home: Home, task: string): Journal {
  const folder = join(home.task(task), "snapshots");
  if (journals.size === 0) {
    process.once("exit", () => {
      for (const own of journals.keys()) sweep(own);
    });
    setTimeout(() => sweepOthers(dirname(home.task(task))).catch(console.error), SWEEP_MS).unref();
  }
  const journal = journals.get(folder) ?? new Journal(folder, realPathOf(home.root));
  journals.set(folder, journal);
  return journal;
}

/** Removes a working copy, unless a step that a crash cut short has yet to be compared with it. */
function sweep(folder: string): void {
  if (!existsSync(join(folder, "step"))) rmSync(join(folder, "baseline"), { recursive: true, force: true });
}

/** A daemon that was killed leaves its working copies behind. */
async function sweepOthers(tasks: string): Promise<void> {
  for (const task of ifPresent(() => readdirSync(tasks)) ?? []) {
    if (isTimeToRest()) await rest();
    const folder = join(tasks, task, "snapshots");
    if (!journals.has(folder)) sweep(folder);
  }
}

export class Journal {
  readonly objects: string;
  readonly attic: string;
  private readonly ledger: Ledger<Edit>;
  private readonly marker: string;
  private readonly turns = new Turns();
  private baseline: Baseline | undefined;
  private watch: { baseline: Baseline; paths: string[] | undefined; pulse: Timer } | undefined;
  private watchedSince = 0;
  /** The programs that may write at any moment, each with its workspace. */
  private readonly attendants = new Map<object, string>();
  private isStepping = false;
  private isCrowded = false;
  private indexStamp = "";
  /** How many more bytes may be stored before those that no change needs are deleted. */
  private room = SLACK_BYTES;
  private resting: Timer | undefined;

  constructor(
    private readonly folder: string,
    private readonly batonHome: string,
  ) {
    this.objects = join(folder, "objects");
    this.attic = join(folder, "replaced");
    this.marker = join(folder, "step");
    this.ledger = new Ledger(join(folder, "edits"), Edit);
  }

  /** `paths` are relative to the workspace. Without them the step may write anywhere in it. */
  around<T>(workspace: string, step: () => Promise<T>, paths?: string[]): Promise<T> {
    return this.turn(async () => {
      await this.open(workspace, paths);
      this.isStepping = this.watch !== undefined;
      try {
        return await step();
      } finally {
        await this.close();
        this.isStepping = false;
      }
    });
  }

  /** For a program that writes when it likes. Until it leaves, whatever changes between steps is the task's too. */
  attend(workspace: string, program: object): Promise<void> {
    return this.turn(async () => {
      await this.open(workspace, undefined);
      this.attendants.set(program, workspace);
    });
  }

  leave(program: object): Promise<void> {
    return this.turn(async () => void this.attendants.delete(program));
  }

  /** Has the journal to itself, with all that has changed so far noted. */
  private turn<T>(work: () => Promise<T>): Promise<T> {
    return this.turns.take(async () => {
      await this.close();
      try {
        return await work();
      } finally {
        const [attended] = this.attendants.values();
        if (attended && !this.watch) await this.open(attended, undefined).catch(console.error);
      }
    });
  }

  private async open(workspace: string, paths: string[] | undefined): Promise<void> {
    const baseline = await this.begin(workspace, paths).catch((error) => {
      this.baseline = undefined;
      throw new Refusal(`The step did not run, because its undo copy could not be saved: ${messageOf(error)}`);
    });
    if (!baseline) return;
    const start = statSync(this.marker).mtimeMs;
    if (this.attendants.size === 0) this.watchedSince = start;
    // A missed pulse only makes undo more careful.
    const pulse = setInterval(() => utimes(this.marker, new Date(), new Date(), () => {}), PULSE_MS);
    this.watch = { baseline, paths, pulse };
  }

  private async close(): Promise<void> {
    if (!this.watch) return;
    const { baseline, paths, pulse } = this.watch;
    // The step's result must stand. The marker stays, so the next use of the journal tries again or says why not.
    await this.finish(baseline, paths, this.watchedSince, Infinity).catch((error) => {
      this.baseline = undefined;
      console.error(`noting a step's changes: ${messageOf(error)}`);
    });
    clearInterval(pulse);
    this.watch = undefined;
  }

  /** The changes so far, in order of path. It does not wait for a running step. */
  async edits(): Promise<Edit[]> {
    return this.isStepping ? net(this.ledger.read()) : this.revise(async (edits) => ({ result: edits }));
  }

  /** Works on the changes while no step runs, and replaces them if `work` returns `edits`. */
  revise<T>(work: (edits: Edit[]) => Promise<{ result: T; edits?: Edit[] }>): Promise<T> {
    return this.turn(async () => {
      await this.recover();
      const { result, edits } = await work(net(this.ledger.read()));
      if (edits) {
        mkdirSync(this.objects, { recursive: true, mode: 0o700 });
        this.ledger.replace(edits);
        if (this.attendants.size > 0) this.dropBaseline();
      }
      return result;
    });
  }

  /** Deletes the copies of what the task wrote. Those of what it replaced stay, so undo still works. */
  async dropOutputs(): Promise<void> {
    if (!existsSync(this.objects)) return;
    const drop = () => {
      const edits = net(this.ledger.read());
      const erase = (version: Version) => (version?.kind === "file" ? { ...version, erased: true } : version);
      this.keepOnly(edits.map((edit) => ({ ...edit, after: erase(edit.after) })));
    };
    // A running step holds the turn, and still needs the working copy.
    if (this.isStepping) {
      drop();
      return void this.rest().catch(console.error);
    }
    await this.turn(async () => {
      await this.recover();
      drop();
      this.dropBaseline();
    });
  }

  /** The working copy of this folder, if there is one now. */
  baselineOf(workspace: string): Baseline | undefined {
    return this.baseline?.workspace === workspace ? this.baseline : undefined;
  }

  /** Frees the working copy. The next step makes a new one. */
  rest(): Promise<void> {
    return this.turn(async () => {
      await this.recover();
      if (this.attendants.size === 0) this.dropBaseline();
    });
  }

  private async begin(workspace: string, paths: string[] | undefined): Promise<Baseline | undefined> {
    await this.recover();
    if (
      this.baseline?.workspace !== workspace ||
      this.baseline.isBloated ||
      !existsSync(join(this.folder, "baseline"))
    ) {
      this.dropBaseline();
      mkdirSync(this.objects, { recursive: true, mode: 0o700 });
    }
    // Catching up now would lose what an attendant has written since the last look.
    const isCurrent = this.attendants.size > 0 && this.baseline !== undefined;
    this.baseline ??= new Baseline(join(this.folder, "baseline"), workspace, this.batonHome);
    const { baseline } = this;
    clearTimeout(this.resting);
    this.resting = setTimeout(() => this.rest().catch(console.error), REST_MS).unref();

    if ((this.isCrowded && !paths) || !(isCurrent || (await baseline.refresh(paths)))) {
      this.noteCrowded();
      return undefined;
    }
    if (!paths) await this.watchTracked(baseline);
    baseline.save();
    writeWhole(this.marker, JSON.stringify({ workspace, paths, omitted: paths ? [] : [...baseline.omitted] }));
    return baseline;
  }

  /** A file that git tracks counts even if a rule ignores it. Only git can say which, so it is asked when that changes. */
  private async watchTracked(baseline: Baseline): Promise<void> {
    const { workspace, omitted } = baseline;
    const repository = [...omitted].some((path) => path !== ".git") && repositoryAround(workspace);
    if (!repository) return;
    const stamp = stampOf(statsOf(join(repository.gitDir, "index")));
    if (stamp === this.indexStamp) return;
    this.indexStamp = stamp;
    // A broken repository must not stop the command that would mend it.
    const tracked = await trackedIn(workspace).catch((error) => console.error(messageOf(error)));
    await baseline.refresh((tracked ?? []).filter((path) => covers(omitted, path)));
  }

  private async finish(baseline: Baseline, paths: string[] | undefined, start: number, end: number): Promise<void> {
    const edits = await baseline.refresh(paths, { start, end });
    if (!edits) this.noteCrowded();
    if (this.room < 0) this.keepOnly(net(this.ledger.read()));
    for (const file of filesAmong(edits?.flatMap(({ before, after }) => [before, after]) ?? [])) {
      const object = join(this.objects, file.hash);
      if (existsSync(object)) continue;
      writeWhole(object, baseline.bytesOf(file));
      this.room -= file.size;
    }
    this.ledger.add(edits ?? []);
    unlinkSync(this.marker);
  }

  /** Undo and diff need a file's first and last versions, and none of those between. */
  private keepOnly(edits: Edit[]): void {
    const files = filesAmong(edits.flatMap(({ before, after }) => [before, after]));
    const needed = new Set(files.map(({ hash }) => hash));
    this.ledger.replace(edits);
    for (const name of readdirSync(this.objects)) if (!needed.has(name)) rmSync(join(this.objects, name));
    this.room = files.reduce((sum, { size }) => sum + size / 2, SLACK_BYTES);
  }

  /** Finishes the step that a crash cut short. */
  private async recover(): Promise<void> {
    const marker = statsOf(this.marker);
    if (!marker) return;
    const { workspace, paths, omitted } = Step.parse(JSON.parse(textIn(this.marker)));
    const baseline = new Baseline(join(this.folder, "baseline"), workspace, this.batonHome);
    baseline.omitted = new Set(omitted);
    await this.finish(baseline, paths, marker.birthtimeMs, marker.mtimeMs + CRASH_GRACE_MS);
    this.dropBaseline();
  }

  private noteCrowded(): void {
    if (!this.isCrowded) this.ledger.add([CROWDED]);
    this.isCrowded = true;
  }

  private dropBaseline(): void {
    clearTimeout(this.resting);
    this.baseline = undefined;
    this.isCrowded = false;
    this.indexStamp = "";
    rmSync(join(this.folder, "baseline"), { recursive: true, force: true });
  }
}
