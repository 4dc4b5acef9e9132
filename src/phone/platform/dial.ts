/**
 * Opens a WebSocket to a computer, after a HEAD request has shown that it answers. Browsers delay each new WebSocket by
 * up to 5 s once several have failed, which would make the app slow to notice that a computer is back.
 */
import { dial } from "../../../sync/dial";
import { isLoopbackUrl } from "../../../sync/paths/connector";
import type { Socket } from "../../../sync/ports";
import { Refusal } from "../../../sync/refusal";
import { labels } from "../wording";

/** A request whose packets are dropped never fails, so probes overlap at this interval. */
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

/** Other origins send no CORS headers, so they cannot be probed and are dialled at once. */
export async function dialFromPage(url: string, timeoutMs: number, ticket?: string): Promise<Socket> {
  if (location.protocol === "https:" && url.startsWith("http:") && !isLoopbackUrl(url))
    throw new Refusal(labels.outOfReach(url), "unreachable");
  if (url === location.origin && !(await answers(timeoutMs)))
    throw new Refusal(labels.outOfReach(location.host), "unreachable");
  return dial(url, timeoutMs, ticket);
}
