/** Builds an agent's command line, environment and private home, with only the user's files and keys that it needs. */
import { copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { StepContext } from "../../agent/ports";
import type { AgentAccess } from "../../task/boundary";
import { secretsIn } from "../../task/policy/secrets";
import { tracker } from "../history/tracker";
import type { ToolContext } from "../home/tool-context";
import { readableSkillsOf } from "../home/user-folders";
import { pathAndParents, tryReadText, tryRealpath } from "../os/fs";
import { needProgram } from "../os/programs";
import type { Variables } from "../os/variables";
import type { CommandResult, PrivateHome, ResidentProgram, Shell } from "../shell/shell";
import { bytesOf } from "../tools/command-files";
import { installPathsOf } from "./install-folders";
import type { Installed } from "./installed";
import type { Preset } from "./presets";
import { outsidePaths, type UserFile, userFilesOf, withOwnEnv } from "./user-files";

const SECRET_FIELD = /(?:token|key|secret|access|refresh)["']?\s*[:=]\s*["']?([\w.+/=~-]{16,})/gi;
/** Without these it cannot reach its model through a company's proxy. */
const CERTIFICATES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR"];
/** Where and how an agent reaches its model. */
const MODEL_SETTING = /_(BASE_URL|API_BASE|MODEL)$|^(AWS|AZURE|GOOGLE|CLOUD_ML|VERTEX|OLLAMA|OTEL|DISABLE)_/;
const XDG = ["CONFIG", "DATA", "STATE", "CACHE"].map((kind) => `XDG_${kind}_HOME`);

export interface Launch {
  /** The login files and the names of the secret variables that it gets. */
  given: string[];
  /** What its first prompt has to tell it about the sandbox. */
  note?: string;
  run(input: ReadableStream<Uint8Array>, step: StepContext): Promise<CommandResult>;
}

/** The variables that it signs in with or is set up by, those that its settings name, and those that the config lets through. */
function keysOf({ name: agent, preset, own }: Installed, variables: Variables, settings: string): Variables {
  const named = new Set([...(settings.match(/\w+/g) ?? []), ...(preset?.pointers ?? [])]);
  const isSetting = (name: string) => name.startsWith(`${agent.toUpperCase()}_`) || MODEL_SETTING.test(name);
  const isWanted = (name: string, value: string | undefined) =>
    own.pass_env.includes(name) ||
    preset?.keys.test(name) ||
    (named.has(name) && name !== "HOME") ||
    (isSetting(name) && secretsIn({ [name]: value }).length === 0);
  return Object.fromEntries(Object.entries(variables).filter(([name, value]) => isWanted(name, value)));
}

function populateHome(
  { inside, outside }: PrivateHome,
  userFiles: UserFile[],
  { files = {}, omit }: NonNullable<Preset["sandboxed"]>,
): void {
  const prepare = (name: string) => {
    mkdirSync(dirname(join(outside, name)), { recursive: true });
    return join(outside, name);
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(prepare(name), text);
  for (const { name, real, is } of userFiles) {
    if (is === "file" && omit) writeFileSync(prepare(name), readFileSync(real, "utf8").replace(omit, ""));
    else if (is === "file") copyFileSync(real, prepare(name));
    else if (real !== join(inside, name)) symlinkSync(real, prepare(name));
  }
}

export function launchOf(
  agent: Installed,
  reach: AgentAccess["reach"],
  context: ToolContext,
  shell: Shell,
  onConfined: ResidentProgram["onConfined"],
): Launch {
  const { program, args, preset, own } = agent;
  const place = withOwnEnv(agent, context);
  const userFiles = userFilesOf(agent, place);
  const values = [...CERTIFICATES, ...(preset?.pointers ?? [])].flatMap((name) => place.variables[name] || []);
  const pointed = outsidePaths(values, place);
  const contentsOf = (kind: UserFile["is"]) =>
    userFiles.map(({ real, is }) => (is === kind && bytesOf(real)?.toString()) || "").join("\n");
  // Only what the agent cannot rewrite may name a secret.
  const settings = [contentsOf("file"), ...pointed.map(tryReadText), ...values].join("\n");
  const keys = { ...keysOf(agent, context.variables, settings), ...place.credentials, ...own.env };
  const written = [...`${settings}\n${contentsOf("login")}`.matchAll(SECRET_FIELD)].flatMap(([, value = ""]) =>
    /\d/.test(value) ? value : [],
  );
  place.masker.learn([...secretsIn(keys), ...written]);
  const logins = userFiles.filter(({ is }) => is === "login").map(({ real }) => real);

  async function runSandboxed(input: ReadableStream<Uint8Array>, step: StepContext): Promise<CommandResult> {
    const home = await shell.home();
    populateHome(home, userFiles, preset?.sandboxed ?? {});
    // A sandbox shows this folder only if it is there at the start, and attachments can come later.
    mkdirSync(join(place.home.task(place.task), "attachments"), { recursive: true });
    const real = (paths: string[]) => paths.flatMap((path) => tryRealpath(path) ?? []);
    const folders = userFiles.filter(({ is }) => is === "folder").map(({ real }) => real);
    const open = [
      ...[...installPathsOf(agent, place), ...folders, ...readableSkillsOf(context), ...pointed, ...real(own.read)].map(
        (path) => ({
          path,
          write: false,
        }),
      ),
      ...[...logins, ...real(own.write)].map((path) => ({ path, write: true })),
    ];
    const moved = preset ? [...XDG, ...preset.folders.flatMap(({ variable }) => variable ?? [])] : XDG;
    const unset = Object.fromEntries(moved.map((name) => [name, undefined]));
    const variables = preset ? { ...preset.sandboxed?.env, ...keys, ...unset } : { ...unset, ...keys };
    const start = [needProgram("env", place), `HOME=${home.inside}`, pathInSandbox(program, place)];
    const argv = [...start, ...args];
    const { scratchFolder } = preset ?? {};
    const drafts = scratchFolder
      ? [...pointed, ...real(pathAndParents(place.workspace).map((top) => join(top, scratchFolder)))]
      : [];
    const { uncopied } = reach === "write" ? await tracker(place).coverage() : { uncopied: [] };
    const confinement = {
      sandbox: true,
      write: reach === "write",
      network: true,
      open,
      drafts,
      uncopied: uncopied.map((path) => join(place.workspace, path)),
      ownHome: true,
    } as const;
    return shell.serve({ argv, variables, input, onConfined }, confinement, step);
  }

  return {
    given: [...logins, ...Object.keys(keys).filter((name) => secretsIn({ [name]: keys[name] }).length > 0)],
    note: reach === "host" ? undefined : preset?.sandboxed?.note,
    run: (input, step) =>
      reach === "host"
        ? shell.serve({ argv: [program, ...args], variables: keys, input, onConfined }, { sandbox: false }, step)
        : runSandboxed(input, step),
  };
}

/** A version manager's shim must be run under its own name. But a link that is not on the PATH is hidden by the sandbox. */
const pathInSandbox = (program: string, { variables }: ToolContext): string =>
  variables.PATH?.split(":").includes(dirname(program)) ? program : (tryRealpath(program) ?? program);
