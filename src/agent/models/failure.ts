/** Why one attempt at a reply failed, and whether another could succeed. */
import { getOverflowPatterns } from "@earendil-works/pi-ai/utils/overflow";
import * as z from "zod/mini";
import { messageOf } from "../../../sync/refusal";

export type FailureKind =
  | "status" // the server reported an error, before or during the stream
  | "network"
  | "certificate"
  | "silence"
  | "broken" // the stream ended early
  | "unreadable" // the stream is not in the API's format
  | "unusable" // a whole reply that is no answer
  | "cut" // the server dropped part of the prompt, or the reply reached the end of the window
  | "endless"
  | "setup"; // the SDK lacks a setting or a credential, and sent nothing

const Label = z.nullish(z.union([z.string(), z.number()]));
const Problem = z.object({
  message: z.nullish(z.string()),
  type: Label,
  code: Label,
  /** OpenRouter's: what the provider behind it said. */
  metadata: z.nullish(z.object({ raw: z.optional(z.unknown()) })),
});
type Problem = z.infer<typeof Problem>;
const ErrorBody = z.union([
  z.object({ error: z.union([z.string(), Problem]) }),
  z.pipe(
    z.object({ response: z.object({ error: Problem }) }),
    z.transform(({ response }) => response),
  ),
  z.pipe(
    z.extend(Problem, { message: z.string() }),
    z.transform((error) => ({ error })),
  ),
]);
const Coded = z.object({ code: z.string() });

/** The status that an error in mid-stream would have had before the stream began. */
const STATUSES = new Map([
  ["invalid_request_error", 400],
  ["invalid_prompt", 400],
  ["context_length_exceeded", 400],
  ["authentication_error", 401],
  ["billing_error", 402],
  ["permission_error", 403],
  ["not_found_error", 404],
  ["request_too_large", 413],
  ["rate_limit_error", 429],
  ["rate_limit_exceeded", 429],
]);

