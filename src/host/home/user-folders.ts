/** Where the user keeps their set-up for baton and for other agents. */
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { isWithin } from "../../task/policy/paths";
import { tryLstat, tryReaddir, tryRealpath } from "../os/fs";
import type { ToolContext } from "./tool-context";

export type Place = Pick<ToolContext, "home" | "variables">;

/** Collections of skills put them in a folder for each subject. */
const MAX_SKILL_DEPTH = 3;

export function userFoldersOf({ home, variables }: Place) {
  const user = variables.HOME || homedir();
  return {
    user,
    baton: dirname(home.config),
    claude: resolve(user, variables.CLAUDE_CONFIG_DIR || ".claude"),
    codex: resolve(user, variables.CODEX_HOME || ".codex"),
    agents: join(user, ".agents"),
  };
}

/** A path as people write it: from `~` if it is in their home. */
export function withTilde(place: Place, path: string): string {
  const { user } = userFoldersOf(place);
  return user !== "/" && isWithin(user, path) ? `~${path.slice(user.length)}` : path;
}

/** The folders under `root` that hold a SKILL.md, in order of name. They may be links. */
export function skillFoldersIn(root: string, depth = MAX_SKILL_DEPTH): string[] {
  const names = depth > 0 && tryLstat(root) ? tryReaddir(root).sort() : [];
  return names.flatMap((name) => {
    if (name.startsWith(".") || name === "node_modules") return [];
    const folder = join(root, name);
    return tryLstat(join(folder, "SKILL.md")) ? folder : skillFoldersIn(folder, depth - 1);
  });
}

/** The folders that hold the user's own skills, the first of which wins a name. */
export function userSkillRoots(place: Place): string[] {
  const { agents, claude, codex } = userFoldersOf(place);
  return [agents, claude, codex].map((folder) => join(folder, "skills"));
}

const readable = new WeakMap<Place, string[]>();

/** The real paths of the user's skills, which every task may read. */
export const readableSkillsOf = (place: Place): string[] =>
  readable.getOrInsertComputed(place, () => {
    const roots = userSkillRoots(place);
    const all = [...roots, ...roots.flatMap((root) => skillFoldersIn(root))].flatMap((path) => tryRealpath(path) ?? []);
    return [...new Set(all)].filter((path) => !all.some((other) => other !== path && isWithin(other, path)));
  });
