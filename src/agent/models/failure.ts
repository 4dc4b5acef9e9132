/** Why one attempt failed, whether the vendors' rules say to try again, and what the user should do otherwise. */
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import { TooLong } from "../ports";
import type { Endpoint } from "./providers";

const MAX_DETAIL_CHARS = 500;

const Label = z.nullish(z.union([z.string(), z.number()]));
export const Problem = z.object({ message: z.nullish(z.string()), type: Label, code: Label });
type Problem = z.infer<typeof Problem>;
const Wrapped = z.object({ error: z.union([z.string(), Problem]) });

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
  /context[ _-](length|window|size|limit)|context (is )?too (long|large)/i,
  /(prompt|input|request|conversation)s? (is |was |are )?too (long|large)/i,
  /(input|prompt) token(s| count).* exceeds? |exceeded model token limit|maximum (prompt|model) length/i,
  /reduce the length of the (messages|prompt)|range of input length|too many (input )?tokens/i,
];
/** Where those words name the limit. */
const WINDOW =
  /(?:> |(?:length|size|window|limit)(?: is| of|:(?! \d+ \+))? (?:only )?\(?|allowed \(?|n_ctx\W+)(\d{1,3}(?:,\d{3})+|\d{4,8})\b/i;

export class Failure extends Error {
  /** With no `status`, the provider gave no whole answer. */
  constructor(
    detail: string,
    readonly status?: number,
    private readonly headers = new Headers(),
  ) {
    super(detail);
  }

  static async of(response: Response): Promise<Failure> {
    const text = await response.text();
    return new Failure(detailIn(text) ?? (text || response.statusText), response.status, response.headers);
  }

  static inStream(error: string | Problem): Failure {
    if (typeof error === "string") return new Failure(error, 500);
    const named = STATUSES.get(String(error.code)) ?? STATUSES.get(String(error.type));
    return new Failure(
      describe(error),
      typeof error.code === "number" && error.code >= 400 ? error.code : (named ?? 500),
    );
  }

  private get unpaid(): boolean {
    return this.status === 402 || /insufficient_quota|credit balance/.test(this.message);
  }

  /** Gemini answers a bad key with 400. */
  get rejectsKey(): boolean {
    return this.status === 401 || /API key not valid|valid API key/i.test(this.message);
  }

  /** A rate limit also speaks of too many tokens. */
  private get tooLong(): boolean {
    if (this.status === undefined || this.status === 429 || this.unpaid) return false;
    return this.status === 413 || TOO_LONG.some((words) => words.test(this.message));
  }

  /** The provider will not take this request, however often it is sent, though it may take others. */
  private get isRejection(): boolean {
    return (this.status === 400 || this.status === 422) && !this.rejectsKey && !this.unpaid;
  }

  get passing(): boolean {
    if (this.tooLong) return false;
    const told = this.headers.get("x-should-retry");
    if (told === "true" || told === "false") return told === "true";
    return !this.unpaid && (this.status === undefined || this.status >= 500 || [408, 409, 429].includes(this.status));
  }

  /** Signed reasoning can be bound to an account or a prompt, and both may change with a handoff. */
  get blamesNotes(): boolean {
    return this.status === 400 && !this.tooLong && /signature|thinking|reasoning|encrypted/i.test(this.message);
  }

  /** A model that takes no images, or one image that is broken, would otherwise refuse every later request. */
  get blamesImages(): boolean {
    const isRefusal = [400, 404, 415, 422, 500].includes(this.status ?? 0) && !this.tooLong;
    return isRefusal && /image|\bvision|multimodal/i.test(this.message);
  }

  /** The wait that the provider asked for, if any. */
  get waitMs(): number | undefined {
    const after = this.headers.get("retry-after") ?? "";
    const waits = [
      Number.parseFloat(this.headers.get("retry-after-ms") ?? ""),
      Number.isNaN(Number(after)) ? Date.parse(after) - Date.now() : Number(after) * 1000,
    ];
    return waits.find((ms) => ms > 0);
  }

  refusal(endpoint: Endpoint): Refusal {
    const [cause, fix] = this.advice(endpoint);
    const masked = endpoint.key ? this.message.replaceAll(endpoint.key, "[key]") : this.message;
    const detail = [this.status, masked.replace(/\s+/g, " ").trim().slice(0, MAX_DETAIL_CHARS)].filter(Boolean);
    const message = `${cause} (${detail.join(": ")}). ${fix}.`;
    const window = Number(this.message.match(WINDOW)?.[1]?.replaceAll(",", "")) || undefined;
    return this.tooLong
      ? new TooLong(message, this.status === 413 ? undefined : window)
      : new Refusal(message, this.isRejection ? "rejected" : "model");
  }

  private advice({ name, url, api, keySource }: Endpoint): [cause: string, fix: string] {
    const { status, waitMs } = this;
    const { host, pathname } = new URL(url);
    const later = waitMs ? `in ${Math.ceil(waitMs / 1000)} s` : "later";
    if (status === undefined) {
      return [`No whole reply came from ${name} at ${host}`, "Check the network and that the server runs, then resume"];
    }
    if (this.unpaid) return [`The account at ${host} is out of credit`, "Add credit, then resume"];
    if (this.rejectsKey) {
      return [`${host} did not accept the API key`, `Correct ${keySource}, then resume`];
    }
    if (status === 403) return [`The key may not use ${name}`, `Check the account behind ${keySource}, then resume`];
    if (status === 404) {
      const hint = api !== "anthropic" && pathname === "/" ? ", which for most servers ends in /v1" : "";
      return [
        `${host} does not know ${name}`,
        `Check the model's name and the base URL${hint}, or choose another with /model`,
      ];
    }
    if (status === 429) return [`${host} is limiting the rate of requests`, `Resume ${later}`];
    if (this.tooLong) {
      return [
        `The task has grown too long for ${name}`,
        "Choose a model with a larger context with /model, then resume",
      ];
    }
    if (status >= 500) return [`${host} is failing or overloaded`, `Resume ${later}`];
    if (status < 400) return [`${host} did not answer as a model server`, "Check the base URL"];
    return [`${host} refused the request`, `Check that ${name} takes tools, or choose another with /model`];
  }
}

const describe = ({ message, code, type }: Problem): string =>
  [message, typeof code === "string" ? code : type].filter(Boolean).join(", ");

function detailIn(text: string): string | undefined {
  try {
    // Gemini wraps its error in a list.
    const { error } = Wrapped.parse([JSON.parse(text)].flat()[0]);
    return typeof error === "string" ? error : describe(error);
  } catch {
    return undefined;
  }
}

/** Every vendor reports an error in mid-stream as an event with an `error` field. */
export function throwIfError(data: unknown): void {
  if (typeof data === "object" && data && "error" in data && data.error) {
    throw Failure.inStream(Wrapped.parse(data).error);
  }
}
