/** Keeps a copy of each task's files on another device, so that a takeover there has something to start from. */

import * as z from "zod/mini";
import type { Link } from "../../../sync/link";
import { memoize } from "../../../sync/memoize";
import { TaskId } from "../../../sync/record";
import { messageOf, Refusal } from "../../../sync/refusal";
import { Signal, until } from "../../../sync/signal";
import { Boundary } from "../../task/records";
import { runningSteps, type TaskState } from "../../task/state";
import type { Summary } from "../../task/view/summary";
import type { Device } from "../device/device";
import type { Host } from "../ports";

/** How long a task waits for one copy. A longer one goes on beside it. */
const COPY_WAIT_MS = 10_000;
const LOAD_RETRY_MS = 1000;

/** What the user gives the standby beforehand: grants for a task that goes on there, and patterns for more files. With `auto`, tasks go on there by themselves. */
export const StandbyTerms = z.object({
  auto: z.optional(z.boolean()),
  allow: z.optional(z.array(Boundary)),
  include: z.optional(z.array(z.string())),
});
export type StandbyTerms = z.infer<typeof StandbyTerms>;

const keyOf = ({ auto = false, allow = [], include = [] }: StandbyTerms): string =>
  JSON.stringify([auto, allow, include]);

interface Attempt {
  link: Link;
  fingerprint: string;
  isUnderWay: boolean;
  isOverdue: boolean;
  /** Settles once the files have been listed. */
  packed?: Promise<unknown>;
  trouble?: string;
}

/** The owner's side. */
export class Standby {
  /** Fires when the choice has changed, or a task need wait no longer. */
  readonly changed = new Signal();
  /** The key of this device's standby: null for none, and undefined until it is loaded. */
  chosen: string | null | undefined;
  terms: StandbyTerms = {};
  /** For each task, the mark of the last copy that was confirmed. */
  private copied: Record<string, string> = {};
  private readonly attempts = new Map<string, Attempt>();
  private readonly paused = new Set<string>();

  constructor(
    private readonly device: Pick<
      Device,
      "key" | "platform" | "roster" | "taskCache" | "network" | "presenceChanged" | "list"
    >,
    private readonly host: Pick<Host, "mover" | "masker">,
  ) {
    device.taskCache.changed.on((id) => this.refresh(id));
    device.presenceChanged.on(() => this.refreshAll());
    device.roster.changed.on(() => this.dropIfUnfit());
    this.keepLoading();
  }

  async choose(key: string | null, terms: StandbyTerms = {}): Promise<void> {
    const { platform } = this.device;
    await this.load();
    const objection = key && this.objectionTo(key, terms);
    if (objection) throw new Refusal(objection);
    // The terms name their device, so a crash between the two writes gives them to no other.
    await platform.store.set("standby terms", JSON.stringify(key ? { [key]: terms } : {}));
    await platform.store.set("standby", key ?? "");
    this.chosen = key;
    this.terms = key ? terms : {};
    this.attempts.forEach((attempt, id) => void (attempt.isUnderWay || this.attempts.delete(id)));
    this.refreshAll();
    this.changed.emit();
  }

  /** Whether the task's history names another standby or other terms than the chosen ones, while there is work left to protect. */
  needsNaming({ standby, standbyNaming: named, phase, root }: TaskState): boolean {
    // A worker is shown only the tasks that could follow to it.
    const seesAll = !this.chosen || this.device.roster.may(this.chosen, "view");
    const mayGoOn = phase === "active" || (seesAll && (phase === "paused" || phase === "stopped"));
    const isMovable = !root.ctl.private && !root.body?.command;
    if (this.chosen === undefined || !mayGoOn || !isMovable) return false;
    return (
      (standby ?? null) !== this.chosen || (!!named && keyOf({ ...named.ctl, ...named.body }) !== keyOf(this.terms))
    );
  }

  /** Whether the task should wait for its copy. A standby that is out of reach has none under way. */
  holdsBack(state: TaskState): boolean {
    const attempt = this.attempts.get(state.id);
    return this.chosen === undefined || this.needsNaming(state) || (!!attempt?.isUnderWay && !attempt.isOverdue);
  }

  /** Whether the standby has confirmed a copy of the files as the last step left them, and no step runs. */
  isCurrent(state: TaskState): boolean {
    const summary = this.device.taskCache.summaries.get(state.id);
    const isStill = !!summary?.standby?.isStill && runningSteps(state).length === 0 && !state.handoff;
    return (
      isStill && summary.standby?.device === state.standby && this.copied[state.id] === this.fingerprintOf(summary)
    );
  }

  /** Only `flush` copies the task until the returned function is called. */
  pause(id: string): () => void {
    this.paused.add(id);
    return () => {
      this.paused.delete(id);
      this.refresh(id);
    };
  }

  /** Copies the files now, with what the user has changed since the last step. Waits for at most `ms`. */
  async flush(id: string, ms: number): Promise<void> {
    let isStarted = false;
    const isDone = () => {
      if (this.attempts.get(id)?.isUnderWay) return undefined;
      if (isStarted) return true;
      isStarted = true;
      this.refresh(id, true);
      return !this.attempts.get(id)?.isUnderWay || undefined;
    };
    await until([this.changed], isDone, { clock: this.device.platform.clock, ms });
  }

