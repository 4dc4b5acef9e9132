/** Hands a task to a computer now, or as soon as that is in reach. The wish outlives a reload and a cut transfer. */
import * as z from "zod/mini";
import type { Link } from "../../../sync/link";
import { Count, Hash, TaskId } from "../../../sync/record";
import { Signal } from "../../../sync/signal";
import { Turns } from "../../../sync/turns";
import type { Device } from "../../agent/device/device";
import type { TaskState } from "../../task/state";

const KEY = "hand back";

/** `since` is how many handoffs the task had had. */
const Wishes = z.record(TaskId, z.object({ to: Hash, term: Hash, since: Count }));

export class HandBack {
  readonly changed = new Signal();
  private wishes: z.infer<typeof Wishes> = {};
  /** One try for each link, so that a refusal is not met over and over. */
  private readonly tried = new Map<string, Link>();
  private readonly turns = new Turns();

  constructor(private readonly device: Device) {
    const { taskCache, presenceChanged, platform } = device;
    const pursue = (task: string) =>
      this.turns.take(() => this.pursue(task)).catch((error) => platform.report("handing a task back", error));
    const pursueAll = () => Promise.all(Object.keys(this.wishes).map(pursue));
    taskCache.changed.on((task) => void (this.wishes[task] && pursue(task)));
    presenceChanged.on(() => void pursueAll());
    this.turns
      .take(async () => this.set(Wishes.parse(JSON.parse((await platform.store.get(KEY)) ?? "{}"))))
      .then(pursueAll, (error) => platform.report("reading what to hand back", error));
  }

  /** The computer that the task is waiting to go to. */
  targetOf(task: string): string | undefined {
    return this.wishes[task]?.to;
  }

  wish({ id, term, handoffs }: TaskState, to: string): Promise<void> {
    return this.turns.take(async () => {
      this.tried.delete(id);
      await this.save({ ...this.wishes, [id]: { to, term: term.opened.hash, since: handoffs.length } });
      await this.pursue(id);
    });
  }

  cancel(task: string): Promise<void> {
    return this.turns.take(() => this.drop(task));
  }

  private async pursue(task: string): Promise<void> {
    const { device } = this;
    const wish = this.wishes[task];
    if (!wish) return;
    const state = await device.taskCache.with(task, (held) => held.state);
    const isDeclined = state.handoffs
      .slice(wish.since)
      .some(({ answer, withdrawal }) => withdrawal && answer?.kind === "decline");
    const isAsked = state.handoff || [...state.pending.values()].some(({ kind }) => kind === "handoff");
    const link = device.network?.mesh.linkTo(wish.to);
    // It came to nothing on a link that is still up, so it was refused or called off.
    const isOver = link && this.tried.get(task) === link && !isAsked;
    if (state.term.opened.hash !== wish.term || isDeclined || isOver) return this.drop(task);
    if (!link || isAsked) return;
    this.tried.set(task, link);
    await device.request(task, { kind: "handoff", to: wish.to });
  }

  private drop(task: string): Promise<void> {
    const { [task]: _, ...others } = this.wishes;
    this.tried.delete(task);
    return this.save(others);
  }

  private async save(wishes: z.infer<typeof Wishes>): Promise<void> {
    await this.device.platform.store.set(KEY, JSON.stringify(wishes));
    this.set(wishes);
  }

  private set(wishes: z.infer<typeof Wishes>): void {
    this.wishes = wishes;
    this.changed.emit();
  }
}
