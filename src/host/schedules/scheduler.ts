/**
 * Stores this computer's schedules and acts on their due times. A due time starts at most one task, because the task's
 * id is derived from it. It starts at least one, because the intent is stored first and settled after a crash.
 */
import * as z from "zod/mini";
import type { Platform, Store } from "../../../sync/ports";
import { messageOf } from "../../../sync/refusal";
import { SerialQueue } from "../../../sync/serial-queue";
import {
  corrected,
  decide,
  dueNow,
  type Ending,
  firstDue,
  intentOf,
  isExpired,
  type Outcome,
  Schedule,
  settled,
  voidedBy,
} from "../../task/schedule/schedule";
import { SCHEDULES_KEY } from "./stored";

/** Timers stand still during a sleep and ignore a change of the clock, so the clock is read this often. */
export const POLL_MS = 5000;

export interface Runs {
  copiedAt: number | undefined;
  maySteer(device: string): boolean;
  idOf(schedule: Schedule, due: number): string;
  /** Undefined if there is no such task. */
  look(task: string): Promise<{ at: number; isOver: boolean; needsUser: boolean } | undefined>;
  start(schedule: Schedule, due: number): Promise<unknown>;
  /** Tells the user of an outcome or, with none, that the approval is void. A second call for the same does nothing. */
  notify(schedule: Schedule, outcome?: Outcome): Promise<unknown>;
}

type Ports = Pick<Platform, "clock" | "report"> & { store: Pick<Store, "get" | "set"> };

export class Scheduler {
  private readonly serial = new SerialQueue();
  private cancelTimer: (() => void) | undefined;
  private lastFault: string | undefined;

  private constructor(
    private readonly platform: Ports,
    private readonly runs: Runs,
    private stored: Schedule[],
  ) {}

  static async open(platform: Ports, runs: Runs): Promise<Scheduler> {
    const json = await platform.store.get(SCHEDULES_KEY);
    return new Scheduler(platform, runs, z.array(Schedule).parse(JSON.parse(json || "[]")));
  }

  get all(): readonly Schedule[] {
    return this.stored;
  }

  /** Stores what `edit` makes of a schedule, which is to remove it if undefined. Then acts on what is due. */
  async change(id: string, edit: (schedule: Schedule | undefined) => Schedule | undefined): Promise<void> {
    await this.serial.run(async () => {
      await this.recover(id);
      await this.put(id, edit(this.get(id)));
    });
    await this.check();
  }

  /** Acts on all that is due, and sets the timer for what comes next. A fault is reported, and tried again. */
  check(): Promise<void> {
    const { clock } = this.platform;
    return this.serial.run(async () => {
      for (const { id } of this.stored) await this.advance(id).catch((error) => this.fault(error));
      this.cancelTimer?.();
      if (this.stored.length === 0) return;
      const waits = this.stored.map((schedule) => firstDue(schedule) - clock.now());
      const ms = Math.min(POLL_MS, ...waits.map((wait) => (wait > 0 || !this.lastFault ? wait : POLL_MS)));
      this.cancelTimer = clock.after(Math.max(1, ms), () => void this.check());
    });
  }

  private async advance(id: string): Promise<void> {
    const { runs } = this;
    await this.recover(id);
    const now = this.platform.clock.now();
    const before = this.get(id);
    if (!before) return;
    if (isExpired(before, now)) return this.put(id, undefined);
    const voided = voidedBy(before, runs.maySteer, runs.copiedAt);
    if (voided) {
      await runs.notify({ ...before, voided });
      return this.put(id, { ...before, state: "proposed", voided });
    }
    const schedule = corrected(before, now);
    const due = dueNow(schedule, now);
    if (due === undefined) return schedule === before ? undefined : this.put(id, schedule);

    const task = runs.idOf(schedule, due);
    const last = schedule.last && (await runs.look(schedule.last.task));
    const isBusy = !!last && !last.isOver && !schedule.terms.reminder;
    let next = decide(schedule, due, now, { task, exists: !!(await runs.look(task)), isBusy });
    const intent = intentOf(next);
    if (intent) {
      await this.put(id, next);
      next = settled(next, intent, await this.start(next, intent));
    }
    const outcome = next.history.at(-1);
    const earlier = schedule.history.at(-1);
    const isNews = outcome?.due === due && (outcome.is !== earlier?.is || outcome.reason !== earlier.reason);
    // A run that merely takes longer than the interval is nothing to be told about.
    if (isNews && (outcome.is === "skipped" ? last?.needsUser : outcome.is !== "started"))
      await runs.notify(next, outcome);
    await this.put(id, isExpired(next, now) && next.history.at(-1)?.is === "started" ? undefined : next);
  }

  /** The store may fail after it has taken the task, so it is the task that tells whether the run started. */
  private async start(schedule: Schedule, { due, task = "" }: Outcome): Promise<Ending> {
    const reason = await this.runs.start(schedule, due).then(() => "", messageOf);
    const found = await this.runs.look(task);
    return found ? { is: "started", at: found.at } : { is: "failed", reason };
  }

  private async recover(id: string): Promise<void> {
    const schedule = this.get(id);
    const intent = schedule && intentOf(schedule);
    if (!intent) return;
    const found = await this.runs.look(intent.task ?? "");
    await this.put(id, settled(schedule, intent, found ? { is: "started", at: found.at } : { is: "cut" }));
  }

  private get(id: string): Schedule | undefined {
    return this.stored.find((schedule) => schedule.id === id);
  }

  private async put(id: string, schedule: Schedule | undefined): Promise<void> {
    const all = this.get(id) ? this.stored.map((one) => (one.id === id ? schedule : one)) : [...this.stored, schedule];
    const kept = all.filter((one) => one !== undefined);
    await this.platform.store.set(SCHEDULES_KEY, kept.length > 0 ? JSON.stringify(kept) : "");
    this.stored = kept;
    this.lastFault = undefined;
  }

  private fault(error: unknown): void {
    if (this.lastFault !== messageOf(error)) this.platform.report("running a schedule", error);
    this.lastFault = messageOf(error);
  }
}
