/** Starts an agent's process with what it needs of the user's, and no more. */
import { copyFileSync, mkdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import type { StepContext } from "../../agent/ports";
import type { Outsider } from "../../task/outside-agent";
import { isWithin } from "../../task/policy/paths";
import { secretsIn } from "../../task/policy/secrets";
import type { ToolContext } from "../home/tool-context";
import { pathAndParents, tryReadText, tryRealpath } from "../os/fs";
import { needProgram } from "../os/programs";
import type { Variables } from "../os/variables";
import type { CommandResult, PrivateHome, ResidentProgram, Shell } from "../shell/shell";
import { bytesOf, userHomeOf } from "../tools/command-files";
import { codeOf } from "./install-folders";
import type { Installed } from "./installed";

const SECRET_FIELD = /(?:token|key|secret|access|refresh)["']?\s*[:=]\s*["']?([\w.+/=~-]{16,})/gi;
/** Without these it cannot reach its model through a company's proxy. */
const CERTIFICATES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR"];
const XDG = ["CONFIG", "DATA", "STATE", "CACHE"].map((kind) => `XDG_${kind}_HOME`);

/** One of the user's files or folders. `name` is its path in the agent's private home. */
interface Belonging {
  name: string;
  real: string;
  is: "login" | "file" | "folder";
}

export interface Launch {
  /** The login files and the names of the secret variables that it gets. */
  given: string[];
  run(input: ReadableStream<Uint8Array>, execution: StepContext): Promise<CommandResult>;
}

function belongingsOf({ preset }: Installed, place: ToolContext): Belonging[] {
  const home = userHomeOf(place);
  return (preset?.folders ?? []).flatMap(({ usual, variable = "", settings = [], login = [] }) =>
    [...settings, ...login].flatMap((entry): Belonging[] => {
      const real = tryRealpath(join(place.variables[variable] || join(home, usual), entry));
      const is = real && statSync(real).isDirectory() ? "folder" : login.includes(entry) ? "login" : "file";
      return real ? [{ name: join(usual, entry), real, is }] : [];
    }),
  );
}

/** The secrets that it signs in with, those that its settings name, and those that the config lets through. */
function keysOf({ preset, own }: Installed, variables: Variables, settings: string): Variables {
  const named = new Set(settings.match(/\w+/g));
  const isWanted = (name: string, value: string | undefined) =>
    own.pass_env.includes(name) ||
    ((preset?.keys.test(name) || named.has(name)) && secretsIn({ [name]: value }).length > 0);
  return Object.fromEntries(Object.entries(variables).filter(([name, value]) => isWanted(name, value)));
}

function furnish({ inside, outside }: PrivateHome, belongings: Belonging[], files: Record<string, string>): void {
  const prepare = (name: string) => {
    mkdirSync(dirname(join(outside, name)), { recursive: true });
    return join(outside, name);
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(prepare(name), text);
  for (const { name, real, is } of belongings) {
    if (is === "file") copyFileSync(real, prepare(name));
    else if (real !== join(inside, name)) symlinkSync(real, prepare(name));
  }
}

export function launchOf(
  agent: Installed,
  reach: Outsider["reach"],
  given: ToolContext,
  shell: Shell,
  onConfined: ResidentProgram["onConfined"],
): Launch {
  const { program, args, preset, own } = agent;
  const place = { ...given, variables: { ...given.variables, ...own.env } };
  const belongings = belongingsOf(agent, place);
  const values = [...CERTIFICATES, ...(preset?.pointers ?? [])].flatMap((name) => place.variables[name] || []);
  const pointed = values.flatMap(
    (path) => (isAbsolute(path) && !isWithin(place.workspace, path) && tryRealpath(path)) || [],
  );
  const contentsOf = (kind: Belonging["is"]) =>
    belongings.map(({ real, is }) => (is === kind && bytesOf(real)?.toString()) || "").join("\n");
  // Only what the agent cannot rewrite may name a secret.
  const settings = [contentsOf("file"), ...pointed.map(tryReadText), ...values].join("\n");
  const keys = { ...keysOf(agent, given.variables, settings), ...place.credentials, ...own.env };
  const written = [...`${settings}\n${contentsOf("login")}`.matchAll(SECRET_FIELD)].flatMap(([, value = ""]) =>
    /\d/.test(value) ? value : [],
  );
  place.masker.learn([...secretsIn(keys), ...written]);
  const logins = belongings.filter(({ is }) => is === "login").map(({ real }) => real);

  async function confined(input: ReadableStream<Uint8Array>, execution: StepContext): Promise<CommandResult> {
    const home = await shell.home();
    furnish(home, belongings, preset?.confined?.files ?? {});
    // A sandbox shows this folder only if it is there at the start, and attachments can come later.
    mkdirSync(join(place.home.task(place.task), "attachments"), { recursive: true });
    const real = (paths: string[]) => paths.flatMap((path) => tryRealpath(path) ?? []);
    const folders = belongings.filter(({ is }) => is === "folder").map(({ real }) => real);
    const open = [
      ...[...codeOf(agent, place), ...folders, ...pointed, ...real(own.read)].map((path) => ({ path, write: false })),
      ...[...logins, ...real(own.write)].map((path) => ({ path, write: true })),
    ];
    const moved = preset ? [...XDG, ...preset.folders.flatMap(({ variable }) => variable ?? [])] : XDG;
    const unset = Object.fromEntries(moved.map((name) => [name, undefined]));
    const variables = preset ? { ...preset.confined?.env, ...keys, ...unset } : { ...unset, ...keys };
    const start = [needProgram("env", place), `HOME=${home.inside}`, visible(program, place)];
    const argv = [...start, ...(preset?.confined?.args ?? []), ...args];
    const { scribbles } = preset ?? {};
    const drafts = scribbles
      ? [...pointed, ...real(pathAndParents(place.workspace).map((top) => join(top, scribbles)))]
      : [];
    const confinement = { sandbox: true, write: reach === "write", network: true, open, drafts } as const;
    return shell.serve({ argv, variables, input, onConfined }, confinement, execution);
  }

  return {
    given: [...logins, ...Object.keys(keys).filter((name) => secretsIn({ [name]: keys[name] }).length > 0)],
    run: (input, execution) =>
      reach === "host"
        ? shell.serve({ argv: [program, ...args], variables: keys, input, onConfined }, { sandbox: false }, execution)
        : confined(input, execution),
  };
}

/** A version manager's link goes by its own name. But a link that is not on the PATH is out of the sandbox's sight. */
const visible = (program: string, { variables }: ToolContext): string =>
  variables.PATH?.split(":").includes(dirname(program)) ? program : (tryRealpath(program) ?? program);
