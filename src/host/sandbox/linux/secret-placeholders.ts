/**
 * The placeholder that a Linux sandbox mounts over a secret file, and the git filter that hides it from `git status`.
 */
import { closeSync, constants, fstatSync, openSync, readFileSync, readlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { isWithin } from "../../../task/policy/paths";
import type { Repository } from "../../git/repository";
import { ifAccessible, tryLstat, tryRealpath } from "../../os/fs";
import type { Environment } from "../../shell/environment";

const NOTICE = "# hidden by baton's sandbox\n";
const MAX_FILLED_BYTES = 64 * 1024;

/**
 * Readable, because many tools stop at a `.env` that they cannot open. It must be made `size` bytes long, because git
 * calls a file of another size changed without asking the filter.
 */
export const placeholderText = (size: number): string => NOTICE.padEnd(Math.min(size, MAX_FILLED_BYTES), "\n");

const GIT_SETTINGS = {
  // To git, a tracked placeholder holds what the index holds. An untracked one cannot be added, even by force.
  "filter.baton-hidden.clean": "git cat-file blob :%f",
  "filter.baton-hidden.smudge": "cat",
  "filter.baton-hidden.required": "true",
  // Otherwise `git reset --hard` tries to write the file again for its inode alone.
  "core.checkStat": "minimal",
};

export function withGitFilter(environment: Environment): Environment {
  const result = { ...environment };
  let count = Number(environment.GIT_CONFIG_COUNT ?? 0);
  for (const [key, value] of Object.entries(GIT_SETTINGS)) {
    result[`GIT_CONFIG_KEY_${count}`] = key;
    result[`GIT_CONFIG_VALUE_${count++}`] = value;
  }
  return { ...result, GIT_CONFIG_COUNT: String(count) };
}

/** White space would end the pattern in an attributes file. */
const patternFor = (path: string) => `/${path.replace(/[\\*?[]/g, "\\$&").replace(/\s/g, "[[:space:]]")}`;

/** The text of a regular file at exactly this path. What is copied into a sandbox must not come through a link. */
function textAt(path: string): string | undefined {
  const file = ifAccessible(() => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW));
  if (file === undefined) return undefined;
  try {
    const isExact = fstatSync(file).isFile() && readlinkSync(`/proc/self/fd/${file}`) === path;
    return isExact ? readFileSync(file, "utf8") : undefined;
  } finally {
    closeSync(file);
  }
}

/** Each repository's `info` folder as the sandbox should see it. Its rules outrank those in the working tree. */
export function infoFolders(repositories: Repository[], hiddenFiles: string[]) {
  return [...Map.groupBy(repositories, ({ commonDir }) => join(commonDir, "info"))].flatMap(([path, trees]) => {
    const patterns = trees.flatMap(({ top }) =>
      hiddenFiles.filter((file) => isWithin(top, file)).map((file) => patternFor(relative(top, file))),
    );
    if (patterns.length === 0 || tryRealpath(path) !== path || !tryLstat(path)?.isDirectory()) return [];
    const added = { exclude: "", attributes: " filter=baton-hidden" };
    const texts = new Map<string, string>();
    for (const name of ["sparse-checkout", "grafts"]) {
      const text = textAt(join(path, name));
      if (text !== undefined) texts.set(name, text);
    }
    for (const [name, suffix] of Object.entries(added))
      texts.set(name, [textAt(join(path, name)) ?? "", ...patterns.map((pattern) => pattern + suffix), ""].join("\n"));
    return { path, texts };
  });
}
