/** Tells the model when the sandbox is the likely reason that a command failed, and how to ask for more. */
import { basename } from "node:path";
import type { StepContext } from "../../agent/ports";
import { pathAndParents, tryLstat } from "../os/fs";
import type { Confinement } from "../shell/shell";
import type { Layout } from "./layout";

/** How much of the start and of the end of a command's output is searched for the reason. */
const EVIDENCE_CHARS = 8000;
const MAX_PATHS_CHECKED = 50;
const MAX_NAMED = 8;

const NO_NETWORK =
  /could(n't| not) resolve (host|proxy)|name resolution|name or service not known|nodename nor servname|network is unreachable|\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b|getaddrinfo|failed to lookup address|dial tcp|UnknownHost/i;
const UNRESOLVED = /(?:resolve host(?:name)?:?|ENOTFOUND|EAI_AGAIN|lookup|host=') ?([a-z\d-]+(?:\.[a-z\d-]+)+)/i;
const REFUSED = /(failed to|couldn't|unable to|could not) connect|connection ?refused|ECONNREFUSED|fetch failed/i;
const NO_SIGNATURE = /failed to sign the data|Couldn't load public key|unable to sign the tag/i;
const NO_LOGIN =
  /could not read Username|Permission denied \(publickey|\b(E401|ENEEDAUTH)\b|gh auth login|status( code)?: 401|no token found for/;
const SUBMODULE = /clone of '(https:\/\/[^']+)' into submodule/;
const NO_VARIABLE =
  /[Ee]nv(ironment)? ?[Vv]ar|KeyError: '[A-Z_]+'|\b[A-Z]+_[A-Z_]+\W{0,2} (is |must be )?(not set|not defined|missing|required|set)\b/;
const NO_WRITING = /read-only file system|\bEROFS\b|resource busy|\bEBUSY\b|could not (lock|write) config file/i;
const HOOK_PLACE = /\.git\/(config|hooks)\b|\.husky\b/;
const isHookPlace = (path: string) => /\/(\.git\/(config|hooks)|\.husky)$/.test(path);
const GIT_STOPPED = /unable to (unlink old|create file|write upstream)/i;
const ONLY_IN_PLACE = /resource busy|EBUSY|file exists|not a directory|non-directory/i;
const NO_ACCESS =
  /operation not permitted|\bEPERM\b|no new privileges|(can't|cannot|unable to) open display|authentication agent|docker daemon|(connect to|session) bus/i;
const DENIED = /permission denied|not permitted|EACCES|EPERM|resource busy|EBUSY|read-only/i;
const NOT_THERE = /no such file|ENOENT|not found|cannot (access|find|open)|can't open/i;

export const ASK_HOST =
  "If it is needed, run the command again with `host: true`, which asks the user to run it with no sandbox.";
const ASK_BY_NAME = "If it is needed, give its path as an argument, which asks the user to open it.";
const withNeeds = (needs: string[]) => `with \`needs: ${JSON.stringify(needs)}\`, which asks the user.`;
const askFor = (...needs: string[]) => `If it is needed, run the command again ${withNeeds(needs)}`;

/** Keeps the ends of what a command prints. */
export class Evidence {
  private readonly kept = { all: ["", ""], errors: ["", ""] };
  private readonly isMerged: boolean;

  constructor(readonly command: string) {
    this.isMerged = /2>&1|\|&/.test(command);
  }

  watching(execution: StepContext): StepContext {
    const keep = (ends: string[], text: string) => {
      const [head = "", tail = ""] = ends;
      const room = EVIDENCE_CHARS - head.length;
      ends.splice(0, 2, head + text.slice(0, room), (tail + text.slice(room)).slice(-EVIDENCE_CHARS));
    };
    return {
      ...execution,
      output: (text, source) => {
        keep(this.kept.all, text);
        if (this.isMerged || source === "stderr") keep(this.kept.errors, text);
        return execution.output(text, source);
      },
    };
  }

  /** A pipe or a later command can hide a failure's exit status, so the errors of one that succeeded count too. */
  of(exit: number): string {
    return this.kept[exit === 0 ? "errors" : "all"].join("");
  }
}

/** Names the user's variables that a command has referred to, and did not have. `scripts` is what it names that is text. */
export function explainVariables(
  withheld: string[],
  evidence: Evidence,
  exit: number,
  scripts: string,
): string | undefined {
  const text = `${evidence.command}\n${scripts}`;
  const used = new Set(
    [...text.matchAll(/(?:\$\{?|\$\(|printenv |env\w*\W{1,3}(?:get\W{1,2})?)(\w+)/gi)].map(([, name]) => name),
  );
  const named = new Set(exit === 0 ? [] : evidence.of(exit).match(/\w+/g));
  const missed = withheld.filter((name) => used.has(name) || named.has(name)).slice(0, MAX_NAMED);
  if (missed.length > 0)
    return `The user has set ${missed.join(", ")}, which commands are not given. ${askFor(...missed.map((name) => `env:${name}`))}`;
  const isListing = /(^|[;&|] *)(printenv|env) *($|[;&|>])/.test(evidence.command);
  return isListing && withheld.length > 0
    ? "Of the user's variables, commands are given only the harmless ones."
    : undefined;
}

/** `machinePorts` lists the ports on which the user's own programs listen. */
async function explainNetwork(
  command: string,
  output: string,
  exit: number,
  reach: Confinement,
  machinePorts: () => Promise<number[]>,
) {
  // With -s, curl says nothing.
  const isSilent = exit !== 0 && output === "" && /\b(curl|wget)\b/.test(command);
  if (reach.network || !(NO_NETWORK.test(output) || REFUSED.test(output) || isSilent)) return undefined;
  const numbers = new Set(`${command} ${output}`.match(/\b\d{2,5}\b/g)?.map(Number));
  const port =
    /localhost|127\.0\.0\.1|::1/.test(command + output) && (await machinePorts()).find((one) => numbers.has(one));
  if (port)
    return `The sandbox has a loopback of its own, and does not reach the user's port ${port}. ${askFor(`network:localhost:${port}`)}`;
  const { hosts = [], isUnannounced } = reach.proxy ?? {};
  if (hosts.length > 0 && !isUnannounced)
    return NO_NETWORK.test(output)
      ? `The sandbox connects only through the proxy in HTTPS_PROXY, which this program may ignore. ${askFor("network")}`
      : undefined;
  const host = UNRESOLVED.exec(output)?.[1];
  const more = host
    ? askFor(`network:${host}`)
    : "If the command needs more, run it again with `network: true`, which asks the user.";
  return `The sandbox has no network: it reaches only servers that this task started in it. ${more}`;
}

/**
 * Installers of hooks, such as husky, succeed though they were refused, and commits would then skip the hooks. So this
 * names all that one needs, for a single ask. `undone` are the protected paths that were taken back.
 */
export function explainHooks(
  evidence: Evidence,
  exit: number,
  { rules }: Layout,
  { rewritesTree }: Confinement,
  undone: string[],
): string | undefined {
  const refusals = evidence
    .of(exit)
    .split("\n")
    .filter((line) => NO_WRITING.test(line) || DENIED.test(line));
  const isInstalling = refusals.some((line) => HOOK_PLACE.test(line)) && !GIT_STOPPED.test(evidence.of(exit));
  const locked = rules.flatMap(([path, access]) =>
    isInstalling && access === "read" && isHookPlace(path) ? path : [],
  );
  const needs = [...undone, ...locked].slice(0, MAX_NAMED).map((path) => `write:${path}`);
  if (needs.length === 0) return undefined;
  // A second checkout or merge finds nothing to do.
  if (rewritesTree && !isInstalling)
    return `If it is needed, run \`git restore\` on the files that git now lists as changed, or else the command again, ${withNeeds(needs)}`;
  const refused =
    "The sandbox keeps git's config and hooks read-only, so hooks that this was to install will not run. ";
  return `${isInstalling ? refused : ""}${askFor(...needs)}`;
}

/** A program's own words may name no path, as SQLite's do not. Another read-only path that they do name comes first. */
function explainPreserved(output: string, { uncopied = [] }: Confinement, rules: Layout["rules"]): string | undefined {
  const refusals = output.split("\n").filter((line) => DENIED.test(line) || /readonly database/.test(line));
  const closed = rules.flatMap(([path, access]) => (access === "read" ? path : []));
  const named = closed.filter((path) =>
    refusals.some((line) => line.includes(basename(path)) && (uncopied.includes(path) || mentions(line, path))),
  );
  const paths = (named.length > 0 ? named : closed).filter((path) => uncopied.includes(path)).slice(0, MAX_NAMED);
  if (refusals.length === 0 || paths.length === 0) return undefined;
  return `The sandbox keeps ${paths.join(", ")} read-only, because undo can hold no copy. ${askFor(...paths.map((path) => `write:${path}`))}`;
}

export async function explainBlock(
  evidence: Evidence,
  exit: number,
  reach: Confinement,
  { rules }: Layout,
  machinePorts: () => Promise<number[]>,
): Promise<string | undefined> {
  const [{ command }, output] = [evidence, evidence.of(exit)];
  if (exit === 0 && output === "") return undefined;
  if (NO_SIGNATURE.test(output) && !reach.proxy?.signature)
    return `git is set to sign, and the user's key is outside the sandbox. ${askFor("sign")}`;
  const submodule = NO_LOGIN.test(output) && URL.parse(SUBMODULE.exec(output)?.[1] ?? "");
  if (submodule && !reach.proxy?.logins.some(({ url }) => url === submodule.href))
    return `The project names this submodule's address, so it was tried without the user's login. ${askFor(`login:${submodule.host}`)}`;
  if (NO_LOGIN.test(output) && !reach.proxy?.logins.length)
    return `The user's logins stay outside the sandbox. Run git, gh or the package manager itself, not a script around it, or name the host. ${askFor("login:HOST")}`;
  const offline = await explainNetwork(command, output, exit, reach, machinePorts);
  if (offline) return offline;

  const denials = output.split("\n").filter((line) => DENIED.test(line));
  const hidden = rules.find(([path, access]) => access === "hide" && denials.some((line) => mentions(line, path)));
  if (hidden) return `The sandbox hides ${hidden[0]}, which may hold secrets. ${ASK_BY_NAME}`;

  const settings = rules.find(([path, access]) => access === "hide" && basename(path).startsWith(".env"));
  if (settings && exit !== 0 && NO_VARIABLE.test(output))
    return `The sandbox hides ${settings[0]}. ${askFor(`secret:${settings[0]}`)}`;

  const preserved = explainPreserved(output, reach, rules);
  if (preserved) return preserved;

  if (GIT_STOPPED.test(output) && reach.write) {
    const stopped = "git may have stopped half way, at a protected file. See `git status`";
    return reach.rewritesTree
      ? `${stopped}. To finish, give \`needs: ["write:PATH"]\` for each protected folder or file, which asks the user.`
      : `${stopped}, and run the git command itself, not a script around it.`;
  }
  if (reach.open.some(({ write, isHeld, isNew }) => write && !isHeld && !isNew) && ONLY_IN_PLACE.test(output))
    return `Outside the workspace the sandbox can write to a file, but not remove it, rename it or make a folder. ${ASK_HOST}`;
  const temporary = process.platform === "linux" ? "/tmp" : "$TMPDIR";
  if (NO_WRITING.test(output) || (process.platform === "darwin" && /operation not permitted/i.test(output)))
    return reach.write
      ? `The sandbox allows writing only in the workspace and ${temporary}, and not to git's config and hooks, secret files or files that run later. To ask the user for a path, give it as an argument. Otherwise, use \`host: true\`.`
      : `The sandbox kept the workspace read-only for this command. Only ${temporary} is writable.`;

  const access = new Map(rules);
  const isUnmounted = (path: string) =>
    ["hide", "scratch", "empty", undefined].includes(
      access.get(pathAndParents(path).find((outer) => access.has(outer)) ?? ""),
    );
  const errors = output.split("\n").filter((line) => NOT_THERE.test(line));
  const paths = errors.flatMap((line) => line.match(/(?<![\w.])(\/[^\s'"`:,()/]+)+/g) ?? []);
  const unseen = paths.slice(0, MAX_PATHS_CHECKED).find((path) => isUnmounted(path) && tryLstat(path));
  if (unseen) return `The sandbox does not show ${unseen}, which is outside the workspace. ${ASK_BY_NAME}`;

  if (NO_ACCESS.test(output))
    return `The sandbox keeps commands from the display, other programs' sockets and higher privileges. ${ASK_HOST}`;
  return undefined;
}

function mentions(text: string, path: string): boolean {
  const name = basename(path);
  return text.includes(path) || (name.includes(".") && text.split(/[\s'"`:=/<>;()]+/).includes(name));
}
