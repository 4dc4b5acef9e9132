/**
 * Decides, before an agent starts, whether it is known to ask before each command and edit. Only a preset is, and only
 * if no setting could turn its asking off. Settings are not interpreted: one that might is reason enough.
 */
import { resolve } from "node:path";
import type { UnaskedRisk } from "../../task/boundary";
import type { ToolContext } from "../home/tool-context";
import { readableSkillsOf } from "../home/user-folders";
import { pathAndParents, tryLstat, tryReaddir, tryReadText, tryRealpath } from "../os/fs";
import { userHomeOf } from "../tools/command-files";
import type { Installed } from "./installed";
import type { Asking } from "./presets";
import { userFilesOf, withOwnEnv } from "./user-files";

/** Deep enough for `skills/GROUP/NAME/SKILL.md`. It also ends a loop of symbolic links. */
const MAX_DEPTH = 3;
const SETTINGS_FILE = /\.(md|jsonc?|toml|ya?ml|rules)$/;

const isFolder = (path: string) => tryLstat(tryRealpath(path) ?? path)?.isDirectory();
const hasContent = (path: string) => (isFolder(path) ? tryReaddir(path).length > 0 : !!tryLstat(path));

/** The file itself, or the settings files under the folder. */
function filesAt(path: string, depth = 0): string[] {
  if (!isFolder(path)) return depth === 0 || SETTINGS_FILE.test(path) ? [path] : [];
  return depth < MAX_DEPTH ? tryReaddir(path).flatMap((name) => filesAt(resolve(path, name), depth + 1)) : [];
}

/** The first variable, file or folder that could let the agent act without asking. */
function overridingSetting(agent: Installed, asking: Asking, place: ToolContext): string | undefined {
  const { variables, workspace } = place;
  const userFiles = userFilesOf(agent, place);
  const own = (names: string[]) => userFiles.filter(({ name }) => names.includes(name)).map(({ real }) => real);
  const pointers = (agent.preset?.pointers ?? []).filter((name) => variables[name]);
  const pointed = pointers.map((name) => resolve(workspace, variables[name] ?? ""));
  // Agents look for project settings in the parent folders too. Those in the home are the user's own.
  const project = pathAndParents(workspace)
    .filter((folder) => folder !== userHomeOf(place))
    .flatMap((folder) => asking.project.map((name) => resolve(folder, name)));
  return (
    asking.variables?.find((name) => variables[name]) ??
    pointers.find((name) => asking.keys.test(variables[name] ?? "")) ??
    [...project, ...own(asking.extensions ?? [])].find(hasContent) ??
    [...own(asking.user), ...(asking.sharesSkills ? readableSkillsOf(place) : []), ...pointed, ...(asking.system ?? [])]
      .flatMap((path) => filesAt(path))
      .find((file) => asking.keys.test(tryReadText(file) ?? ""))
  );
}

/** Why the agent may act without asking. Undefined if it is known to ask. */
export function riskBeforeStart(agent: Installed, place: ToolContext): UnaskedRisk | undefined {
  const { preset, isCustom, own } = agent;
  if (!preset || isCustom) return { is: "unknown" };
  if (own.mode && !preset.asking.modes?.includes(own.mode)) return { is: "setting", source: `mode = "${own.mode}"` };
  const source = overridingSetting(agent, preset.asking, withOwnEnv(agent, place));
  return source === undefined ? undefined : { is: "setting", source };
}
