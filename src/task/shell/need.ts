/** Weighs what a command does, and the files that it names, into what it needs. */
import { type Boundary, CAUTIONS, type Caution, includes, isCaution, isReading, type Need } from "../boundary";
import { isSecretPath, isWithin } from "../policy/paths";
import type { Limit } from "../records";
import { changes, type EffectKind, type NamedPath, UNKNOWN, type Use } from "./effects";

/** A named path, once the host has looked at it. */
export interface ResolvedPath {
  real: string;
  /** The nearest folder above it that exists; the folder itself where its contents are meant. */
  holder: string;
  use: Use;
  is: "file" | "folder" | "missing";
  /** Whose it is. `shared` is what every sandbox shows outside the workspace: the system and the toolchains. */
  area: "workspace" | "attachment" | "temporary" | "shared" | "user";
  secret: boolean;
  later: boolean;
}

export interface CommandContext {
  workspace: string;
  home: string;
  sandboxed: boolean;
  /** The boundaries that the task holds now. */
  granted: Boundary[];
  forbidden: Limit[];
  /** What its use of the network needs: `network`, or hosts, and logins. */
  network: Boundary[];
  /** The other named boundaries that it is given. */
  given: Boundary[];
  /** The grants that would stand in for a caution of its programs, where there are any. */
  waivers: Partial<Record<Caution, Boundary[]>>;
}

export interface Classified {
  need: Need;
  /** What the sandbox must open for the command to work. */
  open: { path: string; write: boolean; isNew?: boolean }[];
}

/**
 * The part of a path that is known now. All that is in a folder stands for the folder, and so does some unknown part
 * of it, though to remove a part is not to wipe the whole.
 */
