/** Where a path really leads, and what it takes to go there. */
import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { Refusal } from "../../../sync/refusal";
import type { Located } from "../../agent/files/folder";
import type { Need } from "../../task/boundary";
import { isPrivatePath, isSecretPath, isWithin, runsLater } from "../../task/policy/paths";
import type { ToolContext } from "../home/tool-context";
import { readableSkillsOf } from "../home/user-folders";
import { tryLstat, tryReaddir } from "../os/fs";
import { checkSandbox } from "../sandbox/probe";
import { storageOf } from "../sandbox/storage";
import { refuseReservedName } from "../windows/names";
import { managedTopOf } from "../workspace/scope";
import { isPublicFile } from "../workspace/secret-files";

const MAX_LINKS = 40;
/** These show the daemon's own memory, environment and open files. */
const PROCESS_FOLDERS = ["/proc", "/dev/fd"];

/** The names come last first. On Windows the root is a drive, which Git's bash writes as `/c/`. */
function fromRoot(given: string): { root: string; names: string[] } {
  if (process.platform !== "win32") return { root: "/", names: given.split("/").reverse() };
  const path = given.replaceAll("\\", "/").replace(/^\/([a-z])(\/|$)/i, "$1:/");
  if (path.startsWith("//")) throw new Refusal(`${given} is not on a drive. Map its share to a drive letter.`);
  const [drive = ""] = /^[a-z]:/i.exec(path) ?? [];
  return { root: resolve(`${drive}/`), names: path.slice(drive.length).split("/").reverse() };
}

/**
 * In a temporary folder, a name means the task's own file, as it does to a command. It means the user's only if they
 * have one of that name and the task has none. What is empty may be only a mount point.
 */
function isTasksOwn(real: string, own: string): boolean {
  const stats = tryLstat(own);
  return !tryLstat(real) || (stats?.isDirectory() ? tryReaddir(own).length > 0 : !!stats?.size);
}

/**
 * Resolves as the kernel does, so `link/..` leaves the link's target, and also follows links that dangle. `temporary`
 * gives the task's own folder behind a temporary one.
 */
function follow(path: string, temporary?: (folder: string) => string | undefined): { real: string; links: string[] } {
  const start = fromRoot(path);
  const ahead = start.names;
  const links: string[] = [];
  const missing: string[] = [];
  let found = start.root;
  for (let part = ahead.pop(); part !== undefined; part = ahead.pop()) {
    if (part === "" || part === ".") continue;
    if (part === "..") {
      if (missing.pop() === undefined) found = dirname(found);
      continue;
    }
    refuseReservedName(part);
    const own = missing.length === 0 ? temporary?.(found) : undefined;
    const next = join(own && isTasksOwn(join(found, part), join(own, part)) ? own : found, part);
    if (own) found = dirname(next);
    if (PROCESS_FOLDERS.includes(next)) throw new Refusal(`${next} is out of the file tools' reach.`);
    const stats = missing.length === 0 ? lookAt(next) : undefined;
    if (!stats) missing.push(part);
    else if (!stats.isSymbolicLink()) found = next;
    else {
      if (links.push(next) > MAX_LINKS) throw new Refusal(`${path} is a loop of symbolic links.`);
      const target = readlinkSync(next);
      const { root, names } = fromRoot(target);
      if (isAbsolute(target)) found = root;
      ahead.push(...names);
    }
  }
  if (missing.length === 0) found = temporary?.(found) ?? found;
  // Where the file system ignores case, only this gives the spelling that the rules below compare.
  return { real: join(process.platform === "linux" ? found : realpathSync(found), ...missing), links };
}

