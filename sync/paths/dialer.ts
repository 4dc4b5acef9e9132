/** Retries each path to a peer for as long as it is wanted, with a back-off that grows with the peer's absence. */
import type { Clock } from "../ports";
import { type RefusalCode, refusalCodeOf } from "../refusal";

const MIN_WAIT_MS = 500;
/** A peer that only listens cannot say that it is back, so this is also how long it may have to wait. */
export const MAX_WAIT_MS = 10_000;
/** The wait through the first minutes of an outage, as while a router restarts. */
const OUTAGE_WAIT_MS = 1000;
/** How long an attempt may go unanswered before another starts beside it. The first usually succeeds, so it gets longer. */
const [OVERLAP_MS, FIRST_OVERLAP_MS] = [1000, 3000];
/** Most attempts are given up soon, since a browser holds a new one back behind them. Every fourth suits a slow path. */
const DIAL_MS = [1500, 1500, 1500, 6000];
/** After a fault or a refusal, which the next attempt would probably meet again. */
export const AFTER_FAULT_MS = 2500;

/** The least wait after each kind of failure. Servers ban addresses whose logins keep failing. */
const WAIT_AFTER: Partial<Record<RefusalCode, number>> = {
  unreachable: 0,
  handshake: 0,
  login: 15 * 60_000,
  revoked: Infinity,
};

/** It is `OUTAGE_WAIT_MS` from 10 s to 10 minutes of failing, and then gains a second in every 10 minutes. */
const backOffAfter = (absenceMs: number): number =>
  Math.round(Math.min(Math.max(Math.min(absenceMs / 10, OUTAGE_WAIT_MS), absenceMs / 600), MAX_WAIT_MS));

export interface Path {
  /** The same for as long as the path is. */
  id: string;
  /** Before the first attempt, to give better paths a head start. */
  delayMs: number;
  /** It gets no back-off. */
  isUrgent: boolean;
  /** It calls `answered` once the other end has taken the connection. */
  attempt(timeoutMs: number, answered: () => void): Promise<void>;
}

interface Retry {
  path: Path;
  since: number;
  attempts: number;
  cancel(): void;
}

export class Dialer {
  private readonly retries = new Map<string, Retry>();

  constructor(private readonly clock: Clock) {}

  /** Starts on the paths that are new, and gives up those that are no longer listed. */
  want(paths: Path[]): void {
    const wanted = new Set(paths.map(({ id }) => id));
    this.forget((id) => !wanted.has(id));
    for (const path of paths) {
      const known = this.retries.get(path.id);
      if (known) {
        known.path = path;
        continue;
      }
      const retry = { path, since: this.clock.now(), attempts: 0, cancel: () => {} };
      this.retries.set(path.id, retry);
      this.schedule(retry, path.delayMs);
    }
  }

  /** The next `want` starts these paths afresh, with no back-off. */
  forget(matches: (id: string) => boolean): void {
    for (const [id, retry] of this.retries) {
      if (!matches(id)) continue;
      retry.cancel();
      this.retries.delete(id);
    }
  }

  private schedule(retry: Retry, waitMs: number): void {
    retry.cancel();
    retry.cancel = waitMs === Infinity ? () => {} : this.clock.after(waitMs, () => void this.attempt(retry));
  }

  private async attempt(retry: Retry): Promise<void> {
    const [began, number] = [this.clock.now(), retry.attempts++];
    const absence = retry.path.isUrgent ? 0 : began - retry.since;
    const backOff = backOffAfter(absence);
    // An attempt whose packets are lost takes long to fail, so the next one does not wait for that.
    this.schedule(retry, Math.max(backOff, number === 0 ? FIRST_OVERLAP_MS : OVERLAP_MS));
    let isAnswered = false;
    const answered = () => {
      isAnswered = true;
      retry.cancel();
    };
    const least = await retry.path.attempt(DIAL_MS[number % DIAL_MS.length] ?? 0, answered).then(
      () => 0,
      (error) => WAIT_AFTER[refusalCodeOf(error)] ?? AFTER_FAULT_MS,
    );
    const isOvertaken = !isAnswered && least === 0 && retry.attempts > number + 1;
    if (this.retries.get(retry.path.id) !== retry || isOvertaken) return;
    this.schedule(retry, Math.max(least, Math.max(backOff, MIN_WAIT_MS) - Math.max(0, this.clock.now() - began)));
  }
}
