/** Weighs what a command does, and the files that it names, into what it needs. */
import { type Boundary, CAUTIONS, includes, type Need } from "../boundary";
import { isSecretPath, isWithin } from "../paths";
import type { Limit } from "../records";
import { changes, type Deed, type Named, UNKNOWN, type Use } from "./effects";

/** A named path, once the host has looked at it. */
export interface Touched {
  real: string;
  use: Use;
  is: "file" | "folder" | "missing";
  /** Whose it is. `shared` is what every sandbox shows outside the workspace: the system and the toolchains. */
  area: "workspace" | "attachment" | "temporary" | "shared" | "user";
  secret: boolean;
  later: boolean;
}

export interface Setting {
  workspace: string;
  home: string;
  sandboxed: boolean;
  /** The boundaries that the task holds now. */
  granted: Boundary[];
  forbidden: Limit[];
}

export interface Weighed {
  need: Need;
  /** What the sandbox must open for the command to work. */
  open: { path: string; write: boolean }[];
}

/**
 * The part of a path that is known now. All that is in a folder stands for the folder, and so does some unknown part
 * of it, though to remove a part is not to wipe the whole.
 */
export function knownPart({ path, use }: Named): { named?: Named; deeds: Deed[] } {
  const whole = path.replace(/(\/\.?\*+|\/\.\[[^/]*)+\/*$/, "/");
  const at = whole.search(UNKNOWN);
  if (at < 0) return { named: { path: whole, use }, deeds: [] };
  const deeds: Deed[] = [];
  if (use !== "list" && use !== "mention" && isSecretPath(whole)) deeds.push("secret");
  // With the variable empty or unset, this could be anything up to `rm -rf /`.
  if (use === "wipe" && at === 0 && whole.replace(/[./]/g, "").length === 1) deeds.push("destructive");
  if (at === 0) return { deeds };
  const folder = whole.slice(0, whole.lastIndexOf("/", at) + 1);
  return { named: { path: folder, use: use === "wipe" ? "remove" : use }, deeds };
}

function cautionsFor({ real, use, is, area, secret, later }: Touched, { workspace, home }: Setting): Deed[] {
  const cautions: Deed[] = [];
  // An argument such as `/api/users` or `config.key` is taken for a path only if there is reason to.
  if (is === "missing" && use === "mention" && (area !== "user" || !isWithin(home, real))) return cautions;
  const opens = use !== "list" && use !== "enter";
  if (secret && (area === "user" || (opens && is !== "folder") || (opens && isSecretPath(`${real}/`)))) {
    cautions.push("secret");
  }
  const isRepository = real === `${workspace}/.git`;
  if (later && changes(use) && !(isRepository && use === "wipe")) cautions.push("later");
  const foreign = area === "user" || (changes(use) && (area === "shared" || area === "attachment"));
  if (foreign) cautions.push("outside");
  if (use === "wipe" && (foreign || isRepository || isWithin(real, workspace))) cautions.push("destructive");
  return cautions;
}

export function weigh(done: Iterable<Deed>, files: Touched[], setting: Setting): Weighed {
  const deeds = new Set(done);
  const folders = new Set<Boundary>();
  const open = new Map<string, boolean>();
  for (const file of files) {
    const { real, use, area } = file;
    const cautions = cautionsFor(file, setting);
    if (area === "attachment" && !open.has(real)) open.set(real, false);
    if (cautions.length === 0) continue;
    const onlyLooks = use === "list" || use === "read" || !deeds.has("run");
    const grant =
      onlyLooks && cautions.join() === "outside" && setting.granted.find((held) => includes(held, `read:${real}`));
    // A folder that the task may not read becomes part of the need, which the policy then refuses.
    for (const limit of setting.forbidden) {
      const folder = limit.slice("read:".length);
      if (limit.startsWith("read:") && (isWithin(folder, real) || isWithin(real, folder)))
        folders.add(`read:${folder}`);
    }
    if (grant) folders.add(grant);
    else for (const caution of cautions) deeds.add(caution);
    // An unknown program may write where it is pointed, but merely naming the home does not open all of it.
    const mayWrite =
      !onlyLooks &&
      use !== "script" &&
      cautions.join() === "outside" &&
      !isWithin(real, setting.home) &&
      !isWithin(real, setting.workspace);
    open.set(real, open.get(real) || changes(use) || mayWrite);
  }
  const cautions = CAUTIONS.filter((caution) => deeds.has(caution));
  return {
    need: { boundaries: boundariesFor(deeds, [...folders], setting), cautions, command: true },
    open: [...open].map(([path, write]) => ({ path, write })),
  };
}

function boundariesFor(deeds: Set<Deed>, folders: Boundary[], { sandboxed, granted }: Setting): Need["boundaries"] {
  if (!sandboxed || deeds.has("host")) return ["host"];
  if (!deeds.has("run")) return [deeds.has("network") ? "network" : "read", ...folders];
  // Which scripts and builds use the network cannot be told, so once it is granted they all have it.
  return deeds.has("network") || granted.includes("network") ? ["network", "run", ...folders] : ["run", ...folders];
}
