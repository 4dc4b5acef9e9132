/**
 * Keeps a task with the providers that the user chose for it. A choice is recorded as a route, which names the host
 * behind each provider, because the same name may lead elsewhere on another device or in another shell.
 */
import { memoize } from "../../../sync/memoize";
import { messageOf, Refusal } from "../../../sync/refusal";
import { shortId } from "../../task/commands";
import type { Route } from "../../task/records";
import { modelOf, routeOf } from "../../task/route";
import type { TaskState } from "../../task/state";
import type { Model, ModelChoice } from "../ports";
import { type Connection, type ModelOptions, modelAt } from ".";
import { type Address, providerIn, UnknownProvider } from "./providers";

/** A device's models, as one environment and the config give them. */
export interface ModelSource {
  /** With no name, the model that a new task would get. Throws a `Refusal` if it cannot be used. */
  open(name?: string): Promise<Connection>;
  /** Needs no key. */
  address(name: string): Address;
  /** The model that the environment gives a task which names none: BATON_MODEL, or the one that a key picks. */
  byEnvironment?(): string | undefined;
  /** The config's `model`, and the models that it adds to a task's own. */
  config: { model?: string; fallback: string[]; summary?: string; profiles: string[] };
  options?: Omit<ModelOptions, "fallbacks">;
}

/** `sources` are tried in order, and never mixed, which could send one's key to the other's address. */
export interface Router {
  device: string;
  sources: [ModelSource, ...ModelSource[]];
}

/** Throws what the first source threw. */
async function firstOf<T>(sources: ModelSource[], use: (source: ModelSource) => Promise<T>): Promise<T> {
  const errors: unknown[] = [];
  for (const source of sources) {
    try {
      return await use(source);
    } catch (error) {
      errors.push(error);
    }
  }
  throw errors[0];
}

/** Editing the config of the device where the choice was made is a choice too. */
const isEdit = (route: Route, device: string, { source }: Address) => route.device === device && source === "config";

function requireOnRoute(route: Route, device: string, address: Address): void {
  const { name, provider, host } = address;
  const chosen = Object.hasOwn(route.hosts, provider) ? route.hosts[provider] : undefined;
  if (chosen === host || (chosen && isEdit(route, device, address))) return;
  const message = chosen
    ? `This task's provider "${provider}" is at ${chosen}, but here that name leads to ${host}, so nothing was sent.`
    : `${name} is not at a provider that was chosen for this task, so nothing was sent.`;
  throw new Refusal(message, "unchosen");
}

async function openOnRoute(source: ModelSource, route: Route, device: string, name: string): Promise<Connection> {
  try {
    requireOnRoute(route, device, source.address(name));
  } catch (error) {
    if (!(error instanceof UnknownProvider && Object.hasOwn(route.hosts, providerIn(name)))) throw error;
    throw new Refusal(`The task uses ${name}, and this device's config has no such provider.`, "modelless");
  }
  return source.open(name);
}

/** A profile's model that is named wrongly fails only the sub-agents that use it. */
function hasAddress(source: ModelSource, name: string): boolean {
  try {
    return !!source.address(name);
  } catch {
    return false;
  }
}

/**
 * The config's other models go with its own `model`, or else with the environment's. A task that was given another
 * provider does not get them. The environment differs from shell to shell, so it counts only when the choice is made.
 */
function goesWith(source: ModelSource, own: Address, provider: string, earlier?: Route): boolean {
  const { model } = source.config;
  if (provider === own.provider) return true;
  if (!model && earlier) return Object.hasOwn(earlier.hosts, provider);
  return providerIn(model ?? source.byEnvironment?.() ?? own.name) === own.provider;
}

function routeFrom(source: ModelSource, own: Address, device: string, earlier?: Route): Route {
  const { config } = source;
  const applies = (name: string) => name !== own.name && goesWith(source, own, providerIn(name), earlier);
  const fallback = config.fallback.filter(applies);
  const summary = [config.summary ?? own.name].find(applies);
  const profiles = config.profiles.filter((name) => applies(name) && hasAddress(source, name));
  const hosts: Route["hosts"] = {};
  for (const name of [...fallback, summary ?? own.name, ...profiles, own.name]) {
    const address = source.address(name);
    const kept = earlier && !isEdit(earlier, device, address) ? earlier.hosts[address.provider] : undefined;
    hosts[address.provider] = kept ?? address.host;
  }
  const forHandoff = earlier?.forHandoff;
  return { model: own.name, fallback: fallback.length > 0 ? fallback : undefined, summary, hosts, device, forHandoff };
}

