/**
 * Browsers delay each new WebSocket by up to 5 s once several have failed, which would make the app slow to notice
 * that a computer is back. So it asks with plain requests, which carry no such penalty, and then dials.
 */
import { dial } from "../../../sync/dial";
import type { Socket } from "../../../sync/ports";
import { Refusal } from "../../../sync/refusal";
import { say } from "../wording";

/** A request that was lost in silence never fails, so the next does not wait for it. */
const PROBE_EVERY_MS = 1000;

function answers(timeoutMs: number): Promise<boolean> {
  const { promise, resolve } = Promise.withResolvers<boolean>();
  const over = new AbortController();
  const probe = () =>
    fetch("/", { method: "HEAD", cache: "no-store", signal: over.signal }).then(
      // A proxy answers 5xx for a computer that is away.
      ({ status }) => resolve(status < 500),
      () => resolve(false),
    );
  void probe();
  const probing = setInterval(probe, PROBE_EVERY_MS);
  const deadline = setTimeout(() => resolve(false), timeoutMs);
  return promise.finally(() => {
    clearInterval(probing);
    clearTimeout(deadline);
    over.abort();
  });
}

/** Other computers let no page read their answers, so they are dialled at once. */
export async function dialFromPage(url: string, timeoutMs: number): Promise<Socket> {
  if (url === location.origin && !(await answers(timeoutMs)))
    throw new Refusal(say.outOfReach(location.host), "unreachable");
  return dial(url, timeoutMs);
}
