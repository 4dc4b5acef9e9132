/** Ollama's own endpoints, in front of the scripted model. It starts with no model pulled. */
export function scriptedOllama(modelUrl: string) {
  /** Capabilities by model, the newest first. */
  const pulled = new Map<string, string[]>();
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
      if (pathname === "/api/show") return Response.json({ capabilities: pulled.get((await request.json()).model) });
      const { method } = request;
      const headers = { "content-type": "application/json", authorization: "Bearer none" };
      return fetch(new URL(pathname, modelUrl), { method, headers, body: (await request.text()) || undefined });
    },
  });
  return { url: server.url.href, pulled, stop: () => void server.stop(true) };
}