  /** A handoff lists the files too, and must not do so at the same time. */
  async packed(id: string): Promise<void> {
    await Promise.allSettled([this.attempts.get(id)?.packed]);
  }

  /** How the copy of each of this device's tasks stands. */
  copies() {
    return this.device.list().flatMap((summary) => {
      const { id, goal } = summary;
      if (!this.isCovered(summary)) return [];
      const current = this.copied[id] === this.fingerprintOf(summary);
      return [
        {
          task: id,
          goal,
          current,
          follows: !!summary.follows,
          enclosing: summary.enclosing,
          trouble: (!current && this.attempts.get(id)?.trouble) || null,
        },
      ];
    });
  }

  /** Resolves once `chosen` has been read from the store. */
  readonly load = memoize(async () => {
    const { store } = this.device.platform;
    const [chosen, copied = "{}", terms = "{}"] = await Promise.all(
      ["standby", "copied", "standby terms"].map((name) => store.get(name)),
    );
    this.terms = z.record(z.string(), StandbyTerms).parse(JSON.parse(terms))[chosen ?? ""] ?? {};
    this.copied = z.record(TaskId, z.string()).parse(JSON.parse(copied));
    this.chosen = chosen || null;
    this.dropIfUnfit();
    this.refreshAll();
    this.changed.emit();
  });

  private objectionTo(key: string, { auto }: StandbyTerms): string | undefined {
    const { roster } = this.device;
    if (key === this.device.key) return "A device cannot be its own standby. Name another computer.";
    if (!roster.may(key, "execute") || roster.introduced[key]?.kind !== "computer")
      return `A standby must be a paired computer that may run tasks, and ${roster.name(key)} is not.`;
    if (auto || roster.may(key, "steer")) return undefined;
    return `${roster.name(key)} is a worker, which cannot take a task over by force. Add --auto.`;
  }

  /** A pass that has merely run out may be renewed, so its device stays the standby. */
  private dropIfUnfit(): void {
    const { chosen, terms, device } = this;
    if (!chosen || device.roster.standing(chosen) === "expired" || !this.objectionTo(chosen, terms)) return;
    this.choose(null).catch((error) => device.platform.report("dropping the standby", error));
  }

  /** Every task waits until `chosen` is known, so a failed read is retried with no command to prompt it. */
  private keepLoading(isRetry = false): void {
    const { clock, report } = this.device.platform;
    this.load().catch((error) => {
      if (!isRetry) report("reading the choice of standby", error);
      clock.after(LOAD_RETRY_MS, () => this.keepLoading(true));
    });
  }

  private isCovered({ owner, standby, forgotten }: Summary): boolean {
    return owner === this.device.key && !!standby && standby.device === this.chosen && !forgotten;
  }

  private fingerprintOf({ standby }: Summary): string {
    return `${standby?.device} ${standby?.files}`;
  }

  private refreshAll(): void {
    if (this.chosen) for (const id of this.device.taskCache.summaries.keys()) this.refresh(id);
  }

  /** A copy that failed is tried again after the next change to the files, or on the next link. */
  private refresh(id: string, isForced = false): void {
    const { taskCache, network, platform } = this.device;
    const summary = taskCache.summaries.get(id);
    const link = this.chosen && network?.mesh.linkTo(this.chosen);
    if (!summary?.standby?.isStill || !link || !this.isCovered(summary)) return;
    const [fingerprint, last] = [this.fingerprintOf(summary), this.attempts.get(id)];
    const isTried = this.copied[id] === fingerprint || (last?.fingerprint === fingerprint && last.link === link);
    if (last?.isUnderWay || (!isForced && (isTried || this.paused.has(id)))) return;

    const attempt: Attempt = { link, fingerprint, isUnderWay: true, isOverdue: false };
    this.attempts.set(id, attempt);
    const stopWaiting = platform.clock.after(COPY_WAIT_MS, () => {
      attempt.isOverdue = true;
      this.changed.emit();
    });
    void this.copy(id, attempt)
      .catch((error) => {
        attempt.trouble = this.host.masker.text(messageOf(error));
        // A copy that a handoff or a change of standby overtook is turned down, and is not missed.
        const now = taskCache.summaries.get(id);
        if (link.isOpen && now && this.isCovered(now) && this.chosen === link.peer.key && now.status !== "moving")
          platform.report(`the standby's copy of task ${id}`, error);
      })
      .then(() => {
        stopWaiting();
        attempt.isUnderWay = false;
        this.refresh(id);
        this.changed.emit();
      });
  }

  private copy(id: string, attempt: Attempt): Promise<void> {
    const { taskCache, platform } = this.device;
    const packed = taskCache.with(id, async ({ state }) => {
      const point = { task: id, head: state.head, term: state.term.opened.hash, step: state.steps.at(-1)?.id ?? null };
      const reverts = state.reverts.length;
      const { manifest, leftBehind } = await (await this.host.mover()).pack(state);
      return { ...point, reverts, manifest, leftBehind };
    });
    attempt.packed = packed;
    return packed.then(async (value) => {
      // A step that began meanwhile may have left part of its changes in it, and would be taken to have left none.
      const now = taskCache.summaries.get(id);
      if (!now || this.fingerprintOf(now) !== attempt.fingerprint) return;
      await attempt.link.call("mirror", { value });
      this.copied[id] = attempt.fingerprint;
      await platform.store.set("copied", JSON.stringify(this.copied));
    });
  }
}
