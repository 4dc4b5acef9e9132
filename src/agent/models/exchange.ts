/**
 * One reply, over as many attempts as it takes.
 *
 * The SDKs supply the request types and decode the streams, but their clients are not used: each takes about 20 ms to
 * import, reads headers from the process's own environment, and retries nothing once a stream has begun.
 */
import type { Bytes } from "../../../sync/ports";
import { messageOf, Refusal } from "../../../sync/refusal";
import type { ToolCall } from "../../task/records";
import type { Model, Prompt, Reply } from "../ports";
import type { Dialect, Draft } from "./dialect";
import { Failure, throwIfError } from "./failure";
import { History } from "./history";
import type { Endpoint } from "./providers";

export const LIMITS = {
  retries: 5,
  firstWaitMs: 500,
  longestBackoffMs: 8000,
  /** A provider that asks for a longer wait is not waited for: the user is told when to resume. */
  longestWaitMs: 120_000,
  /** A local model may work on a long prompt for minutes before its first token. */
  silenceMs: 300_000,
  /** With the events' framing, which is most of it. It ends a stream that would never end. */
  streamChars: 128 * 1024 * 1024,
  calls: 1000,
};

type Listener = Parameters<Model["reply"]>[1];

export async function exchange(
  endpoint: Endpoint,
  dialect: Dialect,
  prompt: Prompt,
  listener: Listener,
  limits = LIMITS,
): Promise<Reply> {
  let history = History.of(endpoint, dialect, prompt.messages);
  for (let retries = 0; ; retries++) {
    const body = history.body(prompt);
    try {
      const reply = await attempt(endpoint, dialect, body, listener, limits);
      // After a tool's result a model may have nothing to add, but a person is owed an answer.
      const silent = reply.end === "finished" && !reply.text.trim() && !reply.calls.length;
      if (silent && prompt.messages.at(-1)?.role === "user") throw new Failure("the reply was empty");
      return reply;
    } catch (error) {
      listener.signal.throwIfAborted();
      if (error instanceof Refusal) throw error;
      const failure = error instanceof Failure ? error : new Failure(messageOf(error));
      const plainer =
        (failure.blamesNotes && history.withoutNotes()) || (failure.blamesImages && history.withoutImages());
      if (plainer) {
        history = plainer;
        listener.onRetry();
        continue;
      }
      const backoffMs = Math.min(limits.firstWaitMs * 2 ** retries, limits.longestBackoffMs);
      const waitMs = failure.waitMs ?? backoffMs * (1 - Math.random() / 4);
      if (!failure.passing || retries >= limits.retries || waitMs > limits.longestWaitMs) {
        throw failure.refusal(endpoint);
      }
      listener.onRetry();
      await wait(waitMs, listener.signal);
    }
  }
}

async function attempt(
  endpoint: Endpoint,
  dialect: Dialect,
  body: Bytes,
  { signal, onText }: Listener,
  limits: typeof LIMITS,
): Promise<Reply> {
  signal.throwIfAborted();
  const controller = new AbortController();
  const abort = () => controller.abort(signal.reason);
  const watch = () =>
    setTimeout(() => controller.abort(new Failure(`it was silent for ${limits.silenceMs / 1000} s`)), limits.silenceMs);
  let watchdog = watch();
  signal.addEventListener("abort", abort);
  let text = "";
  const say = (more: string) => {
    text += more;
    if (more) onText(more);
  };
  const draft: Draft = { say, calls: [], notes: [] };
  try {
    const response = await post(endpoint, dialect, body, controller.signal);
    const read = dialect.reader(draft);
    let chars = 0;
    for await (const { data } of dialect.events(response, controller)) {
      clearTimeout(watchdog);
      watchdog = watch();
      chars += data.length;
      if (chars > limits.streamChars || draft.calls.length > limits.calls) throw endless(endpoint);
      // Some small servers give no finish reason.
      if (data === "[DONE]") draft.end ??= "finished";
      if (!data || data === "[DONE]") continue;
      const event: unknown = JSON.parse(data);
      throwIfError(event);
      read(event);
    }
    if (!draft.end) throw new Failure("the stream ended early");
  } catch (error) {
    // The first reason stands, so a stall or a stop is not reported as the broken read that it caused.
    controller.abort(error);
    throw controller.signal.reason;
  } finally {
    clearTimeout(watchdog);
    signal.removeEventListener("abort", abort);
  }
  const { end, notes, tokens } = draft;
  if (end === "refused") return { text, calls: [], end, ...(tokens && { tokens }) };
  const echo = notes.length > 0 && { echo: { model: endpoint.name, notes } };
  return { text, calls: tidy(draft.calls, end), end, ...echo, ...(tokens && { tokens }) };
}

const endless = ({ name }: Endpoint) =>
  new Refusal(`The reply from ${name} did not end, so it was dropped. Resume, or use another model.`, "model");

export const headersFor = ({ key }: Endpoint, dialect: Dialect) => ({
  ...dialect.headers,
  ...(key && { authorization: `Bearer ${key}` }),
});

export const JSON_BODY = { "content-type": "application/json" };

export function addressOf({ url }: Endpoint, path: string): string {
  const address = new URL(url);
  address.pathname = address.pathname.replace(/\/*$/, path);
  return address.href;
}

async function post(endpoint: Endpoint, dialect: Dialect, body: Bytes, signal: AbortSignal): Promise<Response> {
  const address = addressOf(endpoint, dialect.path);
  const headers = { ...JSON_BODY, ...headersFor(endpoint, dialect) };
  // A redirect would send the task to a host that the user did not choose.
  const response = await fetch(address, { method: "POST", headers, body, signal, redirect: "manual" });
  if (!response.ok || /html|application\/json/.test(response.headers.get("content-type") ?? "")) {
    throw await Failure.of(response);
  }
  return response;
}

/** Some servers give no ids, or one id to every call. Malformed arguments are kept, for the model to be told of. */
function tidy(calls: ToolCall[], end: Reply["end"]): ToolCall[] {
  const ids = new Set<string>();
  return calls.map((call, index) => {
    let { id } = call;
    for (let n = index; !id || ids.has(id); n++) id = `call_${n}`;
    ids.add(id);
    const cutOff = end === "length" && index === calls.length - 1;
    return { id, name: call.name, arguments: call.arguments || (cutOff ? "" : "{}") };
  });
}

function wait(ms: number, signal: AbortSignal): Promise<void> {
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
