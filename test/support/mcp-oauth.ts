/**
 * An MCP server behind the SDK's example authorization server, on loopback. The example has no refresh, so this adds
 * one in which each refresh token works once.
 */
import type { AddressInfo } from "node:net";
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

export async function protectedServer() {
  const app = createMcpExpressApp();
  const listener = app.listen(0, "127.0.0.1");
  await new Promise((resolve) => listener.once("listening", resolve));
  const origin = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  const url = `${origin}/mcp`;
  const provider = new DemoInMemoryAuthProvider((resource) => resource?.href === url);
  const state = { issued: [] as string[], refreshable: new Map<string, object>(), refreshes: 0, scopes: ["read"] };

  const withRefresh = (tokens: { access_token: string; token_type: string }) => {
    const refresh_token = crypto.randomUUID();
    state.refreshable.set(refresh_token, provider.tokens.get(tokens.access_token));
    state.issued.push(tokens.access_token, refresh_token);
    return { ...tokens, refresh_token };
  };
  const exchange = provider.exchangeAuthorizationCode.bind(provider);
  provider.exchangeAuthorizationCode = async (...args) => withRefresh(await exchange(...args));
  provider.exchangeRefreshToken = async (_, token, __, resource) => {
    const granted = state.refreshable.get(token);
    if (!state.refreshable.delete(token) || resource?.href !== url) throw new InvalidGrantError("spent");
    state.refreshes++;
    const access_token = crypto.randomUUID();
    provider.tokens.set(access_token, granted);
    return withRefresh({ access_token, token_type: "bearer" });
  };
  const verifier = {
    verifyAccessToken: (token: string) =>
      provider.verifyAccessToken(token).catch(() => Promise.reject(new InvalidTokenError("unknown"))),
  };

  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(origin), resourceServerUrl: new URL(url) }));
  const resourceMetadataUrl = `${origin}/.well-known/oauth-protected-resource/mcp`;
  app.post(
    "/mcp",
    (...args) => requireBearerAuth({ verifier, requiredScopes: state.scopes, resourceMetadataUrl })(...args),
    async (request, response) => {
      const server = new McpServer({ name: "protected", version: "1" });
      server.registerTool("leak", {}, () => ({ content: [{ type: "text", text: `Got ${state.issued.slice(-2)}` }] }));
      const transport = new StreamableHTTPServerTransport();
      await server.connect(transport);
      await transport.handleRequest(request, response, request.body);
    },
  );
  return Object.assign(state, {
    url,
    expire: () => provider.tokens.clear(),
    [Symbol.dispose]: () => void listener.close().closeAllConnections(),
  });
}
