/** An HTTP proxy that records what passes. It may add to a request, and passes every reply on as it comes, unchanged. */

/** Parsed JSON, in whichever API's form. */
export type Body = ReturnType<typeof JSON.parse>;

export interface Exchange {
  path: string;
  /** The JSON body as it arrived. */
  request: Body;
  status: number;
  /** The reply's body so far. */
  response: string;
}

export type Rewrite = (request: Body, earlier: Exchange[]) => object;

const GENERATES = /\/(chat|chat\/completions|messages|responses)$/;

/** Only requests for a model's reply are recorded and rewritten. */
export function recorder(port: number, upstream: string, rewrite: Rewrite = (request) => request) {
  const exchanges: Exchange[] = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port,
    idleTimeout: 0,
    async fetch(incoming) {
      const { pathname: path, search } = new URL(incoming.url);
      const headers = new Headers(incoming.headers);
      for (const name of ["host", "content-length"]) headers.delete(name);
      const options = { method: incoming.method, headers, signal: incoming.signal, timeout: false, keepalive: false };
      const forward = (body: string) => fetch(upstream + path + search, { ...options, body: body || undefined });
      if (!GENERATES.test(path)) return forward(await incoming.text());

      const request = await incoming.json();
      const body = JSON.stringify(rewrite(request, exchanges));
      const exchange = { path, request, status: 0, response: "" };
      exchanges.push(exchange);
      const response = await forward(body);
      exchange.status = response.status;
      const decoder = new TextDecoder();
      const copy = new TransformStream({
        transform(chunk, stream) {
          exchange.response += decoder.decode(chunk, { stream: true });
          stream.enqueue(chunk);
        },
      });
      return new Response(response.body?.pipeThrough(copy), response);
    },
  });
  return { url: `http://127.0.0.1:${port}`, exchanges, stop: () => server.stop(true) };
}

/** The texts of a request in Chat Completions' or Ollama's form, from one role or from all. */
export const textsOf = ({ request }: Exchange, role?: string): string[] =>
  request.messages
    .filter((message) => !role || message.role === role)
    .flatMap(({ content }) => (Array.isArray(content) ? content.map((part) => part.text) : content || []));

export const offersTools = (request): boolean => request.tools?.length > 0;

/** What a streamed reply in Chat Completions' or Ollama's form says, and the server's count of the prompt. */
export function replyOf({ response }: Exchange): { text: string; promptTokens: number | undefined } {
  const events = (response.match(/\{.*/g) ?? []).map((line) => JSON.parse(line));
  const last = events.at(-1);
  return {
    text: events.map((event) => (event.message ?? event.choices?.[0]?.delta)?.content ?? "").join(""),
    promptTokens: last?.prompt_eval_count ?? last?.usage?.prompt_tokens,
  };
}
