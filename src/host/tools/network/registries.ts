/** Which registries a package manager will use, by the settings that it reads itself. */
import { join } from "node:path";
import { zoneOf } from "../../../task/policy/addresses";
import { isWithin } from "../../../task/policy/paths";
import type { Destination, Registry } from "../../../task/shell/effects";
import type { ToolContext } from "../../home/tool-context";
import { pathAndParents, tryReadText } from "../../os/fs";
import { basicLogin } from "../../os/http-login";
import { settingsText } from "../../sandbox/settings";
import { CRATES_IO, cargoRoutes } from "./cargo";
import { mavenRoutes } from "./maven";
import { type Route, takeLogin } from "./route";

interface Source {
  /** The hosts that it uses unless one of `replacing` names another. */
  usual: string;
  /** Variables and files in the home, with the patterns that find addresses in them. */
  variables: string;
  files: string;
  replacing: RegExp;
  adding?: RegExp;
}

const SOURCES: Record<Exclude<Registry, "npm" | "yarn" | "cargo" | "maven">, Source> = {
  pip: {
    usual: "pypi.org files.pythonhosted.org",
    variables: "PIP_INDEX_URL PIP_EXTRA_INDEX_URL UV_INDEX_URL UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL UV_INDEX",
    files: ".config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml",
    replacing: /^\s*(index-url|PIP_INDEX_URL|UV_INDEX_URL|UV_DEFAULT_INDEX)\s*=.*/gm,
    adding: /^\s*(extra-index-url|url|\w+_EXTRA_INDEX_URL|UV_INDEX)\s*=.*/gm,
  },
  go: {
    usual: "proxy.golang.org sum.golang.org",
    variables: "GOPROXY",
    files: ".config/go/env",
    replacing: /^GOPROXY=(?!https:\/\/proxy\.golang\.org).*/gm,
  },
  gradle: {
    usual: "repo.maven.apache.org services.gradle.org plugins.gradle.org plugins-artifacts.gradle.org",
    variables: "",
    files: "",
    replacing: /$^/g,
  },
};
const NPM = "https://registry.npmjs.org/";
const NPM_FILES = ["package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock"];

const words = (list: string) => list.split(" ").filter(Boolean);

/** Whether a package manager downloads from this host when no settings name another. */
export const isUsualRegistry = (host: string): boolean =>
  [NPM, ...CRATES_IO].some((url) => new URL(url).host === host) ||
  Object.values(SOURCES).some(({ usual }) => words(usual).includes(host));

