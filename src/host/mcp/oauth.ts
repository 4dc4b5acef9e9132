/** OAuth for a remote server: the sign-in, with discovery, registration and PKCE by the SDK, and the refresh. */
import {
  type AuthProvider,
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientInformationMixed,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import { messageOf, Refusal } from "../../../sync/refusal";
import { commandLine } from "../../task/plain";
import { zoneOf } from "../../task/policy/addresses";
import type { ToolContext } from "../home/tool-context";
import type { RemoteEndpoint } from "./settings";
import { changingSignIns, SignIn, savedSignIn, saveSignIn, secretsOfSignIn } from "./sign-ins";

const REQUEST_MS = 30_000;
/** The share of a token's life after which it is refreshed. */
const REFRESH_AT = 0.9;
const ENDED = ["invalid_grant", "invalid_client", "unauthorized_client"];

const fetchFn: FetchLike = (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) });

export function needsSignIn(name: string, why: string, scope?: string): Refusal {
  const command = commandLine(["baton", "mcp", "login", name, ...(scope ? ["--scope", scope] : [])]);
  return new Refusal(`${why}. Sign in with: ${command}`, "pause");
}

const tokensOf = ({ access_token, refresh_token, expires_in }: OAuthTokens) => ({
  access: access_token,
  refresh: refresh_token,
  expires: expires_in ? Date.now() + expires_in * 1000 * REFRESH_AT : undefined,
});

/** Gives each request the present token. It never starts a sign-in, which takes a person at a browser. */
export function tokenSource(name: string, url: string, context: Pick<ToolContext, "home" | "masker">): AuthProvider {
  const { home, masker } = context;
  let sent: string | undefined;

  const refresh = (stale: string | undefined) =>
    changingSignIns(home, async () => {
      const { signIn, inFile } = await savedSignIn(home, url);
      if (!signIn) throw needsSignIn(name, 'it needs a sign-in, or a token under "headers"');
      if (signIn.access !== stale) return signIn;
      const { issuer, metadata, client: clientInformation, refresh: refreshToken, resource } = signIn;
      if (!refreshToken) throw needsSignIn(name, "your sign-in has expired");
      const request = { metadata, clientInformation, refreshToken, resource, fetchFn };
      const tokens = await refreshAuthorization(issuer, request).catch((error) => {
        if (error instanceof OAuthError && ENDED.includes(error.code))
          throw needsSignIn(name, "your sign-in has ended");
        throw new Refusal(`its sign-in could not be renewed (${messageOf(error)})`);
      });
      const renewed = { ...signIn, ...tokensOf(tokens) };
      masker.learn(secretsOfSignIn(renewed));
      await saveSignIn(home, url, renewed, inFile);
      return renewed;
    });

  return {
    async token() {
      let { signIn } = await savedSignIn(home, url);
      if (signIn) masker.learn(secretsOfSignIn(signIn));
      if (signIn?.refresh && (signIn.expires ?? Infinity) <= Date.now()) signIn = await refresh(signIn.access);
      sent = signIn?.access;
      return sent;
    },
    onUnauthorized: async () => void (await refresh(sent)),
  };
}

export interface Browser {
  redirectUrl: string;
  /** Has the user sign in at `url`, and returns the query that comes back with this `state`. */
  visit(url: URL, state: string): Promise<URLSearchParams>;
}

/** `scope` is wanted besides what the server or the settings ask for. */
export async function signInTo(address: RemoteEndpoint, browser: Browser, scope?: string): Promise<SignIn> {
  const { clientId, clientSecret, scopes } = address.oauth;
  const { redirectUrl } = browser;
  const state = crypto.randomUUID();
  const held: {
    client?: OAuthClientInformationMixed;
    discovery?: OAuthDiscoveryState;
    verifier?: string;
    resource?: string;
    page?: URL;
    tokens?: OAuthTokens;
  } = { client: clientId ? { client_id: clientId, client_secret: clientSecret } : undefined };
  const keep =
    <K extends keyof typeof held>(key: K) =>
    (value: (typeof held)[K]) => {
      held[key] = value;
    };
  const provider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata: {
      client_name: "baton",
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: clientSecret ? undefined : "none",
    },
    state: () => state,
    clientInformation: () => held.client,
    saveClientInformation: keep("client"),
    discoveryState: () => held.discovery,
    saveDiscoveryState: keep("discovery"),
    codeVerifier: () => held.verifier ?? "",
    saveCodeVerifier: keep("verifier"),
    tokens: () => undefined,
    saveTokens: keep("tokens"),
    saveResourceUrl: keep("resource"),
    redirectToAuthorization: keep("page"),
  };

  const challenge = await challengeOf(address);
  const wanted = computeScopeUnion(scopes ?? challenge.scope, scope);
  const options = {
    serverUrl: address.url,
    resourceMetadataUrl: challenge.resourceMetadataUrl,
    scope: wanted,
    fetchFn,
  };
  await auth(provider, options).catch((error) => {
    const isUnregistered = held.discovery?.authorizationServerMetadata && !held.client;
    const advice = `If it takes only apps that it knows, register one, and set its "oauth": {"clientId", "callbackPort"}`;
    throw isUnregistered ? new Refusal(`${messageOf(error)}. ${advice}`) : error;
  });
  const { page } = held;
  if (page?.protocol !== "https:" && !(page?.protocol === "http:" && zoneOf(page.hostname) === "loopback"))
    throw new Refusal(`its sign-in page, ${page}, is not at an https:// address`);
  const answer = await browser.visit(page, state);
  const authorizationCode = answer.get("code");
  if (!authorizationCode) throw new Refusal(`it was refused (${answer.get("error")?.replace(/\W/g, "") ?? "no code"})`);
  await auth(provider, { ...options, authorizationCode, iss: answer.get("iss") ?? undefined });
  const { client, discovery, resource, tokens } = held;
  return SignIn.parse({
    ...(tokens && tokensOf(tokens)),
    scope: tokens?.scope ?? page.searchParams.get("scope") ?? undefined,
    resource,
    client,
    issuer: discovery?.authorizationServerUrl,
    metadata: discovery?.authorizationServerMetadata,
  });
}

/** What the server says of signing in when it turns a request away. Without that, discovery tries the usual places. */
async function challengeOf({ url, headers, transport }: RemoteEndpoint) {
  const accept = { ...headers, accept: "application/json, text/event-stream", "content-type": "application/json" };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 0, method: "tools/list" });
  const response = await fetchFn(url, { headers: accept, ...(transport === "http" && { method: "POST", body }) });
  await response.body?.cancel();
  return extractWWWAuthenticateParams(response);
}