/** Each server has its own words for a prompt that does not fit. */
const TOO_LONG = [
  ...getOverflowPatterns(),
  /context[ _-](length|window|size|limit)|context (is )?too (long|large)/i,
  /(prompt|input|request|conversation)s? (is |was |are )?too (long|large)/i,
  /(input|prompt) token(s| count).* exceeds? |maximum model length|too many input tokens/i,
];
/** Where those words name the limit. */
const WINDOW =
  /(?:> |(?:length|size|window|limit)(?: is| of|:(?! \d+ \+))? (?:only )?\(?|allowed \(?|n_ctx\W+)(\d{1,3}(?:,\d{3})+|\d{4,8})\b/i;
/** Groq, Ollama and llama.cpp report a call that they could not parse as an error of the request. */
const BAD_CALL = /tool_use_failed|output_parse_failed|(error parsing|failed to parse) (the )?tool call/i;

/** Several vendors answer an empty account with 429. */
const UNPAID =
  /insufficient[_ ](quota|balance|credits)|credit balance|all available credits|usage_limit_exceeded|余额不足/i;

const DURATION = /(\d+(?:\.\d+)?) ?(ms|milliseconds?|h|hours?|m|min|minutes?|s|secs?|seconds?)(?![a-z])/gi;
/** As in `"retryDelay": "29s"` and "try again in 1m2.5s". */
const TOLD_WAIT = new RegExp(`(?:retry|try again|wait)\\D{0,24}?((?:${DURATION.source} ?)+)`, "i");
const unitMs = (unit: string): number =>
  /^(ms|milli)/i.test(unit) ? 1 : /^h/i.test(unit) ? 3_600_000 : /^m/i.test(unit) ? 60_000 : 1000;

function problemIn(text: string): string | Problem | undefined {
  try {
    // Gemini wraps its error in a list.
    return ErrorBody.parse([JSON.parse(text)].flat()[0]).error;
  } catch {
    return undefined;
  }
}

function describe(problem: string | Problem): string {
  if (typeof problem === "string") return problem;
  const { message, code, type, metadata } = problem;
  const raw = typeof metadata?.raw === "string" ? metadata.raw : JSON.stringify(metadata?.raw);
  const cause = raw && describe(problemIn(raw) ?? raw);
  return [[message, cause].filter(Boolean).join(": "), typeof code === "string" ? code : type]
    .filter(Boolean)
    .join(", ");
}

/** The status that an error names in its own body. */
function statusIn(problem: string | Problem | undefined): number | undefined {
  if (typeof problem !== "object") return undefined;
  const { code, type } = problem;
  return typeof code === "number" && code >= 400 ? code : (STATUSES.get(String(code)) ?? STATUSES.get(String(type)));
}

interface Details {
  status?: number;
  headers?: Headers;
  /** The whole of what the server sent. */
  body?: string;
  /** The server's limit in tokens, where the failure itself shows it. */
  window?: number;
  /** What to tell the model, so that its next attempt goes better. */
  hint?: string;
}

export class Failure extends Error {
  constructor(
    readonly kind: FailureKind,
    detail: string,
    readonly details: Details = {},
  ) {
    super(detail);
  }

  static async ofResponse(response: Response): Promise<Failure> {
    const { ok, headers, statusText } = response;
    const body = await response.text();
    const problem = problemIn(body);
    // A gateway may send its headers before it has heard from the provider.
    const status = (ok && statusIn(problem)) || response.status;
    return Failure.reported(describe(problem ?? (body || statusText)), { status, headers, body });
  }

  /** Undefined if this event of a stream is no error. */
  static ofEvent(data: string): Failure | undefined {
    const problem = problemIn(data);
    if (problem === undefined) return undefined;
    return Failure.reported(describe(problem), { status: statusIn(problem) ?? 500, body: data });
  }

  /** For what `fetch` threw. */
  static ofConnection(error: unknown): Failure {
    const isTls = /CERT|SSL|TLS|UNABLE_TO_(VERIFY|GET)/.test(Coded.safeParse(error).data?.code ?? "");
    return new Failure(isTls ? "certificate" : "network", messageOf(error));
  }

  private static reported(detail: string, details: Details): Failure {
    if (!BAD_CALL.test(detail)) return new Failure("status", detail, details);
    return new Failure("unusable", detail, { hint: `your last tool call was invalid: ${detail.slice(0, 500)}` });
  }

  get status(): number {
    return this.details.status ?? 0;
  }

  /** A quota that no short wait restores. */
  get isUnpaid(): boolean {
    return this.status === 402 || UNPAID.test(this.message);
  }

  /** Ollama's, when a model and its window do not fit. */
  get lacksMemory(): boolean {
    return /requires more system memory/.test(this.message);
  }

  /** Gemini and xAI answer a bad key with 400. */
  get rejectsKey(): boolean {
    return this.status === 401 || /API key not valid|(valid|incorrect) API key/i.test(this.message);
  }

  get lacksModel(): boolean {
    const says =
      /model_not_found|invalid[ _]model|not a valid model|model.{0,100}(does not exist|not found|is invalid)/i;
    return this.status === 404 || (this.status === 400 && says.test(this.message));
  }

  /** A rate limit also speaks of too many tokens. */
  get isTooLong(): boolean {
    if (this.kind !== "status") return this.kind === "cut";
    if (this.status === 429 || this.isUnpaid) return false;
    return this.status === 413 || TOO_LONG.some((words) => words.test(this.message));
  }

  get window(): number | undefined {
    if (this.kind === "cut" || this.status === 413) return this.details.window;
    return Number(this.message.match(WINDOW)?.[1]?.replaceAll(",", "")) || undefined;
  }

  /** The provider will not take this request, however often it is sent, though it may take others. */
  get isRejection(): boolean {
    const isOtherCause = this.rejectsKey || this.isUnpaid || this.lacksModel || this.isTooLong;
    return (this.status === 400 || this.status === 422) && !isOtherCause;
  }

  /** An outage or a rate limit, which time cures. */
  get isTransient(): boolean {
    if (this.kind !== "status") return this.kind === "network" || this.kind === "silence" || this.kind === "broken";
    if (this.isTooLong || this.isUnpaid || this.lacksMemory) return false;
    const told = this.details.headers?.get("x-should-retry");
    if (told === "true" || told === "false") return told === "true";
    return this.status >= 500 || [408, 409, 429].includes(this.status);
  }

  /** The wait that the provider asked for, in a header or in words. */
  get waitMs(): number | undefined {
    const { headers, body = "" } = this.details;
    const after = headers?.get("retry-after") ?? "";
    const inWords = [...(body.match(TOLD_WAIT)?.[1] ?? "").matchAll(DURATION)];
    const waits = [
      Number.parseFloat(headers?.get("retry-after-ms") ?? ""),
      Number.isNaN(Number(after)) ? Date.parse(after) - Date.now() : Number(after) * 1000,
      inWords.reduce((total, [, amount, unit = ""]) => total + Number(amount) * unitMs(unit), 0),
    ];
    return waits.find((ms) => ms > 0);
  }
}
