/** Retries each path to a peer for as long as it is wanted, with a back-off that grows with the peer's absence. */
import type { Clock } from "../ports";
import { type RefusalCode, refusalCodeOf } from "../refusal";

const MIN_WAIT_MS = 500;
export const MAX_WAIT_MS = 30_000;
/** The wait is this share of the time for which the path has been failing. */
const BACK_OFF = 0.1;
/** Most attempts are short, so that one is always fresh when the network returns. Every fourth suits a slow path. */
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

export interface Path {
  /** The same for as long as the path is. */
  id: string;
  /** Before the first attempt, to give better paths a head start. */
  delayMs: number;
  /** It gets no back-off. */
  isUrgent: boolean;
  attempt(timeoutMs: number): Promise<void>;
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
    retry.cancel = this.clock.after(waitMs, async () => {
      const began = this.clock.now();
      const least = await retry.path.attempt(DIAL_MS[retry.attempts++ % DIAL_MS.length] ?? 0).then(
        () => 0,
        (error) => WAIT_AFTER[refusalCodeOf(error)] ?? AFTER_FAULT_MS,
      );
      if (this.retries.get(retry.path.id) !== retry || least === Infinity) return;
      const now = this.clock.now();
      const backOff = retry.path.isUrgent ? 0 : Math.min(Math.round((now - retry.since) * BACK_OFF), MAX_WAIT_MS);
      // The time that an attempt spent waiting for an answer counts towards the wait.
      this.schedule(retry, Math.max(least, Math.max(backOff, MIN_WAIT_MS) - Math.max(0, now - began)));
    });
  }
}
