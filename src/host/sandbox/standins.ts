/** What a Linux sandbox shows in place of a secret file, and what keeps git from taking that for a change. */
import { join, relative } from "node:path";
import { namesIn, realOf, statOf, textOf, within } from "./disk";
import type { Environment } from "./environment";
import type { Repository } from "./repository";

const NOTICE = "# hidden by baton's sandbox\n";
const MAX_FILLED_BYTES = 64 * 1024;

/**
 * Readable, because many tools stop at a `.env` that they cannot open. It must be made `size` bytes long, because git
 * calls a file of another size changed without asking the filter.
 */
export const standInText = (size: number): string => NOTICE.padEnd(Math.min(size, MAX_FILLED_BYTES), "\n");

/** To git, a tracked stand-in holds what the index holds. An untracked one is ignored, and cannot be added by force. */
const FILTER = { clean: "git cat-file blob :%f", smudge: "cat", required: "true" };

export function withGitFilter(environment: Environment): Environment {
  const result = { ...environment };
  let count = Number(environment.GIT_CONFIG_COUNT ?? 0);
  for (const [key, value] of Object.entries(FILTER)) {
    result[`GIT_CONFIG_KEY_${count}`] = `filter.baton-hidden.${key}`;
    result[`GIT_CONFIG_VALUE_${count++}`] = value;
  }
  return { ...result, GIT_CONFIG_COUNT: String(count) };
}

/** White space would end the pattern in an attributes file. */
const patternFor = (path: string) => `/${path.replace(/[\\*?[]/g, "\\$&").replace(/\s/g, "[[:space:]]")}`;

export interface InfoFolder {
  path: string;
  /** Texts that replace the real files. */
  made: Record<string, string>;
  /** The names of its other files. */
  others: string[];
}

/** Each repository's `info` folder as the sandbox should see it. Its rules outrank those in the working tree. */
export function infoFolders(repositories: Repository[], hiddenFiles: string[]): InfoFolder[] {
  return [...Map.groupBy(repositories, ({ common }) => join(common, "info"))].flatMap(([path, trees]) => {
    const patterns = trees.flatMap(({ top }) =>
      hiddenFiles.filter((file) => within(file, top)).map((file) => patternFor(relative(top, file))),
    );
    if (patterns.length === 0 || realOf(path) !== path || !statOf(path)?.isDirectory()) return [];
    // A link here could point at a secret.
    const files = namesIn(path).filter((name) => statOf(join(path, name))?.isFile());
    const extend = (name: string, suffix: string) =>
      `${files.includes(name) ? textOf(join(path, name)) : ""}\n${patterns.map((pattern) => `${pattern}${suffix}\n`).join("")}`;
    const made = { exclude: extend("exclude", ""), attributes: extend("attributes", " filter=baton-hidden") };
    return { path, made, others: files.filter((name) => !(name in made)) };
  });
}