export function knownPart({ path, use }: NamedPath): { named?: NamedPath; effectKinds: EffectKind[] } {
  const whole = path.replace(/(\/\.?\*+|\/\.\[[^/]*)+\/*$/, "/");
  const at = whole.search(UNKNOWN);
  if (at < 0) return { named: { path: whole, use, contents: whole !== path }, effectKinds: [] };
  const effectKinds: EffectKind[] = [];
  if (use !== "list" && use !== "mention" && isSecretPath(whole)) effectKinds.push("secret");
  // With the variable empty or unset, this could be anything up to `rm -rf /`.
  if (use === "wipe" && at === 0 && whole.replace(/[./]/g, "").length === 1) effectKinds.push("destructive");
  if (at === 0) return { effectKinds };
  const folder = whole.slice(0, whole.lastIndexOf("/", at) + 1);
  return { named: { path: folder, use: use === "wipe" ? "move" : use, contents: true }, effectKinds };
}

function cautionsFor(
  { real, use, is, area, secret, later }: ResolvedPath,
  { workspace, home }: CommandContext,
): EffectKind[] {
  const cautions: EffectKind[] = [];
  // An argument such as `/api/users` or `config.key` is taken for a path only if there is reason to.
  if (is === "missing" && use === "mention" && (area !== "user" || !isWithin(home, real))) return cautions;
  const opens = use !== "list" && use !== "enter";
  if (secret && (area === "user" || (opens && is !== "folder") || (opens && isSecretPath(`${real}/`)))) {
    cautions.push("secret");
  }
  const isRepository = real.endsWith("/.git");
  if (later && changes(use) && !(isRepository && use === "wipe")) cautions.push("later");
  const foreign = area === "user" || (changes(use) && (area === "shared" || area === "attachment"));
  if (foreign) cautions.push("outside");
  const isHistory = area === "workspace" && `${real.slice(workspace.length)}/`.includes("/.git/");
  if (use === "wipe" && (foreign || isHistory || isWithin(real, workspace))) cautions.push("destructive");
  return cautions;
}

/** Merely naming such a folder does not make all of it writable. */
const isWide = (folder: string, { home, workspace }: CommandContext): boolean =>
  isWithin(folder, home) || isWithin(folder, workspace);

/** A sandbox can open a single file for writing, but no name can come or go unless its folder is open. */
function needsHolder({ real, holder, use, is, area }: ResolvedPath, context: CommandContext): boolean {
  if (area === "workspace" || isWithin(real, context.workspace)) return false;
  if (use === "move" || use === "wipe") return true;
  if (use === "make") return is !== "folder";
  if (is !== "missing" || use === "create") return false;
  return use === "write" ? real.lastIndexOf("/") > holder.length : !isWide(holder, context);
}

export function classifyCommand(
  done: Iterable<EffectKind>,
  files: ResolvedPath[],
  context: CommandContext,
): Classified {
  const effectKinds = new Set(done);
  const onlyReads = effectKinds.size === 0 && context.sandboxed;
  const folders = new Set<Boundary>();
  const open = new Map<string, boolean>();
  const fresh = new Set<string>();
  const waivers = [...effectKinds].flatMap((kind) => (isCaution(kind) && context.waivers[kind]) || []);
  let isWaivable = [...effectKinds].every((kind) => !isCaution(kind) || context.waivers[kind]);
  for (const file of files) {
    const { real, use, area } = file;
    // A sandbox has temporary folders of its own, in which nothing is the user's.
    const isScratch = area === "temporary" && context.sandboxed && !effectKinds.has("host");
    if (isScratch && !isWithin(real, context.workspace)) continue;
    const isAdded = area === "user" && context.given.some((boundary) => includes(boundary, `write:${real}`));
    const cautions = cautionsFor(file, context).filter((caution) => caution !== "outside" || !isAdded);
    if (area === "attachment" && !open.has(real)) open.set(real, false);
    if (cautions.length === 0) continue;
    const onlyLooks = use === "list" || use === "read" || !effectKinds.has("run");
    const held = context.granted.find((boundary) => includes(boundary, `read:${real}`));
    // As with the read tool, the ask is for a folder, and so can be granted.
    const wanted: Boundary = `read:${file.is === "folder" ? real : file.holder}`;
    const grant =
      onlyLooks && cautions.join() === "outside" && (held ?? (onlyReads && file.is !== "missing" && wanted));
    // A folder that the task may not read becomes part of the need, which the policy then refuses.
    for (const limit of context.forbidden) {
      const folder = limit.slice("read:".length);
      if (limit.startsWith("read:") && (isWithin(folder, real) || isWithin(real, folder)))
        folders.add(`read:${folder}`);
    }
    if (grant) folders.add(grant);
    else for (const caution of cautions) effectKinds.add(caution);
    if (cautions.join() === "secret" && area === "workspace" && !changes(use) && real !== context.workspace)
      waivers.push(`secret:${real.slice(context.workspace.length + 1)}`);
    else if (!grant) isWaivable = false;
    // An unknown program may write where it is pointed.
    const write =
      changes(use) || (!onlyLooks && use !== "script" && cautions.join() === "outside" && !isWide(real, context));
    const path = write && needsHolder(file, context) ? file.holder : real;
    if (!isScratch) open.set(path, open.get(path) || write);
    // A redirect or `cp` is sure to make a file. Any other program may make a folder, or nothing.
    if (path === real && file.is === "missing" && (use === "create" || use === "mention")) fresh.add(path);
  }
  const cautions = CAUTIONS.filter((caution) => effectKinds.has(caution));
  const boundaries = boundariesFor(effectKinds, [...folders], context, waivers);
  const isWaived = isWaivable && waivers.length > 0 && boundaries[0] !== "host";
  return {
    need: { boundaries, cautions, command: true, ...(isWaived && { waivers: [...new Set(waivers)] }) },
    open: [...open].map(([path, write]) => ({ path, write, ...(fresh.has(path) && { isNew: true }) })),
  };
}

function boundariesFor(
  effectKinds: Set<EffectKind>,
  folders: Boundary[],
  { sandboxed, network, given }: CommandContext,
  waivers: Boundary[],
): Need["boundaries"] {
  if (!sandboxed || effectKinds.has("host")) return ["host", ...given.filter((one) => one.startsWith("env:"))];
  const runs = effectKinds.has("run");
  const [first = "read", ...rest] = [...network, ...(runs ? ["run" as const] : [])];
  // Leaving out the waivers keeps the need as it was once they are granted, so that its approval still holds.
  const more = given.filter((one) => (runs || isReading(one)) && !waivers.includes(one));
  return [first, ...new Set([...rest, ...folders, ...more])];
}
