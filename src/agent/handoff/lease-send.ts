/** The owner's side of a lease: it renews it, records its phases, and gives the task up before a sleep. */
import type { Link } from "../../../sync/link";
import { messageOf } from "../../../sync/refusal";
import { Signal, until } from "../../../sync/signal";
import { shortId } from "../../task/commands";
import { isConfined, leaseEnd, mayFollow, RENEW_MS } from "../../task/lease";
import type { Ctl } from "../../task/records";
import { runningSteps, type TaskState } from "../../task/state";
import { FOLLOWING_WORDING } from "../../task/wording/following";
import type { ChainDraft, OwnedTerm, StepLease } from "../term";
import type { Standby } from "./standby-send";

/** A standby that has turned the task down checks its provider each time that it is asked. */
const REFUSED_RETRY_MS = 30_000;
/** Before a sleep: for a lease to begin, or a step that cannot run again or a handoff to finish. With the next, within logind's 5 s. */
const GRACE_MS = 2000;
const LAST_COPY_MS = 1500;

export class Lease implements StepLease {
  /** Why the standby will not lease the task. */
  refusal: string | undefined;
  private readonly changed = new Signal();
  private promise: { standby: string; end: number } | undefined;
  private lastCall: { link: Link; head: string | undefined; at: number } | undefined;
  /** The last record that the standby has confirmed in a renewal. */
  private confirmed: string | undefined;
  private leaving: "finishing" | "cutting" | undefined;
  /** Set from a cut until the release that it calls for. */
  private resumeCopies: (() => void) | undefined;
  private timer: { at: number; cancel(): void } | undefined;
  private isClosed = false;

  constructor(
    private readonly owned: Pick<OwnedTerm, "device" | "host" | "task" | "state" | "term" | "holds" | "write">,
    private readonly standby: Pick<Standby, "isCurrent" | "pause" | "flush">,
    private readonly onChange: () => void,
  ) {}

  get isLost(): boolean {
    const { lease } = this.owned.state;
    return !!lease && (this.leaving === "cutting" || !!this.resumeCopies || !this.isPromisedBy(lease.standby));
  }

  /** Besides a lost lease: one that is about to begin, so that the task's first step is covered too. */
  get holdsSteps(): boolean {
    const { state } = this.owned;
    if (this.isLost || this.leaving) return true;
    const isDue = mayFollow(state) && state.lease?.phase !== "begun";
    return isDue && !!this.link && !this.refusal && this.standby.isCurrent(state);
  }

  /** Renews the lease when that is due, and sets a timer for the next renewal or the lease's end. */
  wake(): void {
    const { state, device, holds } = this.owned;
    // Also with no lease left, as after a takeover elsewhere: a step may still be waiting in `confirm`.
    this.changed.emit();
    if (this.isClosed || !holds || (!state.lease && !mayFollow(state))) return;
    const { link, now, lastCall } = this;
    const head = state.lease ? state.lease.ending : state.standbyNaming?.hash;
    const pauseMs = this.refusal && !state.lease ? REFUSED_RETRY_MS : RENEW_MS;
    const isDue = lastCall?.link !== link || now >= (lastCall?.at ?? 0) + pauseMs || (head && head !== lastCall?.head);
    if (link && isDue) {
      this.lastCall = { link, head, at: now };
      void this.call(link, head).then((isConfirmed) => {
        if (isConfirmed && head) this.confirmed = head;
        this.onChange();
      });
    }
    const dates = [link && this.lastCall && this.lastCall.at + pauseMs, this.promise?.end];
    const at = Math.min(...dates.map((date) => (date && date > now ? date : Infinity)));
    if (at >= (this.timer?.at ?? Infinity) || at === Infinity) return;
    this.timer?.cancel();
    const cancel = device.platform.clock.after(at - now, () => {
      this.timer = undefined;
      this.onChange();
    });
    this.timer = { at, cancel };
  }

  /** Writes the lease's next phase, if one is due. Until `isSettled`, the standby has had no time to answer. */
  async record(isSettled: boolean): Promise<boolean> {
    if (this.resumeCopies && !this.mayRelease()) this.forgetCut();
    return !!this.nextPhase(isSettled) && this.owned.write(() => this.nextPhase(isSettled));
  }

  noteCut(): void {
    if (!this.leaving) this.resumeCopies ??= this.standby.pause(this.owned.task.id);
  }

  async confirm(signal?: AbortSignal): Promise<boolean> {
    const { head } = this.owned.state;
    let isConfirmed = false;
    let asked: Link | undefined;
    const outcome = await until([this.changed], () => {
      if (signal?.aborted || this.isLost || this.isClosed || !this.owned.holds) return false;
      if (isConfirmed || !this.owned.state.lease) return true;
      const { link } = this;
      if (!link || link === asked) return undefined;
      asked = link;
      void this.call(link, head).then((answer) => {
        isConfirmed ||= answer;
        // A refusal is tried again at the next renewal.
        if (answer) this.changed.emit();
        else asked = undefined;
      });
      return undefined;
    });
    return outcome === true;
  }

