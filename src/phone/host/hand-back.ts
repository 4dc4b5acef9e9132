/** Hands a task to a computer now, or as soon as it is in reach. The target is stored, to survive a reload. */
import * as z from "zod/mini";
import type { Link } from "../../../sync/link";
import { Count, Hash, TaskId } from "../../../sync/record";
import { SerialQueue } from "../../../sync/serial-queue";
import { Signal } from "../../../sync/signal";
import type { Device } from "../../agent/device/device";
import type { TaskState } from "../../task/state";

const KEY = "hand back";

/** `since` is how many handoffs the task had had. */
const Targets = z.record(TaskId, z.object({ to: Hash, term: Hash, since: Count }));

export class HandBack {
  readonly changed = new Signal();
  private targets: z.infer<typeof Targets> = {};
  /** One try for each link, so that a refusal is not met over and over. */
  private readonly tried = new Map<string, Link>();
  private readonly serial = new SerialQueue();

  constructor(private readonly device: Device) {
    const { taskCache, presenceChanged, platform } = device;
    const attempt = (task: string) =>
      this.serial.run(() => this.attempt(task)).catch((error) => platform.report("handing a task back", error));
    const attemptAll = () => Promise.all(Object.keys(this.targets).map(attempt));
    taskCache.changed.on((task) => void (this.targets[task] && attempt(task)));
    presenceChanged.on(() => void attemptAll());
    this.serial
      .run(async () => this.set(Targets.parse(JSON.parse((await platform.store.get(KEY)) ?? "{}"))))
      .then(attemptAll, (error) => platform.report("reading what to hand back", error));
  }

  /** The computer that the task is waiting to go to. */
  targetOf(task: string): string | undefined {
    return this.targets[task]?.to;
  }

  request({ id, term, handoffs }: TaskState, to: string): Promise<void> {
    return this.serial.run(async () => {
      this.tried.delete(id);
      await this.save({ ...this.targets, [id]: { to, term: term.opened.hash, since: handoffs.length } });
      await this.attempt(id);
    });
  }

  cancel(task: string): Promise<void> {
    return this.serial.run(() => this.drop(task));
  }

  private async attempt(task: string): Promise<void> {
    const { device } = this;
    const target = this.targets[task];
    if (!target) return;
    const state = await device.taskCache.with(task, (held) => held.state);
    const isDeclined = state.handoffs
      .slice(target.since)
      .some(({ answer, withdrawal }) => withdrawal && answer?.kind === "decline");
    const isAsked = state.handoff || [...state.pending.values()].some(({ kind }) => kind === "handoff");
    const link = device.network?.mesh.linkTo(target.to);
    // The request is gone although its link is still up, so it was refused or cancelled.
    const isOver = link && this.tried.get(task) === link && !isAsked;
    if (state.term.opened.hash !== target.term || isDeclined || isOver) return this.drop(task);
    if (!link || isAsked) return;
    this.tried.set(task, link);
    await device.request(task, { kind: "handoff", to: target.to });
  }

  private drop(task: string): Promise<void> {
    const { [task]: _, ...others } = this.targets;
    this.tried.delete(task);
    return this.save(others);
  }

  private async save(targets: z.infer<typeof Targets>): Promise<void> {
    await this.device.platform.store.set(KEY, JSON.stringify(targets));
    this.set(targets);
  }

  private set(targets: z.infer<typeof Targets>): void {
    this.targets = targets;
    this.changed.emit();
  }
}
