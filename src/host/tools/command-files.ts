/** Looks at the files that a command names: where they really are, whose they are, and their versions. */
import { lstatSync, realpathSync, type Stats, statSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { isBinary } from "../../agent/files/content";
import type { Located } from "../../agent/files/folder";
import type { Plan } from "../../agent/ports";
import { isWithin, normalized } from "../../task/policy/paths";
import { changes, type NamedPath, type Use } from "../../task/shell/effects";
import type { ResolvedPath } from "../../task/shell/need";
import type { TaskState } from "../../task/state";
import type { ToolContext } from "../home/tool-context";
import { readableSkillsOf } from "../home/user-folders";
import { findToolchains } from "../sandbox/toolchains";
import { locate, temporaryBehind } from "./locate";
import { Opened } from "./safe-open";

const MAX_NAMED_PATHS = 5000;
/** Of one glob. The sandbox keeps the matches beyond these as closed as any file that no command names. */
const MAX_MATCHES = 200;
/** A larger file's version is its size and times, which any write changes. */
const MAX_HASHED_BYTES = 1024 * 1024;
const MAX_SHOWN_BYTES = 64 * 1024;
/** What is hashed for one command, in all. */
const MAX_TOTAL_HASHED_BYTES = 16 * 1024 * 1024;

/** A sandbox has its own, so the daemon's view of them says nothing. */
const PROCESS_FILE = /^\/(proc|dev\/fd|etc\/mtab)(\/|$)/;
const DEVICES = /^\/($|dev(\/|$))/;
const TEMPORARY = ["/tmp", "/var/tmp", "/private/tmp", "/dev/shm", tmpdir()];
const NOT_INPUTS: Use[] = ["list", "enter", "write", "create", "make"];

export type CommandFile = ResolvedPath & { name: string; stats: Stats | undefined };

/** What cannot be looked at is judged as missing, and the command itself says what is wrong. */
function statOf(path: string, stat = statSync): Stats | undefined {
  try {
    return stat(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function userHomeOf({ variables }: ToolContext): string {
  const home = variables.HOME ?? homedir();
  return statOf(home) ? realpathSync(home) : home;
}

/** What every sandbox of this task shows. */
const shared = new WeakMap<ToolContext, string[]>();

function sharedOf(context: ToolContext): string[] {
  const known = shared.get(context);
  if (known) return known;
  const { readable, caches } = findToolchains(context.variables, context.workspace);
  const folders = [...readable, ...caches.flatMap(({ path, isShared }) => (isShared ? path : []))];
  shared.set(context, folders);
  return folders;
}

const holderOf = (real: string): string => (statOf(dirname(real)) ? dirname(real) : holderOf(dirname(real)));

function areaOf(
  { real, inside, attached, temporary: isOwn }: Located,
  context: ToolContext,
  home: string,
): ResolvedPath["area"] {
  if (inside) return "workspace";
  if (attached) return "attachment";
  if (isOwn || TEMPORARY.includes(real)) return "temporary";
  if (sharedOf(context).some((folder) => isWithin(folder, real))) return "shared";
  if (home !== "/" && isWithin(home, real)) return "user";
  const temporary = TEMPORARY.find((folder) => isWithin(folder, real));
  if (!temporary) return DEVICES.test(real) ? "shared" : "user";
  // What is there already is the user's, as are the entries beside a workspace that is in a temporary folder.
  const [top] = real.slice(temporary.length + 1).split("/");
  return statOf(`${temporary}/${top}`) ? "user" : "temporary";
}

async function matchesOf(path: string, limit: number): Promise<string[]> {
  const wild = path.search(/[*?[]/);
  if (wild < 0 || statOf(path)) return [path];
  const cwd = path.slice(0, path.lastIndexOf("/", wild) + 1);
  const matches: string[] = [];
  try {
    const glob = new Bun.Glob(path.slice(cwd.length).replace(/\*+/g, "*"));
    for await (const match of glob.scan({ cwd, onlyFiles: false })) {
      if (matches.push(cwd + match) === limit) break;
    }
  } catch {
    // The shell too passes on a pattern that it cannot match as it is.
    return [path];
  }
  return matches.length > 0 ? matches.sort() : [path];
}

/** A skill's script imports its neighbours, so a command that may use a skill is shown all of the user's. */
export function skillPathsFor(context: ToolContext, command: string, state: TaskState): NamedPath[] {
  const skills = readableSkillsOf(context);
  const mayUse = () =>
    command.includes("skills") || state.expansions.size > 0 || state.steps.some(({ tool }) => tool === "skill");
  return skills.length > 0 && mayUse() ? skills.map((path) => ({ path, use: "list" })) : [];
}

/** Throws a `Refusal` for baton's own files. `isExhaustive`: a pattern that changes files gives all of its matches. */
export async function resolvePaths(
  context: ToolContext,
  paths: NamedPath[],
  home: string,
  isExhaustive = false,
): Promise<CommandFile[]> {
  const distinct = new Map(paths.map((named) => [JSON.stringify(named), named]));
  const found: CommandFile[] = [];
  // A redirect to /tmp/out makes the task's own file, whatever the machine has there. So does a pattern match its own.
  const isOwn = ({ path, use }: NamedPath) =>
    temporaryBehind(context, dirname(path)) && ((use === "write" && statOf(path)?.isFile()) || /[*?[]/.test(path));
  const own = new Set(paths.filter(isOwn).map(({ path }) => path));
  for (const { path, use, contents } of distinct.values()) {
    if (PROCESS_FILE.test(normalized(path)) || own.has(path)) continue;
    for (const match of await matchesOf(path, isExhaustive && changes(use) ? Infinity : MAX_MATCHES)) {
      // Removing a link leaves its target alone, so it is a change to the folder that holds the link.
      const unlinks = (use === "move" || use === "wipe") && statOf(match, lstatSync)?.isSymbolicLink();
      const located = locate(context, unlinks ? match.slice(0, match.lastIndexOf("/") + 1) : match);
      const { real, name, secret, later } = located;
      const stats = statOf(real);
      const is = !stats ? "missing" : stats.isDirectory() ? "folder" : "file";
      const area = areaOf(located, context, home);
      const holder = contents || unlinks ? real : holderOf(real);
      found.push({ real, holder, name, use: unlinks ? "move" : use, is, area, secret, later, stats });
      // No undo brings back a repository's history, so it counts as named.
      if (
        use === "wipe" &&
        !unlinks &&
        area === "workspace" &&
        real !== context.workspace &&
        statOf(`${real}/.git`)?.isDirectory()
      )
        distinct.set(real, { path: `${real}/.git`, use });
    }
    if (!isExhaustive && found.length > MAX_NAMED_PATHS)
      throw new Refusal(`The command names more than ${MAX_NAMED_PATHS} files. Split it up, or name their folder.`);
  }
  return found;
}

const hashOf = (data: string | Uint8Array): string => Bun.SHA256.hash(data, "hex");

/** What an approval is bound to. A secret, or a file outside the workspace, is not read before it is approved. */
export function versionsOf(files: CommandFile[]): Plan["inputs"] {
  const versions = new Map<string, Plan["inputs"][number]>();
  let left = MAX_TOTAL_HASHED_BYTES;
  for (const { name: path, real, use, area, secret, stats } of files) {
    if (NOT_INPUTS.includes(use) || versions.has(path) || area === "shared") continue;
    if (!stats && (use === "script" || use === "read")) versions.set(path, { path, hash: null });
    if (!stats?.isFile()) continue;
    const readable =
      (area === "workspace" || area === "temporary") && !secret && stats.size <= Math.min(MAX_HASHED_BYTES, left);
    const bytes = readable ? bytesOf(real) : undefined;
    left -= bytes?.length ?? 0;
    const hash = hashOf(bytes ?? [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join());
    const shown = bytes && bytes.length <= MAX_SHOWN_BYTES && !isBinary(bytes);
    versions.set(path, { path, hash, ...(shown && { text: bytes.toString() }) });
  }
  return [...versions.values()];
}

/** Undefined for a file that is not small, or that this user may not read. */
export function bytesOf(real: string): Buffer | undefined {
  try {
    using opened = Opened.at(real);
    return opened?.stats.isFile() && opened.stats.size <= MAX_HASHED_BYTES ? opened.read() : undefined;
  } catch {
    return undefined;
  }
}
