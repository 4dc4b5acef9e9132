/** The caches and state that tools keep in the user's home. A command can write them, but never the user's own copies. */
import { isAbsolute, join } from "node:path";
import { isWithin } from "../../task/policy/paths";
import { tryLstat, tryRealpath } from "../os/fs";
import type { Variables } from "../os/variables";
import type { Environment } from "../shell/environment";

const words = (list: string) => list.trim().split(/\s+/);

/** Builds read these in place, so they are worth having even read-only. Each has the file that marks its projects. */
const PACKAGE_STORES = new Map([
  [".cargo/registry", "Cargo.toml"],
  [".cargo/git", "Cargo.toml"],
  ["go/pkg/mod", "go.mod"],
  [".m2/repository", "pom.xml"],
  [".nuget/packages", "global.json"],
]);
/** Their programs do well with an empty one, and better with what the user has downloaded. */
const DOWNLOADS = words(`.npm/_cacache .bun/install/cache .cache/pip .cache/uv .cache/yarn .cache/go-build
  .cache/pre-commit .cache/pypoetry .cache/node/corepack .local/share/pnpm/store .yarn/berry .gradle/caches
  .gradle/wrapper .m2/wrapper`);
/** These start empty, since the user's own may hold logs and logins. */
const STATE = words(`.cache .npm .gradle go/pkg/sumdb .config/configstore .local/state/pnpm .local/share/uv
  .local/share/virtualenv .dotnet`);

/** Whether a path under the home is, or holds, a cache that only its package manager writes. */
export const isToolsCache = (name: string): boolean => DOWNLOADS.some((cache) => isWithin(name, cache));

/** The variable that moves each folder of the home elsewhere. An inner folder comes before an outer one. */
const MOVED_BY = Object.entries({
  ".cache/pip": "PIP_CACHE_DIR",
  ".cache/uv": "UV_CACHE_DIR",
  ".cache/yarn": "YARN_CACHE_FOLDER",
  ".cache/go-build": "GOCACHE",
  ".cache/pre-commit": "PRE_COMMIT_HOME",
  ".cache/node/corepack": "COREPACK_HOME",
  ".cache": "XDG_CACHE_HOME",
  ".npm": "npm_config_cache",
  ".bun/install/cache": "BUN_INSTALL_CACHE_DIR",
  ".local/share/pnpm/store": "pnpm_config_store_dir",
  ".cargo": "CARGO_HOME",
  "go/pkg/mod": "GOMODCACHE",
  go: "GOPATH",
  ".gradle": "GRADLE_USER_HOME",
  ".nuget/packages": "NUGET_PACKAGES",
  ".config": "XDG_CONFIG_HOME",
});

/** Where the user's tools look for something that is usually at `name` in the home. */
export function placeOf(name: string, home: string, variables: Variables): string {
  for (const [folder, variable] of MOVED_BY) {
    const [moved = ""] = (variables[variable] ?? variables[variable.toUpperCase()])?.split(":") ?? [];
    if (isWithin(folder, name) && isAbsolute(moved)) return join(moved, name.slice(folder.length), ".");
  }
  return join(home, name);
}

/** The variables that make tools keep all this under another folder, where the home's own paths cannot be replaced. */
export const movedTo = (root: string, { MAVEN_OPTS = "" }: Environment): Environment => ({
  ...Object.fromEntries(MOVED_BY.map(([folder, variable]) => [variable, join(root, folder)])),
  MAVEN_OPTS: `${MAVEN_OPTS} -Dmaven.repo.local=${join(root, ".m2/repository")}`.trim(),
});

export interface Cache {
  /** Its usual path under the home. */
  name: string;
  path: string;
  /** The user has one, whose contents commands may see. */
  isShared: boolean;
  /** Set for a package store: the file at the top of a project that uses it. */
  marker?: string;
}

export function findCaches(home: string, variables: Variables): Cache[] {
  const cacheOf = (name: string, mayShare: boolean): Cache => {
    const path = placeOf(name, home, variables);
    const isShared = mayShare && tryRealpath(path) === path && !!tryLstat(path)?.isDirectory();
    return { name, path, isShared, marker: PACKAGE_STORES.get(name) };
  };
  const all = [
    ...STATE.map((name) => cacheOf(name, false)),
    ...[...PACKAGE_STORES.keys(), ...DOWNLOADS].map((name) => cacheOf(name, true)),
  ];
  const isCovered = (inner: Cache) => all.some((outer) => outer !== inner && isWithin(outer.path, inner.path));
  return all.filter((cache) => cache.isShared || !isCovered(cache));
}

/** The task's own folder for a cache. None lies inside another, so no command can put a link on the way to one. */
export const ownCopyOf = (caches: string, { name }: Cache): string => join(caches, "own", encodeURIComponent(name));

/**
 * Where there is no overlay, the user's package store is shown read-only until a command of a project that uses it may
 * download. From then on the task has a store of its own.
 */
export const staysShared = (cache: Cache, caches: string, workspace: string, mayDownload: boolean): boolean =>
  cache.isShared &&
  !!cache.marker &&
  !tryLstat(ownCopyOf(caches, cache)) &&
  !(mayDownload && tryLstat(join(workspace, cache.marker)));