/** The route of a task that starts here. With no name it gets this device's usual model. */
export function newRoute({ device, sources }: Router, name?: string): Promise<Route> {
  return firstOf(sources, async (source) => routeFrom(source, (await source.open(name)).endpoint, device));
}

/** The route, as this device follows it. The device that made it takes the other models from its config afresh. */
export function followRoute({ device, sources }: Router, route: Route): Promise<Route> {
  return firstOf(sources, async (source) => {
    const { endpoint } = await openOnRoute(source, route, device, route.model);
    return route.device === device ? routeFrom(source, endpoint, device, route) : route;
  });
}

/** The route that a task has on this device, or would have after the user's `choice`. Throws a `Refusal` if none will do. */
export async function routeHere(router: Router, state: TaskState, choice?: ModelChoice): Promise<Route> {
  const current = routeOf(state);
  if (choice?.forHandoff) return { ...(await newRoute(router, choice.name)), forHandoff: true };
  const name = choice?.name;
  if (name !== undefined) {
    // Naming the present model again is how the user accepts its new address, which the latest shell has.
    if (name === current?.model) return newRoute({ ...router, sources: latestFirst(router.sources) }, name);
    if (!current || !Object.hasOwn(current.hosts, providerIn(name))) return newRoute(router, name);
    // The host is checked while the route is still that of the device where it was chosen.
    const { hosts } = await followRoute(router, { ...current, model: name });
    const provider = providerIn(name);
    const kept = Object.entries(hosts).filter(([each]) => each === provider || provider === providerIn(current.model));
    return followRoute(router, { model: name, hosts: Object.fromEntries(kept), device: router.device });
  }
  if (!current) return newRoute(router, modelOf(state));
  return followRoute(router, current).catch((refusal) => {
    // A model that was chosen only for a stay on other devices gives way to the one that the task had here.
    const routes = state.routes.flatMap(({ body }) => body ?? []);
    const sinceOwnChoice = routes.slice(
      Math.max(
        0,
        routes.findLastIndex(({ forHandoff }) => !forHandoff),
      ),
    );
    const former =
      current.device === router.device ? undefined : sinceOwnChoice.findLast(({ device }) => device === router.device);
    return former ? followRoute(router, former) : Promise.reject(refusal);
  });
}

const latestFirst = ([first, ...later]: Router["sources"]): Router["sources"] => [later.at(-1) ?? first, first];

/** The task's model with its fallbacks, or the model of a sub-agent's profile. Each request stays on the route. */
export async function routedModel(router: Router, state: TaskState, profileModel?: string): Promise<Model> {
  const route = routeOf(state) ?? (await newRoute(router, modelOf(state)));
  const open = (name: string) => firstOf(router.sources, (source) => openOnRoute(source, route, router.device, name));
  const { options } = router.sources[0];
  const name = profileModel ?? route.model;
  const own = await open(name).catch((error) => {
    if (profileModel || !(error instanceof Refusal && error.code === "unchosen")) throw error;
    const again = `baton send ${shortId(state.id)} "/model ${name}"`;
    const fix = `Resume from a shell that has the task's address or, to use the one here, run: ${again}`;
    throw new Refusal(`${messageOf(error)} ${fix}`, error.code);
  });
  const inTurn = (names: string[]) => names.map((each) => ({ name: each, open: () => open(each) }));
  const fallback = (route.fallback ?? []).filter((each) => each !== name);
  const model = modelAt(own, { ...options, fallbacks: inTurn(fallback) });
  const { summary } = route;
  if (!summary) return model;
  // A device that cannot use the cheaper model has the task's own write the summaries.
  const summarizer = () =>
    open(summary).then(
      (cheaper) => modelAt(cheaper, { ...options, fallbacks: inTurn([name, ...fallback]) }),
      () => model,
    );
  return { ...model, summarizer };
}

/** Keeps the model that `open` gives, and what it has learnt of its server, until the task's route changes. */
export function cachedByRoute(state: TaskState, open: () => Promise<Model>): () => Promise<Model> {
  let cached: { route: Route | undefined; model(): Promise<Model> } | undefined;
  return () => {
    const route = routeOf(state);
    if (!cached || cached.route !== route) cached = { route, model: memoize(open) };
    return cached.model();
  };
}
