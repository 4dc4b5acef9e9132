/** The user's trust in a repository's hooks. It is for one version of them and of their scripts, on this computer. */
import { join, relative } from "node:path";
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import { isBinary } from "../../agent/files/content";
import type { Plan } from "../../agent/ports";
import { normalized } from "../../task/policy/paths";
import type { NamedPath } from "../../task/shell/effects";
import { filesUnder, projectFoldersOf, realFileOf, startOf } from "../extensions/files";
import { isGenuine, repositoryAt } from "../git/repository";
import type { ToolContext } from "../home/tool-context";
import { textIfPresent, tryLstat, tryRealpath, writeAtomically } from "../os/fs";
import type { Hook } from "./definitions";
import { effectsOfHook, namedIn } from "./reach";

/** So that going back to a branch does not ask again. */
const KEPT_VERSIONS = 20;
const MAX_HASHED_BYTES = 1024 * 1024;
const MAX_SHOWN_BYTES = 64 * 1024;
/** What hooks leave in their folder. */
const LEFT_BEHIND = /(^|\/)(__pycache__|\.\w+_cache)\/|\.(log|jsonl|DS_Store)$/;
/** These take a script as a plain argument. */
const RUNNER = /\b(run|exec|tsx|ts-node|zx|bun|deno)\b/;
const SCRIPT = /\.([cm]?[jt]s|py|rb|pl|php|go|lua|(ba|z)?sh)$/;

/** By repository, the digests that are trusted. */
const Trusted = z.record(z.string(), z.array(z.string()));

export interface HookVersion {
  digest: string;
  scripts: Plan["inputs"];
}

const hashOf = (data: string | Uint8Array): string => Bun.SHA256.hash(data, "hex");

/** A file that is large, secret or outside the repository is not read, and its size and times stand for it. */
function versionOf(context: ToolContext, path: string): Plan["inputs"][number] {
  const name = relative(context.workspace, path);
  const real = realFileOf(context, "project", path);
  const file = real ? startOf(real, MAX_HASHED_BYTES) : undefined;
  if (file && file.size <= MAX_HASHED_BYTES) {
    const isShown = file.size <= MAX_SHOWN_BYTES && !isBinary(file.bytes);
    return { path: name, hash: hashOf(file.bytes), text: isShown ? Buffer.from(file.bytes).toString() : undefined };
  }
  const stats = tryLstat(tryRealpath(path) ?? path);
  return { path: name, hash: stats ? hashOf([stats.ino, stats.size, stats.mtimeMs].join()) : null };
}

/** Covers the hooks, the scripts that their commands name, and all that is in `.claude/hooks`. */
export function versionOfHooks(context: ToolContext, hooks: Hook[]): HookVersion {
  const paths = hooks.flatMap((hook) => {
    const isScript = ({ use, path }: NamedPath) =>
      use === "script" || (use === "mention" && RUNNER.test(hook.command) && SCRIPT.test(path));
    return namedIn(effectsOfHook(context, hook)).flatMap((named) => (isScript(named) ? normalized(named.path) : []));
  });
  for (const folder of new Set(hooks.map(({ project = "" }) => join(project, ".claude/hooks"))))
    paths.push(...filesUnder(folder, true).flatMap((name) => (LEFT_BEHIND.test(name) ? [] : join(folder, name))));
  const scripts = [...new Set(paths)].sort().map((path) => versionOf(context, path));
  const versions = scripts.map(({ path, hash }) => [path, hash]);
  return { digest: hashOf(JSON.stringify([hooks.map(({ id }) => id), versions])), scripts };
}

/** A repository's worktrees share it. */
function keyOf({ workspace }: ToolContext): string {
  const root = projectFoldersOf(workspace).at(-1) ?? workspace;
  const repository = repositoryAt(root);
  return repository && isGenuine(repository) ? repository.commonDir : root;
}

function readTrusted({ home }: ToolContext): z.infer<typeof Trusted> {
  try {
    return Trusted.parse(JSON.parse(textIfPresent(home.trustedHooks) || "{}"));
  } catch {
    throw new Refusal(`${home.trustedHooks} is damaged. Delete it, and trust each repository's hooks again.`);
  }
}

export const isTrusted = (context: ToolContext, { digest }: HookVersion): boolean =>
  !!readTrusted(context)[keyOf(context)]?.includes(digest);

/** With no version, all trust in this repository's hooks ends. */
export function setTrust(context: ToolContext, version: HookVersion | undefined): void {
  const { [keyOf(context)]: earlier = [], ...others } = readTrusted(context);
  const own = version && { [keyOf(context)]: [...new Set([version.digest, ...earlier])].slice(0, KEPT_VERSIONS) };
  writeAtomically(context.home.trustedHooks, JSON.stringify({ ...others, ...own }));
}
