/** Keeps the shells of tasks whose servers outlive a turn, until the task goes on, is stopped, or has been idle. */
import { Signal } from "../../../sync/signal";
import type { Servers } from "../../agent/ports";
import type { Server, Shell } from "../shell/shell";
import type { Jobs } from "../tools/jobs";

const CHECK_MS = 1000;

/** What a run's commands share. */
export interface CommandSession {
  shell: Shell;
  jobs: Jobs;
}

export class TaskServers implements Servers {
  readonly changed = new Signal();
  /** The shells that have a server now, and their tasks. */
  private readonly serving = new Map<Shell, string>();
  private readonly resting = new Map<string, CommandSession & { timer: Timer }>();

  /** `mayRest` says whether a task is still this device's to run. */
  constructor(
    private readonly idleMs: () => number,
    private readonly mayRest: (task: string) => boolean,
    private readonly report: (error: unknown) => void,
  ) {}

  ports(): Record<string, number[]> {
    const ports: Record<string, number[]> = {};
    for (const [{ servers }, task] of this.serving)
      ports[task] = [...(ports[task] ?? []), ...servers.known.map(({ userPort }) => userPort)];
    return ports;
  }

  of(task: string): Server[] {
    return [...this.serving].flatMap(([{ servers }, own]) => (own === task ? servers.known : []));
  }

  watch(task: string, shell: Shell): void {
    shell.servers.changed.on(() => {
      if (shell.servers.known.length > 0) this.serving.set(shell, task);
      else this.serving.delete(shell);
      this.changed.emit();
    });
  }

  /** Takes back what the task's last turn left. */
  resume(task: string): CommandSession | undefined {
    const session = this.resting.get(task);
    clearInterval(session?.timer);
    this.resting.delete(task);
    return session;
  }

  async rest(task: string, { shell, jobs }: CommandSession): Promise<void> {
    if (!(await shell.rest())) return;
    const [since, { servers }] = [Date.now(), shell];
    const isOver = () =>
      servers.known.length === 0 ||
      !this.mayRest(task) ||
      Date.now() - Math.max(since, servers.activeAt) > this.idleMs();
    const timer = setInterval(() => isOver() && this.end(task).catch(this.report), CHECK_MS);
    this.resting.set(task, { shell, jobs, timer });
  }

  async end(task: string): Promise<void> {
    await this.resume(task)?.shell.quiet();
  }
}