/** A name that cannot be looked at is judged as written. Opening it then says what is wrong. */
function lookAt(path: string) {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

const ownFolders = new WeakMap<
  ToolContext,
  { userHome: string; attachments: string; temporary: Map<string, string>; closed: string[]; open: string[] }
>();

/** baton's own folders do not move while a task runs, so they are resolved once. */
function ownFoldersOf(context: ToolContext) {
  const known = ownFolders.get(context);
  if (known) return known;
  const { home, workspace, task } = context;
  const own = [home.root, home.config, dirname(home.config), dirname(home.socket)].map((path) => follow(path).real);
  const managed = managedTopOf(workspace, home);
  const attachments = follow(join(home.task(task), "attachments")).real;
  const { temporary } = storageOf(context);
  const folders = {
    temporary,
    userHome: follow(context.variables.HOME ?? homedir()).real,
    attachments,
    closed: [...own, ...PROCESS_FOLDERS],
    open: [attachments, ...temporary.values(), ...(managed ? [managed] : [])],
  };
  ownFolders.set(context, folders);
  return folders;
}

/** Returns a test for the real paths that no file tool may touch: baton's own files. */
export function offLimits(context: ToolContext, under = "/"): (real: string) => boolean {
  const { open, ...folders } = ownFoldersOf(context);
  const closed = folders.closed.filter((folder) => isWithin(under, folder) || isWithin(folder, under));
  return (real) => closed.some((folder) => isWithin(folder, real)) && !open.some((folder) => isWithin(folder, real));
}

/** A private file is treated as a secret one: to open it asks each time, and a search passes it by. */
export const isPrivate = (context: ToolContext, real: string): boolean =>
  isPrivatePath(real, context.workspace, ownFoldersOf(context).userHome);

/** On Linux, the task's own folder behind a temporary path such as /tmp. */
export function temporaryBehind(context: ToolContext, folder: string): string | undefined {
  const own = ownFoldersOf(context).temporary.get(folder);
  return own && !isWithin(context.workspace, folder) && checkSandbox(context).name === "bubblewrap" ? own : undefined;
}

export function nameIn(context: ToolContext, real: string): string {
  if (isWithin(context.workspace, real)) return relative(context.workspace, real) || ".";
  const [folder = "", own = ""] = [...ownFoldersOf(context).temporary].find(([, each]) => isWithin(each, real)) ?? [];
  return temporaryBehind(context, folder) ? folder + real.slice(own.length) : real;
}

export function locate(context: ToolContext, path: string): Located {
  if (path.includes("\0")) throw new Refusal("A path cannot hold a NUL character.");
  const expanded = path.replace(/^~(?=\/|$)/, () => context.variables.HOME ?? homedir());
  // Not `resolve`, which would cancel `link/..` before the link is followed.
  const written = isAbsolute(expanded) ? expanded : `${context.workspace}/${expanded}`;
  const { real, links } = follow(written, (folder) => temporaryBehind(context, folder));
  if (offLimits(context)(real)) throw new Refusal(`${path} is one of baton's own files, which no tool may touch.`);
  // A link named .env is a secret wherever it points.
  const names = [real, join(written), ...links].map((each) => nameIn(context, each));
  const temporary = [...ownFoldersOf(context).temporary.values()].some((own) => isWithin(own, real));
  const isNamedSecret = [real, ...names].some(isSecretPath) && !isPublicFile(real);
  return {
    real,
    name: nameIn(context, real),
    inside: isWithin(context.workspace, real),
    attached: [ownFoldersOf(context).attachments, ...readableSkillsOf(context)].some((given) => isWithin(given, real)),
    ...(temporary && { temporary }),
    // The sandbox hides nothing in the task's temporary folder, and nothing there runs later.
    secret: !temporary && (isNamedSecret || isPrivate(context, real)),
    later: !temporary && (names.some(runsLater) || (runsLater(real) && !isWithin(context.home.workspaces, real))),
  };
}

export function needToRead({ real, inside, attached, temporary, secret }: Located): Need {
  const folder = () => (lookAt(real)?.isDirectory() ? real : dirname(real));
  return {
    boundaries: [inside || attached || temporary ? "read" : `read:${folder()}`],
    cautions: secret ? ["secret"] : [],
    command: false,
  };
}
