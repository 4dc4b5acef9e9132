/**
 * What a hook may do unasked: what its own command line says, as if the user had approved that command. The model can change the
 * workspace, so whatever a link or a settings file there adds to that takes an approval.
 */
import { join } from "node:path";
import { type Boundary, includes, kindOf, nameIn } from "../../task/boundary";
import { commandLine } from "../../task/plain";
import { isWithin, normalized, runsLater } from "../../task/policy/paths";
import { grantsInForce, limitOn } from "../../task/policy/policy";
import { changes, type Effects, type NamedPath } from "../../task/shell/effects";
import { knownPart } from "../../task/shell/need";
import { effectsOf } from "../../task/shell/script";
import type { TaskState } from "../../task/state";
import { projectFoldersOf } from "../extensions/files";
import { readConfig } from "../home/config";
import type { ToolContext } from "../home/tool-context";
import { readableSkillsOf, userFoldersOf } from "../home/user-folders";
import { realPathOf, tryRealpath } from "../os/fs";
import { pathOutside } from "../os/programs";
import type { Opening, Shell } from "../shell/shell";
import { userHomeOf } from "../tools/command-files";
import { type CommandPlan, type CommandRequest, planCommand } from "../tools/command-plan";
import { isUsualRegistry } from "../tools/network/registries";
import type { Hook } from "./definitions";

/** These need the user's desktop, and run nothing of the workspace's. */
const NOTIFIERS =
  /^(notify-send|terminal-notifier|osascript|afplay|paplay|pw-play|aplay|say|spd-say|canberra-gtk-play)$/;
const LOGGERS = /^(jq|cat|echo|printf|date|tee|mkdir)$/;

export const projectDirOf = (context: ToolContext, { project }: Hook): string =>
  project ?? projectFoldersOf(context.workspace).at(-1) ?? context.workspace;

export const exportLine = (context: ToolContext, hook: Hook): string =>
  `export CLAUDE_PROJECT_DIR=${commandLine([projectDirOf(context, hook)])}\n`;

/** Its command, with what is needed to tell which files that names. */
export function lineOf(context: ToolContext, hook: Hook): string {
  const { command, project = context.workspace } = hook;
  const enter = project === context.workspace ? "" : `cd ${commandLine([project])} || exit\n`;
  return (command.includes("CLAUDE_PROJECT_DIR") ? exportLine(context, hook) : "") + enter + command;
}

export const effectsOfHook = (context: ToolContext, hook: Hook): Effects =>
  effectsOf(lineOf(context, hook), context.workspace, { HOME: userHomeOf(context), TMPDIR: "/tmp" });

export const namedIn = ({ paths }: Effects): NamedPath[] => paths.flatMap((path) => knownPart(path).named ?? []);

const callsOnly = ({ programs }: Effects, names: RegExp): boolean =>
  programs.size > 0 && programs.values().every((name) => names.test(name) || name === "true");

/** Whether it only calls notifiers, with fixed words that name nothing in the workspace once it starts in `/`. */
function onlyNotifies(context: ToolContext, { command }: Hook): boolean {
  const effects = effectsOf(command, "/", { HOME: userHomeOf(context), TMPDIR: "/tmp" });
  const isLiteral = !/[$`]/.test(command) && effects.paths.every(({ use }) => use === "mention");
  const isOwn = ({ path }: NamedPath) => isWithin(context.workspace, realPathOf(normalized(path)));
  return callsOnly(effects, NOTIFIERS) && isLiteral && !namedIn(effects).some(isOwn);
}

/** Whether it only writes down what it is given, and so could not have ruled against a call even if it had worked. */
export function onlyLogs(context: ToolContext, hook: Hook): boolean {
  const effects = effectsOfHook(context, hook);
  const mayAnswer = /exit|halt|decision|continue|updated/i.test(hook.command);
  return (
    callsOnly(effects, LOGGERS) && !mayAnswer && effects.paths.every(({ use }) => changes(use) || use === "mention")
  );
}

/** Only one of the user's own leaves the sandbox, and only where the task allows what has none. */
function requestOf(context: ToolContext, hook: Hook, { trust }: TaskState): CommandRequest {
  const command = lineOf(context, hook);
  if (hook.scope !== "user" || limitOn(trust, "host")) return { command };
  if (!readConfig(context.home.config).sandbox_hooks) return { command, host: true };
  if (!onlyNotifies(context, hook)) return { command };
  const path = commandLine([pathOutside(context)]);
  return { command: `cd / || exit\nunset LD_LIBRARY_PATH\nPATH=${path}\n${command}`, host: true };
}

/** Whether the command line itself names what is opened, and not by way of a link in the project. */
function isNamed(context: ToolContext, project: string, named: NamedPath[], { path, write, isHeld }: Opening): boolean {
  const leadsThere = (written: string) => {
    const real = realPathOf(written);
    return isWithin(path, real) && (!isWithin(project, written) || real === written);
  };
  if (isHeld || (!write && readableSkillsOf(context).includes(path))) return true;
  return named.some((one) => leadsThere(normalized(one.path)));
}

function isHostNamed({ command }: Hook, state: TaskState, boundary: Boundary): boolean {
  if (!/^(network|login):/.test(boundary)) return true;
  const host = nameIn(boundary);
  if (grantsInForce(state.trust, Date.now()).some((grant) => includes(grant.boundary, boundary))) return true;
  return command.includes(host) || (kindOf(boundary) === "network" && isUsualRegistry(host));
}

export type HookPlan = CommandPlan & { line: string };

export async function planHookCommand(
  context: ToolContext,
  shell: Shell,
  hook: Hook,
  state: TaskState,
): Promise<HookPlan & { isAsWritten: boolean }> {
  const request = requestOf(context, hook, state);
  const planned = { ...(await planCommand(context, shell, request, state, state.main)), line: request.command };
  const { reach, need } = planned;
  if (!reach.sandbox) return { ...planned, isAsWritten: true };
  const named = namedIn(effectsOfHook(context, hook));
  const root = projectFoldersOf(context.workspace).at(-1) ?? context.workspace;
  const isAsWritten =
    reach.open.every((opening) => isNamed(context, root, named, opening)) &&
    need.boundaries.every((boundary) => isHostNamed(hook, state, boundary));
  // `uv run ~/.claude/hooks/a.py` may run the workspace's code too, which must not get to rewrite that hook.
  const isChanged = (path: string) =>
    named.some((one) => changes(one.use) && isWithin(path, realPathOf(normalized(one.path))));
  const open = reach.open.map((one) => ({
    ...one,
    write: one.write && (!!one.isHeld || !runsLater(one.path) || isChanged(one.path)),
  }));
  const own = hook.scope === "user" && tryRealpath(join(userFoldersOf(context).claude, "hooks"));
  return {
    ...planned,
    isAsWritten,
    reach: { ...reach, open: [...(own ? [{ path: own, write: false }] : []), ...open] },
  };
}
