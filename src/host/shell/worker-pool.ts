/**
 * Keeps one idle worker for each kind of command. A worker whose command left something running is retired: it lives
 * on for that process's sake and takes no more commands. So a server's output never mixes with a later command's,
 * and stopping a command never kills an earlier one's server.
 */
import type { StepContext } from "../../agent/ports";
import type { CommandWorker } from "./bash-worker";
import type { CommandResult } from "./shell";

/** Undoes changes to protected paths while a worker's programs run. */
export interface PathGuard {
  /** Set while a command, or something that it left behind, runs. At other times a change is the user's. */
  armed: boolean;
  /** The paths put back since the last report. */
  report(): string[];
  close(): void;
}

export interface WorkerSpec {
  /** Unset for a worker that is used once. */
  name?: string;
  /** Identifies its sandbox's layout. An idle worker with another stamp is out of date. */
  stamp: string;
  /** Set for a sandboxed worker. */
  guard?(): PathGuard;
  /** Whether its programs are all command lines, so that an idle worker can start the next one's bash. */
  prepares?: boolean;
  /** For a worker that is used once: what its program reads. */
  input?: ReadableStream<Uint8Array>;
  start(): Promise<CommandWorker>;
}

interface PooledWorker {
  worker: CommandWorker;
  guard?: PathGuard;
  stamp: string;
  dropped: PromiseWithResolvers<void>;
}

export class WorkerPool {
  private readonly workers = new Set<PooledWorker>();
  private readonly idle = new Map<string, PooledWorker>();
  private readonly retired = new Set<PooledWorker>();

  /** Whether some command is running, or may have left a process running. */
  get hasLeftovers(): boolean {
    return this.workers.size > this.idle.size;
  }

  /** `undone` lists the protected paths that had to be put back. */
  async run(
    spec: WorkerSpec,
    argv: string[],
    folder: string,
    execution: StepContext,
  ): Promise<CommandResult & { undone: string[] }> {
    const pooled = await this.take(spec);
    let ended: CommandResult & { undone: string[] };
    try {
      if (pooled.guard) pooled.guard.armed = true;
      const exit = await pooled.worker.run(argv, folder, execution, spec.input);
      ended = { exit, undone: [pooled, ...this.retired].flatMap(({ guard }) => guard?.report() ?? []) };
    } finally {
      await this.giveBack(pooled, spec);
    }
    return this.retired.has(pooled) ? { ...ended, remains: pooled.dropped.promise } : ended;
  }

  /** Has a worker of this kind ready. */
  async prestart(spec: WorkerSpec): Promise<void> {
    await this.giveBack(await this.take(spec), spec);
  }

  async freeze(isFrozen: boolean): Promise<void> {
    await Promise.all([...this.workers].map(({ worker }) => worker.freeze?.(isFrozen)));
  }

  async endAll(): Promise<void> {
    this.idle.clear();
    await Promise.all([...this.workers].map((pooled) => this.drop(pooled)));
  }

  private async take({ name = "", stamp, guard, start }: WorkerSpec): Promise<PooledWorker> {
    const waiting = this.idle.get(name);
    this.idle.delete(name);
    if (waiting?.stamp === stamp && !waiting.worker.ended) return waiting;
    if (waiting) await this.drop(waiting);
    for (const pooled of [...this.retired]) if (!(await pooled.worker.hasLeftovers())) await this.drop(pooled);
    const worker = await start();
    try {
      const pooled = { worker, stamp, guard: guard?.(), dropped: Promise.withResolvers<void>() };
      this.workers.add(pooled);
      return pooled;
    } catch (error) {
      await worker.end();
      throw error;
    }
  }

  private async giveBack(pooled: PooledWorker, { name, prepares }: WorkerSpec): Promise<void> {
    if (await pooled.worker.hasLeftovers()) this.retired.add(pooled);
    else if (!name || pooled.worker.ended || this.idle.has(name)) await this.drop(pooled);
    else {
      if (pooled.guard) pooled.guard.armed = false;
      this.idle.set(name, pooled);
      // Only now, so that the spare bash is never counted as a process that a command left running.
      if (prepares) await pooled.worker.prepare?.().catch(() => this.drop(pooled));
    }
  }

  private async drop(pooled: PooledWorker): Promise<void> {
    await pooled.worker.end();
    pooled.dropped.resolve();
    this.retired.delete(pooled);
    if (this.workers.delete(pooled)) pooled.guard?.close();
  }
}
