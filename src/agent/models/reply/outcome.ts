/** From the message with which pi-ai ends a stream, to baton's reply or the reason why there is none. */
import type { AssistantMessage, ToolCall as LibraryCall } from "@earendil-works/pi-ai";
import type { ToolCall } from "../../../task/records";
import type { Reply, ToolSpec } from "../../ports";
import { Failure } from "../failure";
import type { ObservedRequest } from "../http";
import { echoOf } from "../request/echo";
import { unquoted } from "./arguments";
import { splitThinking } from "./think-tags";

/** The vendors' finish reasons for a reply that their filters or the model declined. */
const DECLINED = /content_filter|^(refusal|sensitive|guardrail_intervened|safety|prohibited_content|blocklist|spii)$/i;
/** Those for a failure behind a gateway. */
const OUTAGE = /^(error|network_error|server_error|insufficient_system_resource)$/i;
/** Those for a reply that calls a tool. A server that cannot parse the call may drop it. */
const FOR_CALLS = /^(tool_calls|tool_use)$/;
/** Bedrock's errors in mid-stream have a name and no status. */
const BEDROCK_STATUSES: Record<string, number> = { ThrottlingException: 429, ValidationException: 400 };

/** What was seen of a stream besides pi-ai's last message. */
export interface Seen {
  request: ObservedRequest;
  /** Whether any event came. */
  hasBegun: boolean;
  /** The model declined in so many words, which pi-ai reads as text. */
  isDeclined: boolean;
  /** Each call's arguments as they were sent, by its place in the message. */
  rawArguments: Map<number, string>;
}

export const isDeclined = ({ rawStopReason = "", errorMessage = "" }: AssistantMessage, seen: Seen): boolean =>
  seen.isDeclined || DECLINED.test(rawStopReason) || /^\w+( AI)? prompt blocked/.test(errorMessage);

/** Undefined if the message is a whole reply. */
export function failureIn(message: AssistantMessage, seen: Seen): Failure | undefined {
  const { request, hasBegun } = seen;
  const { stopReason, rawStopReason: reason, errorMessage = "", diagnostics, content } = message;
  if (request.failure) return request.failure;
  if (reason === "model_context_window_exceeded") return new Failure("cut", reason);
  if (FOR_CALLS.test(reason ?? "") && stopReason !== "error" && !content.some(({ type }) => type === "toolCall"))
    return new Failure("unusable", "the reply ended for a tool call, and held none", {
      hint: "your last tool call did not arrive. Make it again.",
    });
  if (stopReason !== "error" && reason) return undefined;
  const [last = ""] = request.lastEvents();
  const reported = Failure.ofEvent(last);
  if (reported) return reported;
  // Some small servers give no finish reason.
  if (stopReason !== "error") return last === "[DONE]" ? undefined : unfinished(seen);
  if (isDeclined(message, seen)) return undefined;
  if (reason && OUTAGE.test(reason)) return new Failure("status", `the reply ended with ${reason}`, { status: 502 });
  if (reason) {
    const hint = /FUNCTION_CALL|TOOL/i.test(reason) ? "your last tool call was malformed. Make it again." : undefined;
    return new Failure("unusable", errorMessage || `the reply ended with ${reason}`, { hint });
  }
  const { status, errorCode } = diagnostics?.find(({ type }) => type === "bedrock_response_failure")?.details ?? {};
  if (errorCode || status) {
    const stated = typeof status === "number" && status >= 300 ? status : BEDROCK_STATUSES[String(errorCode)];
    return new Failure("status", errorMessage, { status: stated ?? 500, body: errorMessage });
  }
  if (/^Unhandled stop reason/.test(errorMessage)) return new Failure("unusable", errorMessage);
  if (/ended (before|without)/.test(errorMessage)) return unfinished(seen);
  if (request.hasResponse) return new Failure("unreadable", errorMessage);
  // An SDK that opens its own connections, for a token or for Bedrock, reports their errors only as text.
  if (/certificate/i.test(errorMessage)) return new Failure("certificate", errorMessage);
  const isNetwork = hasBegun || /\bE(CONN|NOTFOUND|AI_|TIMEDOUT|NET|HOST|PIPE)|socket|connect/.test(errorMessage);
  return new Failure(isNetwork ? "network" : "setup", errorMessage);
}

const unfinished = ({ request, hasBegun }: Seen): Failure =>
  hasBegun || !request.hasContent
    ? new Failure("broken", "the stream ended early")
    : new Failure("unreadable", "it holds no events of that API");

/** Some servers give no ids, or one id to every call. Malformed arguments are kept, for the model to be told of. */
function callsIn({ content, stopReason }: AssistantMessage, seen: Seen, tools: ToolSpec[]): ToolCall[] {
  const ids = new Set<string>();
  const argumentsOf = (call: LibraryCall, place: number) => {
    const isCutOff = stopReason === "length" && place === content.length - 1;
    // Arguments that were not streamed survive only in pi-ai's description of what is wrong with them.
    const raw = seen.rawArguments.get(place) ?? call.argumentsError?.replace(/^.*?Received arguments:\n/s, "");
    if (isCutOff || call.argumentsError) return raw ?? "";
    return JSON.stringify(unquoted(call.arguments, tools.find(({ name }) => name === call.name)?.parameters));
  };
  return content.flatMap((call, place) => {
    if (call.type !== "toolCall") return [];
    // For the Responses API, pi-ai joins the call's id and the item's.
    let [id] = (call.id ?? "").split("|");
    for (let n = ids.size; !id || ids.has(id); n++) id = `call_${n}`;
    ids.add(id);
    return { id, name: call.name ?? "", arguments: argumentsOf(call, place) };
  });
}

export function replyIn(message: AssistantMessage, seen: Seen, model: string, tools: ToolSpec[]): Reply {
  const { content, usage } = message;
  const tagged = splitThinking(content.map((block) => (block.type === "text" ? block.text : "")).join(""));
  const thoughts = content.flatMap((block) => (block.type === "thinking" && !block.redacted ? block.thinking : []));
  const reasoning = [...thoughts, tagged.reasoning].filter(Boolean).join("\n\n").trim() || undefined;
  const tokens = {
    input: usage.input + usage.cacheRead + usage.cacheWrite,
    output: usage.output,
    cached: usage.cacheRead || undefined,
    // OpenRouter's routers have a price of -1.
    cost: usage.cost.total > 0 ? usage.cost.total : undefined,
  };
  const said = { text: tagged.text, reasoning, model, tokens };
  if (isDeclined(message, seen)) return { ...said, calls: [], end: "refused" };
  const end = message.stopReason === "length" ? "length" : "finished";
  return { ...said, calls: callsIn(message, seen, tools), echo: echoOf(model, message), end };
}
