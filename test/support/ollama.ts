const DEFAULT_WINDOW = 4096;
const TRAINED_WINDOW = 8192;

/**
 * Ollama's own API in front of the scripted model, as far as `bun run real` shows it to behave. It starts with no model
 * pulled, counts four characters to a token, and refuses a prompt that is over the window.
 */
export function scriptedOllama(modelUrl: string) {
  /** Capabilities by model, the newest first. */
  const pulled = new Map<string, string[]>();
  /** The window that each chat request asked for. */
  const windows: number[] = [];

  async function chat({ model: name, messages, tools, options, truncate }): Promise<Response> {
    const count = Math.ceil(JSON.stringify([messages, tools]).length / 4);
    windows.push(options?.num_ctx ?? DEFAULT_WINDOW);
    if (truncate === false && count > Number(windows.at(-1)))
      return Response.json({ error: "the input length exceeds the context length" }, { status: 400 });
    const asChat = ({ role, content, tool_call_id, tool_calls }) => ({
      ...{ role, content, tool_call_id },
      tool_calls: tool_calls?.map(({ id, function: { name, arguments: input } }) => ({
        ...{ id, type: "function" },
        function: { name, arguments: JSON.stringify(input) },
      })),
    });
    const response = await fetch(`${modelUrl}/v1/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json", authorization: "Bearer none" },
      body: JSON.stringify({ model: name, stream: true, messages: messages.map(asChat), tools }),
    });
    if (!response.ok) return response;
    const events = [...(await response.text()).matchAll(/^data: (\{.*)/gm)];
    const deltas = events.map(([, data]) => JSON.parse(data).choices[0]?.delta ?? {});
    const calls = Map.groupBy(
      deltas.flatMap((delta) => delta.tool_calls ?? []),
      ({ index }) => index,
    );
    const tool_calls = [...calls.values()].map((parts) => ({
      id: parts[0].id,
      function: {
        name: parts[0].function.name,
        arguments: JSON.parse(parts.map((part) => part.function.arguments).join("")),
      },
    }));
    const lines = [
      ...deltas.map(({ content = "", reasoning_content: thinking }) => ({
        message: { content, thinking },
        done: false,
      })),
      {
        message: { content: "", tool_calls },
        done: true,
        done_reason: "stop",
        prompt_eval_count: count,
        eval_count: 5,
      },
    ];
    return new Response(lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  }

  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { pathname } = new URL(request.url);
      const listed = (name: string) => ({
        name,
        remote_host: name.endsWith("cloud") ? "https://cloud.test" : undefined,
      });
      if (pathname === "/api/tags") return Response.json({ models: [...pulled.keys()].map(listed) });
      if (pathname === "/api/ps") return Response.json({ models: [] });
      if (pathname === "/v1/models") return Response.json({ data: [...pulled.keys()].map((id) => ({ id })) });
      if (pathname === "/api/chat") return chat(await request.json());
      const capabilities = pathname === "/api/show" && pulled.get((await request.json()).model);
      if (!capabilities) return Response.json({ error: "model not found" }, { status: 404 });
      return Response.json({ capabilities, model_info: { "llama.context_length": TRAINED_WINDOW } });
    },
  });
  return { url: server.url.href, pulled, windows, stop: () => void server.stop(true) };
}
