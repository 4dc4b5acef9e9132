/**
 * Keeps one idle worker for each kind of command. A worker whose command left something running is retired: it lives
 * on for that process's sake and takes no more commands. So a server's output never mixes with a later command's,
 * and stopping a command never kills an earlier one's server.
 */
import type { StepContext } from "../../agent/ports";
import type { CommandWorker } from "./bash-worker";
import type { CommandResult, Reach } from "./shell";

/** Something that the sandbox made different. */
export interface Note {
  text: string;
  /** It took back what a command did. */
  isUndone?: boolean;
  /** The protected paths whose change was undone. */
  paths?: string[];
  /** It says that a secret file's placeholder was read. */
  isBlankRead?: boolean;
}

/** The daemon's side of one sandbox, such as its watch on protected paths or its access to the proxy. */
export interface Attendant {
  /** From here to `idle`, a command or something that it left behind runs. At other times a change is the user's. */
  begin?(): void;
  idle?(): void;
  /** What it has noticed since the last report. */
  report(): Note[];
  close(): void;
}

export interface Started {
  worker: CommandWorker;
  attendants?: Attendant[];
}

export interface WorkerSpec {
  /** Unset for a worker that is used once. */
  name?: string;
  reach: Reach;
  /** Identifies its sandbox's layout. An idle worker with another stamp is out of date. */
  stamp: string;
  /** Whether its programs are all command lines, so that an idle worker can start the next one's bash. */
  prepares?: boolean;
  /** For a worker that is used once: what its program reads. */
  input?: ReadableStream<Uint8Array>;
  start(): Promise<Started>;
}

export interface PooledWorker extends Started {
  /** Those of its latest command. */
  reach: Reach;
  startedAt: number;
  stamp: string;
  dropped: PromiseWithResolvers<void>;
}

const reportOf = ({ attendants = [] }: Started): Note[] => attendants.flatMap((attendant) => attendant.report());

export class WorkerPool {
  private readonly workers = new Set<PooledWorker>();
  private readonly idle = new Map<string, PooledWorker>();
  private readonly retired = new Set<PooledWorker>();

  /** Those in which a command, or something that one left, may be running. */
  get busy(): PooledWorker[] {
    const idle = [...this.idle.values()];
    return [...this.workers].filter((pooled) => !idle.includes(pooled));
  }

  /** The jobs, and the processes that commands left. */
  get background(): PooledWorker[] {
    return this.busy.filter((pooled) => pooled.reach.isJob || this.retired.has(pooled));
  }

  async run(
    spec: WorkerSpec,
    argv: string[],
    folder: string,
    execution: StepContext,
  ): Promise<CommandResult & { notes: Note[] }> {
    const pooled = Object.assign(await this.take(spec), { reach: spec.reach, startedAt: Date.now() });
    let ended: CommandResult & { notes: Note[] };
    try {
      for (const attendant of pooled.attendants ?? []) attendant.begin?.();
      const exit = await pooled.worker.run(argv, folder, execution, spec.input);
      ended = { exit, notes: [pooled, ...this.retired].flatMap(reportOf) };
    } finally {
      await this.giveBack(pooled, spec);
    }
    return this.retired.has(pooled) ? { ...ended, remains: pooled.dropped.promise } : ended;
  }

  reportBackground(): Note[] {
    return this.background.flatMap(reportOf);
  }

  /** Has a worker of this kind ready. */
  async prestart(spec: WorkerSpec): Promise<void> {
    await this.giveBack(await this.take(spec), spec);
  }

  async freeze(isFrozen: boolean): Promise<void> {
    await Promise.all([...this.workers].map(({ worker }) => worker.freeze?.(isFrozen)));
  }

  /** Returns the busy ones among those that it ended. */
  async end(isEnding: (pooled: PooledWorker) => boolean = () => true): Promise<PooledWorker[]> {
    const busy = this.busy.filter(isEnding);
    const ending = [...this.workers].filter(isEnding);
    for (const [name, pooled] of this.idle) if (ending.includes(pooled)) this.idle.delete(name);
    await Promise.all(ending.map((pooled) => this.drop(pooled)));
    return busy;
  }

  /** Lets go of the retired workers whose processes have all ended. */
  async sweep(): Promise<void> {
    for (const pooled of [...this.retired]) if (!(await pooled.worker.hasLeftovers())) await this.drop(pooled);
  }

  private async take({ name = "", reach, stamp, start }: WorkerSpec): Promise<PooledWorker> {
    const waiting = this.idle.get(name);
    this.idle.delete(name);
    if (waiting?.stamp === stamp && !waiting.worker.ended) return waiting;
    if (waiting) await this.drop(waiting);
    await this.sweep();
    const pooled = { ...(await start()), reach, stamp, startedAt: Date.now(), dropped: Promise.withResolvers<void>() };
    this.workers.add(pooled);
    return pooled;
  }

  private async giveBack(pooled: PooledWorker, { name, prepares }: WorkerSpec): Promise<void> {
    if (await pooled.worker.hasLeftovers()) this.retired.add(pooled);
    else if (!name || pooled.worker.ended || this.idle.has(name)) await this.drop(pooled);
    else {
      for (const attendant of pooled.attendants ?? []) attendant.idle?.();
      this.idle.set(name, pooled);
      // Only now, so that the spare bash is never counted as a process that a command left running.
      if (prepares) await pooled.worker.prepare?.().catch(() => this.drop(pooled));
    }
  }

  private async drop(pooled: PooledWorker): Promise<void> {
    await pooled.worker.end();
    pooled.dropped.resolve();
    this.retired.delete(pooled);
    if (this.workers.delete(pooled)) for (const attendant of pooled.attendants ?? []) attendant.close();
  }
}
