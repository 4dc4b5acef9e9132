/** Works out what a command line needs of the network: which hosts, which of the user's logins, and which grants. */
import { modelKeyNames } from "../../../agent/models";
import { type Boundary, type Caution, includes, namesOf, waives } from "../../../task/boundary";
import { endpointOf, grantNameOf, mayBeLocal, targetOf, zoneOf } from "../../../task/policy/addresses";
import { type Destination, type Effects, type NamedPath, UNKNOWN } from "../../../task/shell/effects";
import { effectsOf } from "../../../task/shell/script";
import { readConfig } from "../../home/config";
import type { ToolContext } from "../../home/tool-context";
import type { FetchedRemote, Login, ProxyAccess, TaskPorts } from "../../shell/shell";
import { userHomeOf } from "../command-files";
import { registryRoutes } from "./registries";
import { ghRoutes, gitRemotes, type Remotes } from "./remotes";
import { type Route, takeLogin } from "./route";

export interface NetworkRequest {
  effects: Effects;
  /** The model said that the command needs the network, without saying for what. */
  isAsked: boolean;
  /** The boundaries that the model named. */
  needs: Boundary[];
  granted: Boundary[];
  forbidsLogins: boolean;
  isUsersRepository: boolean;
}

export interface NetworkPlan {
  boundaries: Boundary[];
  cautions: Caution[];
  waivers: Partial<Record<Caution, Boundary[]>>;
  /** Remotes that are folders. */
  paths: NamedPath[];
  /** Whether it runs on the machine's own network. */
  network: boolean;
  proxy: ProxyAccess;
  fetches: FetchedRemote[];
  pushes: string[];
}

const nameOf = (url: URL): string => grantNameOf(targetOf(url));
const isLocal = (name: string): boolean => mayBeLocal(endpointOf(name) ?? { host: name });
const unique = <T>(items: T[]): T[] => [...new Set(items)];

/** Whether the current branch may be another by the time that the command pushes. */
const maySwitchBranch = ({ git, paths }: Effects): boolean =>
  paths.some(({ use }) => use === "script") ||
  ["checkout", "switch", "branch", "symbolic-ref"].some((name) => git.has(name));

/** Undefined if it may connect to anywhere. */
async function remotesOf(
  context: ToolContext,
  home: string,
  destination: Destination,
  request: NetworkRequest,
): Promise<Remotes | undefined> {
  const { is, addresses, folder } = destination;
  if (is === "any") return undefined;
  if (is === "git") return gitRemotes(context, home, destination, request.isUsersRepository);
  if (is === "gh")
    return { routes: await ghRoutes(context, home, destination, request.isUsersRepository), folders: [] };
  if (is === "address") {
    const urls = addresses.map((address) => URL.parse(address.includes("://") ? address : `http://${address}`));
    const known = urls.filter((url): url is URL => !!url && /^https?:$/.test(url.protocol));
    const routes = known.filter(({ hostname }) => zoneOf(hostname) !== "loopback").map((url) => ({ url }));
    return known.length > 0 && known.length === urls.length ? { routes, folders: [] } : undefined;
  }
  const keys = modelKeyNames(readConfig(context.home.config).providers);
  const variables = Object.fromEntries(Object.entries(context.variables).filter(([name]) => !keys.includes(name)));
  const placed = UNKNOWN.test(folder) ? { ...destination, folder: context.workspace } : destination;
  return { routes: registryRoutes(context, home, is, placed, variables), folders: [] };
}

/** A script that was given `login:HOST` gets what git, npm or pip would get there. */
function namedLoginRoutes(context: ToolContext, home: string, name: string): Route[] {
  const url = new URL(`https://${name}/`);
  const asNpm: Destination = {
    is: "npm",
    folder: "/",
    addresses: [url.href],
    words: [],
    flags: [],
    isCertain: true,
    publishes: false,
  };
  const { header } = takeLogin(url, home);
  const from = registryRoutes(context, home, "npm", asNpm, {})[0]?.login?.from ?? (header ? { header } : "git");
  return [url, new URL(`ssh://${name}/`)].map((one) => ({
    url,
    login: { url: one.href, from, writes: false, isAsked: true },
  }));
}

