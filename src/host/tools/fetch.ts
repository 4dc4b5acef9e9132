/** Fetches one address. Even a name's look-up tells someone something, so nothing leaves before the network is allowed. */
import * as z from "zod/mini";
import { messageOf, Refusal } from "../../../sync/refusal";
import type { Result, Tool } from "../../agent/ports";
import type { Boundary, Need } from "../../task/boundary";
import { isInScope } from "../../task/delegation";
import { grantNameOf, targetOf, zoneOf } from "../../task/policy/addresses";
import { judge } from "../../task/policy/policy";
import type { TaskState } from "../../task/state";
import type { ToolContext } from "../home/tool-context";
import type { TaskPorts } from "../shell/shell";
import type { Reading } from "./fetch-response";

const MAX_FETCH_MS = 60_000;
const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];

const Arguments = z.object({
  url: z.string(),
  offset: z.optional(z.int().check(z.gte(0))),
  raw: z.optional(z.boolean()),
});

export interface Internet {
  /** A name's addresses, spelled as in a URL. */
  resolve(name: string): Promise<string[]>;
  timeoutMs: number;
}

const INTERNET: Internet = {
  resolve: async (name) => (await import("../sandbox/network/dial")).addressesOf(name),
  timeoutMs: MAX_FETCH_MS,
};

const isLocal = (host: string): boolean => zoneOf(host) !== "public";
const OWN_SERVER: Need = { boundaries: ["run"], cautions: [], command: false };

function needOf(url: URL, local: boolean): Need {
  const { host, port } = targetOf(url);
  const boundary: Boundary = `network:${local ? `${host}:${port}` : grantNameOf({ host, port })}`;
  return {
    boundaries: [boundary],
    cautions: local ? ["local"] : [],
    command: false,
    ...(local && { waivers: [boundary] }),
  };
}

const isGranted = (state: TaskState, url: URL): boolean =>
  judge(state.trust, needOf(url, false), Date.now()).is === "allowed";

function addressOf(text: string, base?: URL): URL {
  const url = URL.parse(text, base);
  if (url?.protocol !== "http:" && url?.protocol !== "https:")
    throw new Refusal(`${text} is not an http:// or https:// address.`);
  if (url.username || url.password) throw new Refusal("fetch sends no credentials. Take them out of the address.");
  url.hash = "";
  return url;
}

export function fetchTool(
  context: ToolContext,
  servers: Pick<TaskPorts, "own">,
  internet = INTERNET,
): Tool<z.infer<typeof Arguments>> {
  /** Names that look public but have led to a private address. */
  const localNames = new Set<string>();
  const isKnownLocal = ({ hostname }: URL) => isLocal(hostname) || localNames.has(hostname);

  async function proxyFor(url: URL): Promise<URL | undefined> {
    const { userProxyFor } = await import("../sandbox/network/dial");
    return userProxyFor(targetOf(url), url.protocol === "http:", context.variables);
  }

  /** Behind a proxy, this machine may be unable to look a name up, and where it leads is up to the proxy. */
  async function addressesOf(url: URL): Promise<string[]> {
    const { hostname } = url;
    if (/^\[|^[\d.]+$/.test(hostname) || (await proxyFor(url))) return [hostname];
    const addresses = await internet.resolve(hostname).catch((error) => {
      throw new Refusal(`Could not find ${hostname}: ${messageOf(error)}`);
    });
    if (addresses.some(isLocal)) localNames.add(hostname);
    return addresses;
  }

  async function follow(first: URL, approvedLocal: boolean, state: TaskState, reading: Reading): Promise<Result> {
    let url = first;
    for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
      const addresses = await addressesOf(url);
      if (isKnownLocal(url) && !(approvedLocal && url.origin === first.origin))
        throw new Refusal(
          `Not fetched: ${url} is a local or private address. Fetch it anew, to ask the user for that.`,
        );
      const response = await connect(url, addresses, await proxyFor(url), reading.signal);
      const location = REDIRECTS.includes(response.status) && response.headers.get("location");
      if (!location) return (await import("./fetch-response")).readResponse(url, response, reading);
      await response.body?.cancel();
      url = addressOf(location, url);
      const isSameSite = url.origin === first.origin || url.origin === `https://${first.hostname}`;
      if (!isSameSite && !isGranted(state, url))
        throw new Refusal(`Redirected to ${url}, which the approval does not cover. Fetch it anew, to ask for that.`);
    }
    throw new Refusal(`${first} redirects more than ${MAX_REDIRECTS} times.`);
  }

  return {
    name: "fetch",
    description: "GET a URL as text. HTML comes as Markdown, unless raw.",
    schema: Arguments,
    parallel: true,
    async plan(args, state, { run }) {
      const url = addressOf(args.url);
      if (context.masker.known(args.url) !== args.url) throw new Refusal("The address holds a secret. Take it out.");
      const { host, port } = targetOf(url);
      const own = zoneOf(host) === "loopback" ? await servers.own() : [];
      const server = own.find((one) => one.port === port) ?? own.find((one) => one.userPort === port);
      const first = new URL(url);
      if (server) first.port = String(server.userPort);
      const mayLookUp = isGranted(state, url) && isInScope(run, needOf(url, false).boundaries[0]);
      if (mayLookUp && !isKnownLocal(url)) await addressesOf(url);
      const local = isKnownLocal(url);
      return {
        need: server ? OWN_SERVER : needOf(url, local),
        action: { kind: "fetch", text: url.href, target: url.host },
        inputs: [],
        async execute({ signal }) {
          const deadline = AbortSignal.timeout(internet.timeoutMs);
          try {
            return await follow(first, local, state, {
              ...args,
              masker: context.masker,
              signal: AbortSignal.any([signal, deadline]),
            });
          } catch (error) {
            if (error instanceof Refusal) throw error;
            const why = deadline.aborted ? `it took over ${internet.timeoutMs / 1000} seconds` : messageOf(error);
            throw new Refusal(`Could not fetch ${url}: ${why}`);
          }
        },
      };
    },
  };
}

/** Connects to the very addresses that were checked, so the name cannot be pointed elsewhere in between. */
async function connect(url: URL, addresses: string[], proxy: URL | undefined, signal: AbortSignal): Promise<Response> {
  let failure: unknown = new Refusal(`${url.hostname} has no address.`);
  for (const address of addresses) {
    const pinned = new URL(url);
    pinned.hostname = address;
    try {
      return await fetch(pinned, {
        signal,
        proxy: proxy?.href ?? false,
        redirect: "manual",
        keepalive: false,
        headers: { host: url.host, "user-agent": "baton", accept: "text/markdown, text/*;q=0.9, */*;q=0.8" },
        ...(address !== url.hostname && { tls: { serverName: url.hostname } }),
      });
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}
