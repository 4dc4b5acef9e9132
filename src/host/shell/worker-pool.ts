/**
 * Keeps one idle worker for each kind of command. A worker whose command left something running is retired: it lives
 * on for that process's sake and takes no more commands. So a server's output never mixes with a later command's,
 * and stopping a command never kills an earlier one's server.
 */
import type { StepContext } from "../../agent/ports";
import type { Running } from "./bash-worker";
import type { Ended } from "./shell";

/** Undoes changes to protected paths while a worker's programs run. */
export interface PathGuard {
  /** Set while a command, or something that it left behind, runs. At other times a change is the user's. */
  armed: boolean;
  /** The paths put back since the last report. */
  report(): string[];
  close(): void;
}

export interface Kind {
  /** Unset for a worker that is used once. */
  name?: string;
  /** An idle worker with another stamp is out of date. */
  stamp: string;
  /** Set for a sandboxed worker. */
  guard?(): PathGuard;
  /** Whether its programs are all command lines, so that an idle worker can start the next one's bash. */
  prepares?: boolean;
  /** For a worker that is used once: what its program reads. */
  input?: ReadableStream<Uint8Array>;
  start(): Promise<Running>;
}

interface Member {
  worker: Running;
  guard?: PathGuard;
  stamp: string;
  dropped: PromiseWithResolvers<void>;
}

export class Pool {
  private readonly members = new Set<Member>();
  private readonly idle = new Map<string, Member>();
  private readonly retired = new Set<Member>();

  /** Whether some command is running, or may have left a process running. */
  get hasLeftovers(): boolean {
    return this.members.size > this.idle.size;
  }

  /** `undone` lists the protected paths that had to be put back. */
  async run(kind: Kind, argv: string[], folder: string, execution: StepContext): Promise<Ended & { undone: string[] }> {
    const member = await this.take(kind);
    let ended: Ended & { undone: string[] };
    try {
      if (member.guard) member.guard.armed = true;
      const exit = await member.worker.run(argv, folder, execution, kind.input);
      ended = { exit, undone: [member, ...this.retired].flatMap(({ guard }) => guard?.report() ?? []) };
    } finally {
      await this.giveBack(member, kind);
    }
    return this.retired.has(member) ? { ...ended, remains: member.dropped.promise } : ended;
  }

  /** Has a worker of this kind ready. */
  async stock(kind: Kind): Promise<void> {
    await this.giveBack(await this.take(kind), kind);
  }

  async freeze(isFrozen: boolean): Promise<void> {
    await Promise.all([...this.members].map(({ worker }) => worker.freeze?.(isFrozen)));
  }

  async empty(): Promise<void> {
    this.idle.clear();
    await Promise.all([...this.members].map((member) => this.drop(member)));
  }

  private async take({ name = "", stamp, guard, start }: Kind): Promise<Member> {
    const waiting = this.idle.get(name);
    this.idle.delete(name);
    if (waiting?.stamp === stamp && !waiting.worker.ended) return waiting;
    if (waiting) await this.drop(waiting);
    for (const member of [...this.retired]) if (!(await member.worker.isOccupied())) await this.drop(member);
    const worker = await start();
    try {
      const member = { worker, stamp, guard: guard?.(), dropped: Promise.withResolvers<void>() };
      this.members.add(member);
      return member;
    } catch (error) {
      await worker.end();
      throw error;
    }
  }

  private async giveBack(member: Member, { name, prepares }: Kind): Promise<void> {
    if (await member.worker.isOccupied()) this.retired.add(member);
    else if (!name || member.worker.ended || this.idle.has(name)) await this.drop(member);
    else {
      if (member.guard) member.guard.armed = false;
      this.idle.set(name, member);
      // Only now, so that a worker's processes are never counted with a waiter among them.
      if (prepares) await member.worker.prepare?.().catch(() => this.drop(member));
    }
  }

  private async drop(member: Member): Promise<void> {
    await member.worker.end();
    member.dropped.resolve();
    this.retired.delete(member);
    if (this.members.delete(member)) member.guard?.close();
  }
}