const urlsIn = (texts: string[]): URL[] =>
  texts.flatMap((text) => text.match(/https?:\/\/[^\s"'<>,|]+/g) ?? []).flatMap((address) => URL.parse(address) ?? []);

function otherRoutes({ variables }: ToolContext, home: string, source: Source, given: string[]): Route[] {
  const text = [
    ...words(source.variables).map((name) => (variables[name] ? `${name}=${variables[name]}` : "")),
    ...words(source.files).map((name) => settingsText(name, home, variables)),
  ].join("\n");
  const [replacing = [], adding = []] = [source.replacing, source.adding].map((pattern) =>
    urlsIn((pattern && text.match(pattern)) || []),
  );
  const own = [...replacing, ...adding].map((address): Route => {
    const { url, header } = takeLogin(address, home);
    return { url, isUsers: true, login: header ? { url: url.origin, from: { header }, writes: false } : undefined };
  });
  const usual = replacing.length > 0 ? [] : words(source.usual).map((host) => new URL(`https://${host}`));
  return [...own, ...[...usual, ...urlsIn(given)].map((url) => ({ url }))];
}

const parseNpmrc = (text = ""): Map<string, string> =>
  new Map(
    [...text.matchAll(/^[ \t]*([^\s#;=]+)[ \t]*=[ \t]*"?(.*?)"?\s*$/gm)].map(([, key = "", value = ""]) => [
      key,
      value,
    ]),
  );

/** The Authorization header that npm would send to a registry, and the variable that its secret comes from. */
function npmLogin(settings: Map<string, string>, { host, pathname }: URL, variables: ToolContext["variables"]) {
  const scopes = [...settings.keys()].flatMap(
    (key) => /^(\/\/.*?)\/?:_(authToken|auth|password)$/.exec(key)?.[1] ?? [],
  );
  const [scope] = scopes.filter((one) => isWithin(one, `//${host}${pathname}`)).sort((a, b) => b.length - a.length);
  const written = (name: string) => settings.get(`${scope}/:${name}`) ?? settings.get(`${scope}:${name}`) ?? "";
  const value = (name: string) => written(name).replace(/\$\{(\w+)\??\}/g, (_, variable) => variables[variable] ?? "");
  const variable = /^\$\{(\w+)\??\}$/.exec(written("_authToken"))?.[1];
  if (value("_authToken")) return { header: `Bearer ${value("_authToken")}`, variable };
  if (value("_auth")) return { header: `Basic ${value("_auth")}` };
  return value("_password")
    ? { header: basicLogin(value("username"), Buffer.from(value("_password"), "base64").toString()) }
    : undefined;
}

/** `variables` leaves out what no project's file may name. */
function npmRoutes(
  context: ToolContext,
  home: string,
  destination: Destination,
  variables: ToolContext["variables"],
): Route[] {
  const { folder, addresses, publishes } = destination;
  const top =
    pathAndParents(folder).find((one) => isWithin(context.workspace, one) && tryReadText(join(one, "package.json"))) ??
    folder;
  const read = (name: string) => (isWithin(context.workspace, top) ? tryReadText(join(top, name)) : undefined);
  const [users, projects] = [parseNpmrc(settingsText(".npmrc", home, context.variables)), parseNpmrc(read(".npmrc"))];
  const fromShell = context.variables.npm_config_registry ?? context.variables.NPM_CONFIG_REGISTRY;
  const main = addresses[0] ?? fromShell ?? projects.get("registry") ?? users.get("registry") ?? NPM;
  const scoped = [...new Map([...users, ...projects])].filter(([key]) => /^@.*:registry$/.test(key));
  const used = scoped.length > 0 ? [...destination.words, ...NPM_FILES.map(read)].join() : "";
  const all = [
    main,
    ...scoped.flatMap(([key, address]) => (used.includes(key.replace(":registry", "/")) ? address : [])),
    publishes
      ? (/"publishConfig"\s*:\s*\{[^}]*"registry"\s*:\s*"(.*?)"/.exec(read("package.json") ?? "")?.[1] ?? "")
      : "",
    destination.is === "yarn" && main === NPM ? "https://registry.yarnpkg.com/" : "",
  ];
  const named = urlsIn([fromShell ?? "", ...users.values()]).map(({ origin }) => origin);
  return urlsIn(all).map((address) => {
    const { url, header } = takeLogin(address);
    const isUsers = named.includes(url.origin);
    const fromProject = npmLogin(projects, url, variables);
    const asked = fromProject?.variable ? fromProject : undefined;
    const found =
      asked ?? npmLogin(users, url, context.variables) ?? (header ? { header, variable: undefined } : undefined);
    // A project's file must not have the user's token sent in the clear.
    const isSafe = isUsers || url.protocol === "https:" || zoneOf(url.hostname) === "loopback";
    const login =
      found && isSafe
        ? {
            url: url.origin,
            from: { header: found.header },
            variable: asked?.variable,
            writes: publishes,
            isAsked: !!asked,
          }
        : undefined;
    return { url, isUsers, login };
  });
}

export function registryRoutes(
  context: ToolContext,
  home: string,
  registry: Registry,
  destination: Destination,
  variables: ToolContext["variables"],
): Route[] {
  if (registry === "cargo") return cargoRoutes(context, home, destination);
  if (registry === "maven") return mavenRoutes(context, home, destination);
  return registry === "npm" || registry === "yarn"
    ? npmRoutes(context, home, destination, variables)
    : otherRoutes(context, home, SOURCES[registry], destination.addresses);
}
