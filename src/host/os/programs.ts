/**
 * Finds the programs that baton runs outside the sandbox, such as bash and bwrap. It skips the workspace and
 * node_modules, where a command could have planted one.
 */
import { delimiter, isAbsolute, join } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { isWithin } from "../../task/policy/paths";
import { canAccess, tryRealpath } from "./fs";
import type { Variables } from "./variables";

const SYSTEM_FOLDERS = ["/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin"];

export interface ProgramSearch {
  variables: Variables;
  workspace?: string;
}

export const pathFolders = (variables: Variables): string[] =>
  (variables.PATH ?? "").split(delimiter).filter(isAbsolute);

/** The PATH without the folders in which a command could have planted a program, such as an activated `.venv/bin`. */
export function pathOutside({ variables, workspace }: ProgramSearch): string {
  const isOwn = (path: string) => path.includes("/node_modules/") || (!!workspace && isWithin(workspace, path));
  const folders = pathFolders(variables).filter((folder) => !isOwn(folder) && !isOwn(tryRealpath(folder) ?? folder));
  // An empty PATH means the current folder.
  return (folders.length > 0 ? folders : SYSTEM_FOLDERS).join(delimiter);
}

/** By default the system's own comes first. `first` are folders to prefer to it. */
export function findProgram(
  name: string,
  { variables, workspace }: ProgramSearch,
  first: string[] = [],
): string | undefined {
  const isOwn = (path: string) => workspace !== undefined && isWithin(workspace, path);
  for (const folder of [...first, ...SYSTEM_FOLDERS, ...pathFolders(variables)]) {
    const real = tryRealpath(folder);
    if (!real || real.includes("/node_modules/")) continue;
    // The program's own name is not resolved, since one binary may act on the name that it is called by.
    const path = join(real, name);
    const target = tryRealpath(path);
    if (target && !isOwn(path) && !isOwn(target) && canAccess(path)) return path;
  }
  return undefined;
}

export function needProgram(name: string, search: ProgramSearch): string {
  const path = findProgram(name, search);
  if (!path) throw new Refusal(`Commands need \`${name}\`, and there is none outside the workspace. Install it.`);
  return path;
}

/** macOS's own bash is 3.2, which cannot parse a quote in a here-document inside `$(…)`. A later one is preferred. */
export function commandBash(search: ProgramSearch, platform = process.platform): string {
  const others = [...pathFolders(search.variables), "/opt/homebrew/bin", "/usr/local/bin"];
  const first = platform === "darwin" ? others.filter((folder) => tryRealpath(folder) !== tryRealpath("/bin")) : [];
  return findProgram("bash", search, first) ?? needProgram("bash", search);
}