/** The public registries that an install command would ask for. */
export async function registryGrants(context: ToolContext, command: string): Promise<Boundary[]> {
  const home = userHomeOf(context);
  const effects = effectsOf(command, context.workspace, { HOME: home });
  const request = { effects, isAsked: false, needs: [], granted: [], forbidsLogins: true, isUsersRepository: false };
  const installs = effects.destinations.filter(
    ({ is, isCertain }) => isCertain && !["git", "gh", "address"].includes(is),
  );
  const found = await Promise.all(installs.map((one) => remotesOf(context, home, one, request)));
  const names = found.flatMap((remotes) => remotes?.routes.map(({ url }) => nameOf(url)) ?? []);
  return unique(names).flatMap((name) => (isLocal(name) ? [] : (`network:${name}` as const)));
}

export async function planNetwork(
  context: ToolContext,
  home: string,
  servers: TaskPorts,
  request: NetworkRequest,
): Promise<NetworkPlan> {
  const { effects, isAsked, needs, granted } = request;
  const pushes = namesOf("push", needs).map(
    (branch): Destination => ({
      is: "git",
      folder: context.workspace,
      addresses: [],
      words: ["push", "origin", branch],
      flags: [],
      isCertain: true,
      publishes: true,
    }),
  );
  const found = await Promise.all(
    [...effects.destinations, ...pushes].map(async (one) => ({
      ...one,
      remotes: await remotesOf(context, home, one, request),
    })),
  );
  const certain = found.filter(({ isCertain }) => isCertain || isAsked);
  const named = namesOf("login", needs).flatMap((name) => namedLoginRoutes(context, home, name));
  const routes = [...certain.flatMap(({ remotes }) => remotes?.routes ?? []), ...named];
  const wanted = unique([...routes.map(({ url }) => nameOf(url)), ...namesOf("network", needs)]);

  const runs = effects.effectKinds.has("run");
  const isOnline = isAsked || wanted.length + certain.length > 0 || needs.includes("network");
  const hasAll = granted.includes("network") && (runs || isOnline);
  const foreign = (isOnline || hasAll) && effects.ports.length > 0 ? await servers.foreign() : [];
  const own = hasAll || foreign.length > 0 ? await servers.own() : [];
  const ports = effects.ports.filter((port) => foreign.includes(port) && !own.some((server) => server.port === port));
  const typed = certain.flatMap(
    ({ is, remotes }) => (is === "address" && remotes?.routes.map(({ url }) => nameOf(url))) || [],
  );
  const local = unique([
    ...[...typed, ...namesOf("network", needs)].filter(isLocal),
    ...ports.map((port) => `localhost:${port}`),
  ]);
  const isAnywhere =
    needs.includes("network") ||
    certain.some(({ remotes }) => !remotes) ||
    (isAsked && wanted.length + local.length === 0);

  const isGranted = ({ url }: Route) => granted.some((one) => includes(one, `network:${nameOf(url)}`));
  const possible = found.flatMap((one) => (certain.includes(one) ? [] : [one.remotes?.routes ?? []]));
  // A build that may download can be allowed its registry while it runs, so it has the user's own logins from the start.
  const usable = possible
    .flat()
    .filter((route) => route.isUsers || isGranted(route) || wanted.includes(nameOf(route.url)));
  const { logins, asked } = loginsFor([...routes, ...usable], named, request);
  const publishing = certain.filter(({ publishes }) => publishes).map(({ remotes }) => remotes?.push);
  const branches = unique(publishing.flatMap((push) => push?.branches ?? []));
  const pushing = branches.map((branch): Boundary => `push:${branch}`);
  const isHeld = pushing.length > 0 && pushing.every((one) => granted.some((grant) => waives(grant, one)));
  // `git push origin v1` may well push a tag.
  const isOffered = publishing.every((push) => push?.isNamed) && !effects.git.has("tag");
  const isWaivable = publishing.length > 0 && publishing.every(Boolean) && (isHeld || isOffered);

  const held = runs || isOnline ? namesOf("network", granted) : [];
  const hosts = unique([...wanted, ...local, ...held]);
  const isWhole = isAnywhere || hasAll;
  // Its logins are added on the way through the proxy, and a server with another number outside is its own only inside.
  const staysInside =
    !isAnywhere && (logins.length > 0 || (!isOnline && own.some(({ port, userPort }) => port !== userPort)));
  const trusted = [...routes, ...possible.flat().filter(isGranted)].flatMap(({ url, isUsers }) =>
    isUsers ? `${targetOf(url).host}:${targetOf(url).port}` : [],
  );
  const isProxied = !isWhole || staysInside || logins.length > 0;
  const fetches = certain.flatMap(({ is, publishes, remotes }): FetchedRemote[] => {
    const { routes = [], folders = [] } = (is === "git" && !publishes && remotes) || {};
    const signsIn = (url: URL) => logins.some((login) => login.url === url.href);
    return [
      ...folders.map((address) => ({ address, signsIn: false })),
      ...routes.flatMap(({ address, url }) => (address ? { address, signsIn: signsIn(url) } : [])),
    ];
  });
  return {
    fetches,
    pushes: certain.flatMap(({ is, publishes, remotes }) => {
      if (is !== "git" || !publishes) return [];
      return ((remotes?.pushed?.isNamed || !maySwitchBranch(effects)) && remotes?.pushed?.branches) || "*";
    }),
    boundaries: [...(isWhole ? ["network" as const] : hosts.map((host): Boundary => `network:${host}`)), ...asked],
    cautions: [...(local.length > 0 ? ["local" as const] : []), ...(pushes.length > 0 ? ["publish" as const] : [])],
    waivers: {
      ...(local.length > 0 &&
        !(isAnywhere && effects.effectKinds.has("local")) && {
          local: local.map((host): Boundary => `network:${host}`),
        }),
      ...(isWaivable && { publish: pushing }),
    },
    paths: certain.flatMap(({ remotes, publishes }) =>
      (remotes?.folders ?? []).map((path): NamedPath => ({ path, use: publishes ? "edit" : "read" })),
    ),
    network: isWhole && !staysInside,
    proxy: {
      hosts: isProxied ? unique([...(isWhole ? ["*"] : []), ...hosts, ...trusted]) : [],
      askable: isProxied ? possible.map((group) => unique(group.map(({ url }) => nameOf(url)))) : [],
      logins: logins.map((login) => (isWaivable && isHeld && login.writes ? { ...login, writes: branches } : login)),
      runsMaven: found.some(({ is }) => is === "maven") || undefined,
      isUnannounced: effects.runsTests && !isOnline && possible.length === 0,
    },
  };
}

/** An https clone is tried without a login, as most need none. Any other that the user has not set up here is asked for. */
function loginsFor(routes: Route[], named: Route[], { granted, needs, forbidsLogins }: NetworkRequest) {
  const logins: Login[] = [];
  const asked: Boundary[] = [];
  for (const route of routes) {
    if (!route.login || (forbidsLogins && !named.includes(route))) continue;
    const { isAsked, ...login } = route.login;
    const boundary: Boundary = `login:${nameOf(route.url).replace(/^api\.(?=github\.com$)/, "")}`;
    const isOptional = !login.writes && !login.variable && login.from !== "gh" && route.url.protocol !== "ssh:";
    if (isAsked && isOptional && ![...granted, ...needs].some((one) => includes(one, boundary))) continue;
    logins.push(login);
    if (isAsked && !asked.includes(boundary)) asked.push(boundary);
  }
  return { logins, asked };
}