  /**
   * Ends the task's processes and releases it to the standby, which then need not wait for the lease to run out. A cut
   * step's changes must not reach the copy, from which it runs again. Returns once the standby has the release.
   */
  async release(quiet: () => Promise<unknown>): Promise<void> {
    const { owned, standby } = this;
    const { task, device } = owned;
    const within = (ms: number) => ({ clock: device.platform.clock, ms });
    if (mayFollow(owned.state) && this.link && !this.refusal)
      await until([task.changed], () => this.mayRelease() || !mayFollow(owned.state) || undefined, within(GRACE_MS));
    if (this.leaving || this.resumeCopies || !this.link || !this.mayRelease()) return;
    const resumeCopies = standby.pause(task.id);
    try {
      this.leaving = "finishing";
      const mayCut = () => (!owned.state.handoff && runningSteps(owned.state).every(isConfined)) || undefined;
      await until([task.changed], mayCut, within(GRACE_MS));
      const running = runningSteps(owned.state);
      this.leaving = "cutting";
      this.onChange();
      await until([task.changed], () => runningSteps(owned.state).length === 0 || !owned.holds || undefined);
      await quiet();
      if (this.mayRelease() && !owned.state.handoff && running.every(({ outcome }) => outcome === "ok"))
        await standby.flush(task.id, LAST_COPY_MS);
      await owned.write(({ lease }) => (lease && this.mayRelease() ? this.released(lease.standby) : undefined));
      if (this.link) await this.call(this.link, owned.state.head);
    } finally {
      this.leaving = undefined;
      resumeCopies();
      this.onChange();
    }
  }

  close(): void {
    this.isClosed = true;
    this.resumeCopies?.();
    this.timer?.cancel();
    this.changed.emit();
  }

  private get now(): number {
    return this.owned.host.uptime?.() ?? Infinity;
  }

  private get link(): Link | undefined {
    const { state, device } = this.owned;
    return device.network?.mesh.linkTo(state.lease?.standby ?? state.standby ?? "");
  }

  private mayRelease(): boolean {
    const { holds, state, device } = this.owned;
    const { lease } = state;
    return holds && lease?.phase === "begun" && state.phase === "active" && device.roster.may(lease.standby, "execute");
  }

  /** The task has halted, and stays here. Its model is told of the cut by the step's receipt. */
  private forgetCut(): void {
    this.resumeCopies?.();
    this.resumeCopies = undefined;
    this.onChange();
  }

  private released(standby: string): ChainDraft[] {
    const { handoff, language } = this.owned.state;
    const withdraw: ChainDraft = { kind: "withdraw", ctl: {}, body: { reason: FOLLOWING_WORDING[language].overtaken } };
    return [...(handoff ? [withdraw] : []), ...phase(standby, "released")];
  }

  private isPromisedBy(standby: string): boolean {
    return this.promise?.standby === standby && this.now < this.promise.end;
  }

  private nextPhase(isSettled: boolean): ChainDraft[] | undefined {
    const { state } = this.owned;
    const { lease } = state;
    if (this.leaving) return undefined;
    if (!lease) return state.standby && this.mayBegin(state, state.standby) ? phase(state.standby, "begun") : undefined;
    const { standby, ending, lapse } = lease;
    const isCut = !!this.resumeCopies && this.mayRelease();
    if (isCut && lapse) return runningSteps(state).length === 0 ? this.released(standby) : undefined;
    if (ending && ending === this.confirmed) return phase(standby, "ended");
    if (!ending && (!mayFollow(state) || state.standby !== standby)) return phase(standby, "ending");
    if (lapse && !this.isLost) return phase(standby, "renewed");
    if (lapse || !this.isLost || !(isSettled || isCut)) return undefined;
    const { roster } = this.owned.device;
    const { lapsed } = FOLLOWING_WORDING[state.language];
    return phase(
      standby,
      "lapsed",
      lapsed(roster.self.name, roster.name(standby), `baton takeover ${shortId(state.id)}`),
    );
  }

  /** The standby then has files to go on from, however soon the owner is lost. */
  private mayBegin(state: TaskState, standby: string): boolean {
    return mayFollow(state) && this.isPromisedBy(standby) && this.standby.isCurrent(state);
  }

  /** Gets a new promise. With `head`, the standby answers only once it holds the chain up to there. */
  private async call(link: Link, head: string | undefined): Promise<boolean> {
    const { task, term, host } = this.owned;
    const [standby, end] = [link.peer.key, leaseEnd(this.now)];
    try {
      await link.call("lease", { value: { task: task.id, term, head } });
    } catch (error) {
      if (link.isOpen) this.refusal = host.masker.text(messageOf(error));
      return false;
    }
    this.refusal = undefined;
    const isCurrent = standby === (this.owned.state.lease?.standby ?? this.owned.state.standby);
    if (isCurrent && (this.promise?.standby !== standby || end > this.promise.end)) this.promise = { standby, end };
    return true;
  }
}

const phase = (standby: string, phase: Ctl<"lease">["phase"], reason?: string): ChainDraft[] => [
  { kind: "lease", ctl: { standby, phase }, body: { reason } },
];
