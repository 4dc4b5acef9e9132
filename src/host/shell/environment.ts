/** Filters the environment variables that a command is given: no secrets, and in a sandbox nothing of the host's. */
import { secretsIn } from "../../task/policy/secrets";
import type { Variables } from "../os/variables";

export type Environment = Record<string, string>;

/** These make bash run code before the command that was approved, code that could set the secrets again. */
const SHELL_START_UP = /^(BASH_ENV|ENV|SHELLOPTS|BASHOPTS|BASH_FUNC_.*)$/;
/** These name things that a sandbox cannot reach. */
const HOST_ONLY =
  /^(DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|SSH_AUTH_SOCK|SSH_AGENT_PID|GPG_AGENT_INFO|TMUX|TMUX_PANE|STY|DBUS_\w+|XDG_RUNTIME_DIR|BATON_HOME|TMPDIR|TMP|TEMP)$/;
/** Named like a secret, but git fails without it when GIT_CONFIG_COUNT is set. */
const GIT_SETTING_NAME = /^GIT_CONFIG_KEY_\d+$/;

function only(variables: Variables, keep: (name: string, value: string) => boolean): Environment {
  const kept: Environment = {};
  for (const [name, value] of Object.entries(variables))
    if (value !== undefined && keep(name, value)) kept[name] = value;
  return kept;
}

export const definedOnly = (variables: Variables): Environment => only(variables, () => true);

/** An editor or a password prompt would wait for a person who is not there. */
export const UNATTENDED: Environment = { GIT_EDITOR: "true", GIT_TERMINAL_PROMPT: "0" };

export function withoutSecrets(variables: Variables, modelKeys: string[]): Environment {
  const keys = modelKeys.flatMap((name) => variables[name] || []);
  return only(variables, (name, value) => {
    if (GIT_SETTING_NAME.test(name)) return true;
    const secret = modelKeys.includes(name) || keys.includes(value) || secretsIn({ [name]: value }).length > 0;
    return !secret && !SHELL_START_UP.test(name);
  });
}

/** cargo cannot run a test without writing what it builds. */
const BUILD_ELSEWHERE = { CARGO_TARGET_DIR: "/tmp/cargo-target" };

export const forSandbox = (environment: Environment, write: boolean): Environment => ({
  ...only(environment, (name) => !HOST_ONLY.test(name)),
  ...(!write && BUILD_ELSEWHERE),
});
