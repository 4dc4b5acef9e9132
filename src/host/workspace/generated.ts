/** Which ignored paths are a tool's own. These tests mean nothing for a path that git does not ignore. */
import { onDisk } from "../os/file-names";
import { ifAccessible, lstatIfPresent, textIfPresent } from "../os/fs";

const REBUILT_FOLDER =
  /(^|\/)(node_modules|bower_components|__pycache__|DerivedData|dist-newstyle|\.?zig-cache|\.terraform\/providers|\.(venv|tox|nox|gradle|next|nuxt|svelte-kit|angular|turbo|parcel-cache|pnpm-store|dart_tool|stack-work|(pytest|mypy|ruff)_cache))$/;
const REBUILT_FILE = /\.(o|pyc|class|tsbuildinfo|eslintcache|DS_Store)$|\.o\.(cmd|d)$/;
/** What tools put in the folders that they make. The first is https://bford.info/cachedir/. */
const MARKERS = ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta", "CMakeCache.txt", "build.ninja", "project.assets.json"];
/** So that a walk need not look for a `.gitignore` in every folder. */
const MAY_IGNORE_ITSELF = /(^|\/)(\.|v?env|_?build)[^/]*$/;
/** Names that are too common to go by, and the files beside which they are a tool's. */
const MANIFESTS = new Map([
  ["target", ["Cargo.toml", "pom.xml", "build.sbt"]],
  ["build", ["build.gradle", "build.gradle.kts", "pubspec.yaml"]],
  ["vendor", ["composer.json", "go.mod", "Gemfile"]],
  ["Pods", ["Podfile"]],
  ["deps", ["mix.exs"]],
  ["_build", ["mix.exs", "dune-project"]],
  [".build", ["Package.swift"]],
]);

/** Whether a package manager or a compiler makes it again, so that it needs no copy. */
export const isRebuilt = (workspace: string, path: string, isFolder: boolean): boolean =>
  isFolder ? isRebuiltFolder(workspace, path) : REBUILT_FILE.test(path);

/** For a rebuilt path. Nobody works in `node_modules`, and it is too large to search. */
export const mayHoldRepository = (path: string): boolean =>
  !/(^|\/)(node_modules|__pycache__)$/.test(path) && !REBUILT_FILE.test(path);

/** Whether it is a tool's folder with a `.gitignore` of `*`. git ignores all that is in one, though not the folder. */
export const ignoresItself = (workspace: string, folder: string): boolean =>
  MAY_IGNORE_ITSELF.test(folder) &&
  /^(#.*\r?\n)*\*\s*$/.test(ifAccessible(() => textIfPresent(onDisk(workspace, `${folder}/.gitignore`))) ?? "") &&
  isRebuiltFolder(workspace, folder);

function isRebuiltFolder(workspace: string, path: string): boolean {
  const exists = (other: string) => !!ifAccessible(() => lstatIfPresent(onDisk(workspace, other)));
  const name = path.slice(path.lastIndexOf("/") + 1);
  return (
    REBUILT_FOLDER.test(path) ||
    MARKERS.some((marker) => exists(`${path}/${marker}`)) ||
    !!MANIFESTS.get(name)?.some((manifest) => exists(path.slice(0, -name.length) + manifest))
  );
}

/** What builds, test runs and editors usually write. A user's file may lie there too, so these do get copies. */
export const isBuildOutput = (path: string): boolean =>
  /(^|\/)(dist|build|coverage|htmlcov|\.coverage|\.cache|\.idea|[^/]+\.egg-info)(\/|$)|\.(a|so|dylib|dll|exe|map|swp)$/.test(
    path,
  );
