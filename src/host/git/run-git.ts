/**
 * Runs git outside the sandbox, on a repository that may be untrusted. Only plumbing that never reads a working file
 * may be passed here, so no filter, diff driver or textconv has cause to run, unless the caller turns them off. Hooks, fsmonitor and fetching are off.
 */
import { delimiter, isAbsolute, join } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { isWithin } from "../../task/policy/paths";
import { nameOf, rawPath } from "../os/file-names";
import { textIfPresent } from "../os/fs";
import type { Variables } from "../os/variables";
import { GitConfig } from "./config";
import { type Repository, repositoryAround } from "./repository";

const SETTINGS: [string, string][] = [
  ["core.fsmonitor", "false"],
  ["core.hooksPath", "/dev/null"],
  ["core.splitIndex", "false"],
  ["core.warnAmbiguousRefs", "false"],
  ["gc.auto", "0"],
  ["maintenance.auto", "false"],
];

const VARIABLES = {
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_CONFIG_GLOBAL: "/dev/null",
  // A partial clone fetches what it lacks, through whatever transport program its config names.
  GIT_NO_LAZY_FETCH: "1",
  GIT_ALLOW_PROTOCOL: "none",
  GIT_NO_REPLACE_OBJECTS: "1",
  GIT_OPTIONAL_LOCKS: "0",
  // Reflog entries need a name.
  GIT_COMMITTER_NAME: "baton",
  GIT_COMMITTER_EMAIL: "baton@localhost",
  LC_ALL: "C",
};

export interface GitOptions {
  /** Lines, or with `-z` among the arguments, NUL-ended fields. */
  input?: string[];
  /** A file, or the bytes themselves. */
  from?: string | Uint8Array;
  to?: string;
  /** Exit status 1 means "there is none". */
  optional?: boolean;
  /** What it printed before it failed is still of use. */
  isPartial?: boolean;
  settings?: [string, string][];
  /** They replace those that keep the user's own config out. */
  variables?: Variables;
  timeoutMs?: number;
  /** An index file in place of the repository's own. */
  index?: string;
}

const endOf = (args: string[]): string => (args.includes("-z") || args.includes("--pathspec-file-nul") ? "\0" : "\n");

/** Returns the output's lines, or with `-z` its fields. */
export async function git(repository: Repository, args: string[], options: GitOptions = {}): Promise<string[]> {
  // Latin-1 keeps each byte, so that names are split before they are decoded.
  const fields = (await gitBytes(repository, args, options)).toString("latin1").split(endOf(args)).slice(0, -1);
  return fields.map((field) => (/[\x80-\xff]/.test(field) ? field.split("/").map(decoded).join("/") : field));
}

export async function gitBytes({ top, gitDir }: Repository, args: string[], options: GitOptions = {}): Promise<Buffer> {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const PATH = folders
    .filter((folder) => isAbsolute(folder) && (top === "/" || !isWithin(top, folder)))
    .join(delimiter);
  const program = Bun.which("git", { PATH });
  if (!program) throw new Refusal("The folder is a git repository, and git is not installed. Install it and retry.");

  const end = endOf(args);
  const settings = [...SETTINGS, ...(options.settings ?? [])];
  const configured = settings.flatMap(([key, value], at) => [
    [`GIT_CONFIG_KEY_${at}`, key],
    [`GIT_CONFIG_VALUE_${at}`, value],
  ]);
  const input = options.input?.length && Buffer.from(rawPath(options.input.join(end) + end));
  const child = Bun.spawn([program, "--no-pager", `--git-dir=${gitDir}`, `--work-tree=${top}`, ...args], {
    cwd: top,
    env: {
      ...VARIABLES,
      GIT_INDEX_FILE: options.index,
      ...options.variables,
      ...Object.fromEntries(configured),
      GIT_CONFIG_COUNT: `${settings.length}`,
      PATH,
    },
    stdin: typeof options.from === "string" ? Bun.file(options.from) : options.from || input || "ignore",
    stdout: options.to ? Bun.file(options.to) : "pipe",
    stderr: "pipe",
    timeout: options.timeoutMs,
  });
  const [status, errors, output] = await Promise.all([
    child.exited,
    new Response(child.stderr).text(),
    child.stdout instanceof ReadableStream ? new Response(child.stdout).arrayBuffer() : new ArrayBuffer(),
  ]);
  if (status !== 0 && !options.isPartial && !(options.optional && status === 1))
    throw new Refusal(`git ${args[0]} failed in ${top}: ${errors.trim().slice(0, 500)}`);
  return Buffer.from(output);
}

const decoded = (name: string): string => (/[\x80-\xff]/.test(name) ? nameOf(Buffer.from(name, "latin1")) : name);

/** The config as the user's own git has it in that repository, or outside any if it is yet to be made. */
export async function configIn(repository: Repository, user: Variables): Promise<GitConfig> {
  const { HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM, GIT_CONFIG_NOSYSTEM } = user;
  const variables = { HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM, GIT_CONFIG_NOSYSTEM };
  const listing = await gitBytes(repository, ["config", "--list", "--show-scope", "--null"], { variables });
  return new GitConfig(GitConfig.parse(listing.toString()).settings.filter(({ scope }) => scope !== "command"));
}

/** The paths under a folder that its repository's index names. */
export async function trackedIn(folder: string): Promise<string[]> {
  const repository = repositoryAround(folder);
  if (!repository) return [];
  const prefix = join(folder, "/").slice(join(repository.top, "/").length);
  const paths = await git(repository, ["ls-files", "-z"]);
  return paths.filter((path) => path.startsWith(prefix)).map((path) => path.slice(prefix.length));
}

/** A command that reads or writes a working file must not put it through a program that the repository names. */
export async function withoutFilters(repository: Repository, timeoutMs?: number): Promise<[string, string][]> {
  if (!/filter|include|worktreeconfig/i.test(textIfPresent(join(repository.commonDir, "config")))) return [];
  const query = ["config", "-z", "--name-only", "--get-regexp", "^filter\\."];
  const keys = await git(repository, query, { optional: true, timeoutMs });
  return keys.map((key) => [key, key.endsWith(".required") ? "false" : ""]);
}

/** Recent versions of git also take hooks from the config, whatever `core.hooksPath` says. */
export async function withoutHooks(repository: Repository): Promise<[string, string][]> {
  const query = ["config", "-z", "--name-only", "--get-regexp", "^hook\\..*\\.event$"];
  return (await git(repository, query, { optional: true })).map((key) => [key, ""]);
}
