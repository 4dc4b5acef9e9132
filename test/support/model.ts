/**
 * The one scripted model: a real HTTP server on loopback that speaks streamed Anthropic Messages, OpenAI Chat
 * Completions and OpenAI Responses, and answers 400 to a request that its vendor would refuse.
 *
 *   const model = scriptedModel();
 *   model.script(call("bash", { command: "ls" }), [fail(529), cut("Hal"), "Half done."]);
 *
 * The turn is chosen by the number of assistant messages in the request, so restarts and handoffs need no state.
 */
import { type Api, type ModelRequest, readRequest, Violation } from "./model-requests";
import { type Answer, EVENTS } from "./model-streams";

export type { ModelRequest, SeenMessage } from "./model-requests";

export const MODEL_KEY = "scripted-model-key-0123456789";

/** A model that the catalog has prices for: $1 for a million tokens in. */
export const PRICED_MODEL = "anthropic/claude-haiku-4-5";

type Failure = { status: number; headers?: Record<string, string>; message?: string; code?: string };

/** An array holds successive attempts at one turn; its last entry repeats. A function may be async. */
export type Turn = string | Answer | Failure | Turn[] | ((request: ModelRequest) => Turn | Promise<Turn>);

export const call = (name: string, args: unknown = {}): Answer => ({ calls: [{ name, args }] });
export const delegate = (prompt: string, scope: string[], more = {}) => call("delegate", { prompt, scope, ...more });
/** Several calls in one reply. */
export const together = (...replies: Answer[]): Answer => ({ calls: replies.flatMap(({ calls = [] }) => calls) });
/** A call whose arguments are this exact text. */
export const malformed = (name: string, raw = '{"path": "a'): Answer => ({ calls: [{ name, raw }] });
export const fail = (status: number, headers: Record<string, string> = { "retry-after-ms": "1" }, message?: string) =>
  ({ status, headers, message }) satisfies Failure;
/** Streams the text, then ends the response before the reply is complete. */
export const cut = (text = ""): Answer => ({ text, end: "cut" });
/** Streams the text, then says no more until the client gives up. */
export const hang = (text = ""): Answer => ({ text, hold: new Promise(() => {}) });
export const refusal = (text = ""): Answer => ({ text, end: "refusal" });

/** Streams `text`, waits for `release()`, then goes on with `rest`. `reached` settles once a client is waiting. */
export function held(text: string, rest: string | Answer = ""): Answer & { release(): void; reached: Promise<void> } {
  const released = Promise.withResolvers<void>();
  const reached = Promise.withResolvers<void>();
  const after = typeof rest === "string" ? { text: rest } : rest;
  return {
    ...after,
    text,
    later: after.text,
    hold: released.promise,
    onHold: reached.resolve,
    release: released.resolve,
    reached: reached.promise,
  };
}

export type ScriptedModel = ReturnType<typeof scriptedModel>;

/** `key` is the only key that it takes; null takes any, or none. Left out, any key will do but there must be one. */
export function scriptedModel({ key }: { key?: string | null } = {}) {
  const requests: ModelRequest[] = [];
  const violations: string[] = [];
  const keyed = new Map<string, Turn[]>();
  const attempts = new WeakMap<Turn[], number>();
  let unkeyed: Turn[] = [];

  function turnFor(request: ModelRequest): Turn {
    const turns = [...keyed].findLast(([word]) => request.goal.includes(word))?.[1] ?? unkeyed;
    return turns[request.turn] ?? { status: 400, message: `the script has no turn ${request.turn} for this task` };
  }

  async function settle(turn: Turn, request: ModelRequest): Promise<Answer | Failure> {
    if (typeof turn === "string") return { text: turn };
    if (typeof turn === "function") return settle(await turn(request), request);
    if (!Array.isArray(turn)) return turn;
    const attempt = attempts.get(turn) ?? 0;
    attempts.set(turn, attempt + 1);
    return settle(turn[Math.min(attempt, turn.length - 1)] ?? "", request);
  }

  async function respond(http: Request): Promise<Response> {
    if (http.method === "OPTIONS") return new Response(null, { status: 204 });
    const { pathname } = new URL(http.url);
    if (http.method === "GET" && pathname === "/v1/models") {
      const isWrong = key && http.headers.get("authorization") !== `Bearer ${key}`;
      return isWrong ? failure("openai", { status: 401, message: "invalid API key" }) : Response.json({ data: [] });
    }
    const api = http.method === "POST" ? ROUTES[pathname] : undefined;
    if (!api) {
      violations.push(`no such endpoint: ${http.method} ${pathname}`);
      return failure("openai", { status: 404, message: "no such endpoint" });
    }
    try {
      const request = readRequest(api, http.headers, await http.text());
      if (key === undefined && !request.key) throw new Violation("the request has no key");
      if (key && request.key !== key) return failure(api, { status: 401, message: "invalid API key" });
      requests.push(request);
      const turn = await settle(turnFor(request), request);
      return "status" in turn ? failure(api, turn) : streamed(EVENTS[api](turn, request.turn));
    } catch (error) {
      // A throw in a test's own turn function is reported here too, since nothing else would see it.
      const message = `${api}: ${error instanceof Error ? error.message : error}`;
      violations.push(message);
      return failure(api, { status: 400, message });
    }
  }

  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(http) {
      const response = await respond(http);
      response.headers.set("access-control-allow-origin", "*");
      response.headers.set("access-control-allow-headers", "*, authorization");
      return response;
    },
  });
  const url = `http://127.0.0.1:${server.port}`;

  return {
    /** `ANTHROPIC_BASE_URL` is this; `OPENAI_BASE_URL` is this with `/v1`. */
    url,
    requests,
    violations,
    /** The environment that points baton at this server. */
    variables: (api: "anthropic" | "openai" = "anthropic"): Record<string, string> => ({
      BATON_MODEL: `${api}/scripted`,
      [`${api.toUpperCase()}_API_KEY`]: key ?? MODEL_KEY,
      [`${api.toUpperCase()}_BASE_URL`]: api === "openai" ? `${url}/v1` : url,
    }),
    /** Replaces the script for tasks that no `scriptFor` word matches. */
    script(...turns: Turn[]): void {
      unkeyed = turns;
    },
    /** The script for tasks whose first user message holds `word`. */
    scriptFor(word: string, ...turns: Turn[]): void {
      keyed.set(word, turns);
    },
    stop: (): void => void server.stop(true),
  };
}

export const ROUTES: Record<string, Api> = {
  "/v1/responses": "responses",
  "/v1/messages": "anthropic",
  "/v1/chat/completions": "openai",
};

const ERROR_TYPES: Record<number, string> = {
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

function failure(api: Api, { status, headers, message = `scripted failure ${status}`, code }: Failure): Response {
  const type = ERROR_TYPES[status] ?? (status < 500 ? "invalid_request_error" : "api_error");
  const body =
    api === "anthropic"
      ? { type: "error", error: { type, message } }
      : { error: { type, message, code: code ?? null } };
  return Response.json(body, { status, headers });
}

export function streamed(events: AsyncIterable<string>): Response {
  let gone = false;
  const body = new ReadableStream<string>({
    async start(controller) {
      for await (const event of events) {
        if (gone) return;
        controller.enqueue(event);
      }
      if (!gone) controller.close();
    },
    cancel() {
      gone = true;
    },
  });
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}
