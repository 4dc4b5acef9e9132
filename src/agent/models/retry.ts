/** One reply, over as many attempts as it takes: exponential backoff, and the fallback models while the first is out. */
import { messageOf, Refusal } from "../../../sync/refusal";
import type { ModelWait } from "../../task/messages/model-wait";
import { type Prompt, type Reply, type ReplyListener, TooLong } from "../ports";
import { detailOf, refusalOf } from "./advice";
import type { ModelClient } from "./client";
import { Failure } from "./failure";
import type { Limits } from "./limits";
import type { Endpoint } from "./providers";

/** A provider that asks for very short waits is taken at its word this many times. */
const QUICK_RETRIES = 8;

/** A model that may be asked, with what its failures so far say of when to ask it. Times are `performance.now()`'s. */
export class Candidate {
  failures = 0;
  notBefore = 0;
  /** Until then a later candidate is preferred. */
  avoidUntil = 0;
  last: { failure: Failure; refusal: Refusal; wait: ModelWait } | undefined;

  /** `client` throws a `Refusal` if this device cannot use the model. */
  constructor(
    readonly name: string,
    readonly client: () => Promise<ModelClient>,
  ) {}

  succeeded(): void {
    Object.assign(this, { failures: 0, notBefore: 0, avoidUntil: 0, last: undefined });
  }

  failed(failure: Failure, endpoint: Endpoint, tookMs: number, limits: Limits): void {
    const backoffMs = Math.min(limits.firstWaitMs * 2 ** this.failures, limits.longestWaitMs) * (1 - Math.random() / 4);
    const { waitMs: toldMs = backoffMs } = failure;
    const waitMs = ++this.failures > QUICK_RETRIES ? Math.max(toldMs, backoffMs) : toldMs;
    this.notBefore = performance.now() + waitMs;
    // A model that took minutes to fail would cost as much again.
    this.avoidUntil = this.notBefore + (failure.isUnpaid ? limits.patienceMs : tookMs);
    const detail = detailOf(failure, endpoint);
    const wait = { model: this.name, cause: causeOf(failure), seconds: Math.ceil(waitMs / 1000), detail };
    this.last = { failure, refusal: refusalOf(failure, endpoint), wait };
  }
}

function causeOf({ kind, status }: Failure): ModelWait["cause"] {
  if (kind === "network") return "unreachable";
  if (kind === "unusable" || kind === "unreadable") return "unusable";
  return status === 429 ? "limited" : "failing";
}

function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", done);
      resolve();
    };
    const timer = setTimeout(done, signal.aborted ? 0 : ms);
    signal.addEventListener("abort", done);
  });
}

/** The first that is worth waiting for, or else the one that is free soonest. */
function choose(open: Candidate[], limits: Limits): Candidate | undefined {
  const soon = performance.now() + limits.fallbackAfterMs;
  return open.find(({ avoidUntil }) => avoidUntil <= soon) ?? open.toSorted((a, b) => a.notBefore - b.notBefore)[0];
}

/** The wait stays on show until the model says something, and a model that goes quiet is a wait too. */
async function ask(client: ModelClient, candidate: Candidate, prompt: Prompt, listener: ReplyListener, limits: Limits) {
  const { name: model, last } = candidate;
  let heardAt = performance.now();
  let isShown = true;
  const timer = setInterval(() => {
    if (performance.now() - heardAt < limits.quietMs) return;
    isShown = true;
    listener.onWait?.({ model, cause: "silent" });
  }, limits.quietMs / 4);
  const onProgress = () => {
    heardAt = performance.now();
    if (isShown) listener.onWait?.(undefined);
    isShown = false;
  };
  return client
    .reply(prompt, { ...listener, onProgress }, last?.failure.details.hint)
    .finally(() => clearInterval(timer));
}

/** Throws a `Refusal` for the first candidate's failure, once none is left that is worth another attempt. */
export async function replyFrom(candidates: Candidate[], prompt: Prompt, listener: ReplyListener, limits: Limits) {
  const { signal } = listener;
  const began = performance.now();
  const givenUp = new Map<Candidate, Refusal>();
  // A wait that was asked for at an earlier request may outlast this one's patience too.
  for (const each of candidates)
    if (each.last && each.notBefore - began > limits.patienceMs) givenUp.set(each, each.last.refusal);
  const unusable = new Map<Candidate, number>();
  const isFirstRequest = !prompt.messages.some(({ role }) => role === "assistant");

  function isWorthRetrying(candidate: Candidate, failure: Failure): boolean {
    if (causeOf(failure) === "unusable") {
      unusable.set(candidate, (unusable.get(candidate) ?? 0) + 1);
      return (unusable.get(candidate) ?? 0) < limits.unusableReplies;
    }
    // A server that cannot be reached when a task begins is more likely a wrong address than an outage.
    const isBrief = listener.isAttended || (failure.kind === "network" && isFirstRequest);
    const patienceMs = isBrief ? Math.min(limits.attendedPatienceMs, limits.patienceMs) : limits.patienceMs;
    return failure.isTransient && candidate.notBefore - began <= patienceMs;
  }

  async function tryOnce(candidate: Candidate): Promise<Reply | undefined> {
    const client = await candidate.client();
    if (candidate.last) listener.onWait?.(candidate.last.wait);
    if (candidate.notBefore > performance.now()) await sleep(candidate.notBefore - performance.now(), signal);
    const askedAt = performance.now();
    try {
      const reply = await ask(client, candidate, prompt, listener, limits);
      candidate.succeeded();
      return reply;
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof Failure)) throw error;
      const refusal = refusalOf(error, client.endpoint);
      const isOut = error.isTransient || error.isUnpaid || causeOf(error) === "unusable";
      // Another model would only hide a wrong key or a wrong request.
      if (!isOut) throw refusal;
      candidate.failed(error, client.endpoint, performance.now() - askedAt, limits);
      if (!isWorthRetrying(candidate, error)) givenUp.set(candidate, refusal);
      return undefined;
    }
  }

  try {
    for (;;) {
      const candidate = choose(
        candidates.filter((each) => !givenUp.has(each)),
        limits,
      );
      if (!candidate) throw explained(candidates, givenUp);
      const reply = await tryOnce(candidate).catch((error) => {
        if (candidate === candidates[0] || error instanceof TooLong || !(error instanceof Refusal)) throw error;
        givenUp.set(candidate, error);
      });
      if (reply) return reply;
      if (givenUp.size < candidates.length) listener.onRetry();
    }
  } finally {
    listener.onWait?.(undefined);
  }
}

function explained(candidates: Candidate[], givenUp: Map<Candidate, Refusal>): Refusal {
  const [own, ...fallbacks] = candidates.map((candidate) => givenUp.get(candidate));
  const lines = fallbacks.map((refusal, index) => `Fallback ${candidates[index + 1]?.name}: ${messageOf(refusal)}`);
  return new Refusal([messageOf(own), ...lines].join("\n"), own?.code);
}
