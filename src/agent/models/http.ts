/**
 * The `fetch` that pi-ai is given for one attempt. pi-ai reports every error as text, so this keeps what is needed to
 * tell one from another: the status and headers, or the end of the stream.
 */
import * as z from "zod/mini";
import { Failure } from "./failure";
import type { Endpoint } from "./providers";
import type { Fetch, Transport } from "./transport";

const PROBE_MS = 2000;
/** Enough for an error event. */
const TAIL_BYTES = 64 * 1024;
const KEY_HEADERS = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];

export function keyHeaders({ key, api, host }: Endpoint): Record<string, string> {
  if (!key) return {};
  if (api === "gemini" || api === "vertex") return { "x-goog-api-key": key };
  if (api === "azure") return { "api-key": key };
  const bearer = { authorization: `Bearer ${key}` };
  if (api !== "anthropic") return bearer;
  // Gateways for this API differ on which of the two they read.
  return { "x-api-key": key, ...(host !== "api.anthropic.com" && bearer) };
}

/** The endpoint's URL, with `path` after its own and before its query. */
export function urlOf(base: string, path: string): string {
  const url = new URL(base);
  url.pathname = url.pathname.replace(/\/*$/, path);
  return url.href;
}

/** Every request to a provider goes through here. Throws a `Failure` if no answer comes. */
export async function send(endpoint: Endpoint, transport: Transport, url: string, init: RequestInit) {
  const headers = new Headers(init.headers);
  // The SDKs describe this device in x-stainless-*, which also fails some servers' CORS checks.
  for (const name of [...headers.keys()])
    if (name.startsWith("x-stainless-") || name === "user-agent" || KEY_HEADERS.includes(name)) {
      // With no key, Vertex's SDK sends a token that it got itself.
      if (endpoint.key || endpoint.api !== "vertex" || name !== "authorization") headers.delete(name);
    }
  for (const [name, value] of Object.entries(keyHeaders(endpoint))) headers.set(name, value);
  if (transport.userAgent) headers.set("user-agent", transport.userAgent);
  const address = new URL(url);
  for (const [name, value] of new URL(endpoint.url).searchParams) address.searchParams.set(name, value);
  // A redirect would send the task to a host that the user did not choose.
  return transport.fetch(address.href, { ...init, headers, redirect: "manual" }).catch((error) => {
    throw error instanceof Failure ? error : Failure.ofConnection(error);
  });
}

/** Asks a server about itself. Undefined if it does not answer in time and in that form. */
export function probe<T>(fetch: Fetch, schema: z.ZodMiniType<T>, url: string, body?: object): Promise<T | undefined> {
  const post = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  return fetch(url, { ...post, signal: AbortSignal.timeout(PROBE_MS) })
    .then(async (response) => z.parse(schema, await response.json()))
    .catch(() => undefined);
}

export class ObservedRequest {
  /** Set if the request got no stream, or one that broke. */
  failure: Failure | undefined;
  hasResponse = false;
  private readonly tail: Uint8Array[] = [];
  private tailBytes = 0;
  private bytes = 0;

  constructor(
    private readonly inner: Fetch,
    private readonly maxBytes: number,
  ) {}

  readonly fetch = async (input: string | URL | Request, init: RequestInit = {}): Promise<Response> => {
    const response = await this.inner(String(input), init).catch((error) => this.fail(error));
    this.hasResponse = true;
    const { ok, body, headers, status } = response;
    if (!ok || !body || /html|application\/json/.test(headers.get("content-type") ?? ""))
      return this.fail(await Failure.ofResponse(response).catch(Failure.ofConnection));
    const reader = body.getReader();
    const observed = new ReadableStream<Uint8Array>({
      pull: async (controller) => {
        const { done, value } = await reader.read().catch((error) => this.fail(error));
        if (done) return controller.close();
        this.keep(value);
        controller.enqueue(value);
      },
      cancel: (reason) => reader.cancel(reason),
    });
    return new Response(observed, { status, headers });
  };

  get hasContent(): boolean {
    return this.bytes > 0;
  }

  /** The data of the last server-sent events, the newest first. */
  lastEvents(): string[] {
    const decoder = new TextDecoder();
    const text = this.tail.map((chunk) => decoder.decode(chunk, { stream: true })).join("");
    return [...text.matchAll(/^(?:data: ?|(?=\{))(.*)$/gm)].map(([, data = ""]) => data).reverse();
  }

  private keep(chunk: Uint8Array): void {
    this.bytes += chunk.length;
    if (this.bytes > this.maxBytes) this.fail(new Failure("endless", `over ${this.maxBytes} bytes`));
    this.tail.push(chunk);
    this.tailBytes += chunk.length;
    while (this.tailBytes - (this.tail[0]?.length ?? 0) > TAIL_BYTES) this.tailBytes -= this.tail.shift()?.length ?? 0;
  }

  private fail(error: unknown): never {
    this.failure ??= error instanceof Failure ? error : Failure.ofConnection(error);
    throw this.failure;
  }
}
