/** The outside agents that this device has: the presets and the config's own, each with its program if it is there. */
import { homedir } from "node:os";
import { basename, isAbsolute } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { isWithin } from "../../task/policy/paths";
import type { Config } from "../home/config";
import { type ProgramSearch, pathFolders } from "../os/programs";
import { PRESETS, type Preset } from "./presets";

export interface Agent {
  name: string;
  title: string;
  command: string;
  /** The command's full path. Unset if it is not installed. */
  program?: string;
  /** How to get it. */
  advice: string;
  /** How to sign in so that the login reaches the sandbox. */
  signIn: string;
  args: string[];
  /** The config replaces the preset's program with another, or its arguments, so the preset says nothing of its asking. */
  isCustom: boolean;
  preset?: Preset;
  /** Its table in the config, with `~` expanded in its paths. */
  own: Pick<Config["agents"][string], "env" | "mode" | "pass_env" | "read" | "write" | "sandbox">;
}
export type Installed = Agent & { program: string };

/** A repository must not supply the program that gets the user's login, so only the config can name one of its files. */
function programOf(command: string, { variables, workspace }: ProgramSearch): string | undefined {
  if (command.includes("/") && !isAbsolute(command)) return undefined;
  const isInWorkspace = (folder: string) =>
    !!workspace && isWithin(workspace, folder) && !isWithin(workspace, variables.HOME ?? homedir());
  const folders = pathFolders(variables).filter((folder) => !isInWorkspace(folder));
  return Bun.which(command, { PATH: folders.join(":") || "/usr/bin" }) ?? undefined;
}

function resolveAgent(name: string, { agents }: Config, search: ProgramSearch): Agent {
  const table = Object.hasOwn(agents, name) ? agents[name] : undefined;
  const { env = {}, mode, pass_env = [], read = [], write = [], sandbox = true } = table ?? {};
  const expandHome = (word: string) => word.replace(/^~(?=\/|$)/, () => search.variables.HOME ?? homedir());
  // A known program under another name still needs its login.
  const preset =
    PRESETS.get(name) ?? [...PRESETS.values()].find((it) => it.commands.includes(basename(table?.command ?? "")));
  const commands = table?.command ? [expandHome(table.command)] : (preset?.commands ?? []);
  const command = commands.find((each) => programOf(each, search)) ?? commands[0] ?? name;
  const args = (table?.args ?? preset?.args ?? []).map(expandHome);
  const advice =
    preset && !table?.command
      ? `Install it with: npm install -g ${preset.npmPackage}`
      : `Install it, or give its full path as command under [agents.${name}] in the config.`;
  return {
    name,
    title: PRESETS.get(name)?.title ?? name,
    command,
    program: programOf(command, search),
    advice,
    signIn:
      preset?.signIn ?? `Under [agents.${name}] in the config, list its key in pass_env, or its login file in write.`,
    args,
    isCustom: !preset?.commands.includes(basename(command)) || !Bun.deepEquals(args, preset.args),
    preset,
    own: { env, mode, pass_env, read: read.map(expandHome), write: write.map(expandHome), sandbox },
  };
}

const namesIn = ({ agents }: Config) => [...new Set([...PRESETS.keys(), ...Object.keys(agents)])];

/** Starts nothing, and loads no SDK. */
const knownAgents = (config: Config, search: ProgramSearch): Agent[] =>
  namesIn(config).map((name) => resolveAgent(name, config, search));

const isInstalled = (agent: Agent): agent is Installed => agent.program !== undefined;

export const installedAgents = (config: Config, search: ProgramSearch): Installed[] =>
  knownAgents(config, search).filter(isInstalled);

export function needAgent(name: string, config: Config, search: ProgramSearch): Installed {
  const names = namesIn(config);
  if (!names.includes(name))
    throw new Refusal(
      `There is no agent "${name}" on this device. Choose from ${names.join(", ")}, or add [agents.${name}] to the config.`,
    );
  const agent = resolveAgent(name, config, search);
  if (isInstalled(agent)) return agent;
  throw new Refusal(
    `${agent.title} is not installed on this device: no \`${agent.command}\` was found. ${agent.advice}`,
  );
}
