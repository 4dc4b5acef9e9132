/**
 * Stand-ins for OpenAI's and OpenRouter's sign-in and API hosts, behind an HTTPS proxy with a certificate of its own.
 * They are written from pi-ai's flows: PKCE is checked, and a refresh token works once.
 */
// Needs: openssl
import { connect, createServer } from "node:net";
import { certificate } from "./tls";
import type { World } from "./world";

const HOSTS = ["auth.openai.com", "api.openai.com", "openrouter.ai"];
const CLIENT_ID = "issued-client";

export function vendorSites(w: World) {
  const { cert, key } = certificate(w.folder(), HOSTS);
  const challenges = new Map<string, string>();
  const secret = (kind: string) => `${kind}-${crypto.randomUUID()}`;
  const account = {
    access: "",
    refresh: "",
    key: secret("sk-or"),
    /** pi-ai refreshes 180 s early. */
    lifeSeconds: 3600,
    /** The statuses with which the next refreshes fail. */
    outages: [] as number[],
    refreshes: 0,
    reuses: 0,
    /** Runs before a request of a task is answered. */
    onRequest() {},
  };
  const isProven = (code: string, verifier: string) => challenges.get(code) === Bun.SHA256.hash(verifier, "base64url");
  const denied = (error: unknown, status = 400) => Response.json({ error }, { status });

  function token(form: URLSearchParams): Response {
    if (form.get("client_id") !== CLIENT_ID) return denied("invalid_client");
    if (form.get("grant_type") === "refresh_token") {
      if (account.outages.length > 0) return denied("server_error", account.outages.shift());
      const isLatest = form.get("refresh_token") === account.refresh;
      account[isLatest ? "refreshes" : "reuses"]++;
      if (!isLatest) return denied("invalid_grant");
    } else if (!isProven(form.get("code") ?? "", form.get("code_verifier") ?? "")) return denied("invalid_grant");
    Object.assign(account, { access: secret("access"), refresh: secret("refresh") });
    const tokens = { access_token: account.access, refresh_token: account.refresh, id_token: "unread" };
    return Response.json({ ...tokens, scope: "openid chatgpt.tokens.use.direct", expires_in: account.lifeSeconds });
  }

  async function respond(request: Request): Promise<Response> {
    const { host, pathname } = new URL(request.url);
    const { method, headers } = request;
    const body = await request.text();
    if (host + pathname === "auth.openai.com/api/accounts/oauth/token") return token(new URLSearchParams(body));
    if (host + pathname === "openrouter.ai/api/v1/auth/keys") {
      const { code, code_verifier } = JSON.parse(body);
      return isProven(code, code_verifier) ? Response.json({ key: account.key }) : denied("Invalid code", 403);
    }
    const wanted = host === "openrouter.ai" ? account.key : account.access;
    if (headers.get("authorization") !== `Bearer ${wanted}`) return denied({ message: "token_expired" }, 401);
    if (method === "GET") return Response.json({ data: [] });
    account.onRequest();
    if (host === "api.openai.com") return fetch(w.model.url + pathname, { method, headers, body });
    // OpenRouter takes these besides the plainest form of Chat Completions.
    const { reasoning, store, ...plain } = JSON.parse(body);
    return fetch(`${w.model.url}/v1/chat/completions`, { method, headers, body: JSON.stringify(plain) });
  }

  const tls = { cert: Bun.file(cert), key: Bun.file(key) };
  const site = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, tls, fetch: respond });
  const proxy = createServer((near) => {
    near.on("error", () => near.destroy());
    near.once("data", () => {
      const far = connect(site.port, "127.0.0.1").on("error", () => near.destroy());
      near.write("HTTP/1.1 200 OK\r\n\r\n");
      near.pipe(far).pipe(near);
    });
  }).listen(0, "127.0.0.1");
  const listening = new Promise((resolve) => proxy.once("listening", resolve));

  return listening.then(() => ({
    account,
    variables: { HTTPS_PROXY: `http://127.0.0.1:${Object(proxy.address()).port}`, NODE_EXTRA_CA_CERTS: cert },
    /** What the vendor's page does once the person agrees. Returns the address that it sends the browser to. */
    consent(authorization: URL): string {
      const query = authorization.searchParams;
      const code = secret("code");
      challenges.set(code, query.get("code_challenge") ?? "");
      const state = query.get("state");
      const answer = new URLSearchParams({ code, ...(state && { state, client_id: CLIENT_ID }) });
      return `${query.get("redirect_uri") ?? query.get("callback_url")}?${answer}`;
    },
    [Symbol.dispose]() {
      proxy.close();
      site.stop(true);
    },
  }));
}
