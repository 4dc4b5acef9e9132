/**
 * The placeholder that a Linux sandbox mounts over a secret file, and the git filter that hides it from `git status`.
 * A command that reads one is told so, and a copy of one is removed.
 */
import {
  chmodSync,
  closeSync,
  constants,
  fstatSync,
  openSync,
  readFileSync,
  readlinkSync,
  type Stats,
  truncateSync,
  unlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join, relative } from "node:path";
import { isWithin } from "../../../task/policy/paths";
import type { Repository } from "../../git/repository";
import { ifAccessible, readInto, tryLstat, tryRealpath } from "../../os/fs";
import type { Attendant, Note } from "../../shell/worker-pool";

const NOTICE = "# hidden by baton's sandbox\n";
const MAX_NAMED = 8;
const MAX_FILLED_BYTES = 64 * 1024;
/** Of the files that one command wrote, and of each one's start. */
const [MAX_SEARCHED_FILES, MAX_SEARCHED_BYTES] = [5000, 256 * 1024];

/**
 * Readable, because a refused open leaves no trace, and many tools pass over it in silence. It must be made `size`
 * bytes long, because git calls a file of another size changed without asking the filter.
 */
const placeholderText = (size: number): string => NOTICE.padEnd(Math.min(size, MAX_FILLED_BYTES), "\n");

/** Whether a file in the user's folders is only a copy of a placeholder. */
function isPlaceholderCopy(path: string): boolean {
  const { size = 0 } = tryLstat(path) ?? {};
  return size > 1 && size <= MAX_FILLED_BYTES && textAt(path) === placeholderText(size).slice(0, size);
}

/** Removes those of a command's files that are only a placeholder's copy, and names those that hold one among more. */
export function removePlaceholderCopies(written: string[]): Note[] {
  const copies = written.filter(isPlaceholderCopy);
  for (const path of copies) unlinkSync(path);
  const buffer = Buffer.allocUnsafe(written.length > 0 ? MAX_SEARCHED_BYTES : 0);
  const startOf = (path: string) => buffer.subarray(0, ifAccessible(() => readInto(buffer, path, 0)) ?? 0);
  const mixed = written
    .slice(0, MAX_SEARCHED_FILES)
    .filter((path) => tryLstat(path)?.isFile() && startOf(path).includes(NOTICE));
  const removal = { text: `The sandbox removed ${listOf(copies)}, which held only the blank.`, isUndone: true };
  const warning = {
    text: `The blank was written into ${listOf(mixed)}, in place of the real text. Mend or remove that.`,
  };
  return [...(copies.length > 0 ? [removal] : []), ...(mixed.length > 0 ? [warning] : [])];
}

const listOf = (names: string[]): string =>
  names.slice(0, MAX_NAMED).join(", ") + (names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : "");

/** One sandbox's placeholders. A read shows in a placeholder's access time, which a read-only mount would not keep. */
export class Placeholders implements Attendant {
  private readonly all = new Map<string, { file: string; real: Stats; changedMs?: number }>();

  constructor(private readonly workspace: string) {}

  get paths(): string[] {
    return [...this.all.keys()];
  }

  /** `file` is where the daemon writes it. */
  add(path: string, real: Stats, file: string): void {
    writeFileSync(file, placeholderText(real.size));
    truncateSync(file, real.size);
    chmodSync(file, (real.mode & 0o555) | 0o400);
    this.all.set(path, { file, real });
    this.rewind(path);
  }

  private rewind(path: string): void {
    const entry = this.all.get(path);
    if (!entry) return;
    utimesSync(entry.file, 0, entry.real.mtime);
    entry.changedMs = tryLstat(entry.file)?.ctimeMs;
  }

  report(): Note[] {
    const used = [...this.all].flatMap(([path, { file, real, changedMs }]) => {
      const now = tryLstat(file);
      return now && (now.ctimeMs !== changedMs || (now.atimeMs > 0 && real.size > 0)) ? path : [];
    });
    if (used.length === 0) return [];
    for (const path of used) this.rewind(path);
    const names = used.map((path) => (isWithin(this.workspace, path) ? relative(this.workspace, path) : path));
    const needs = JSON.stringify(names.slice(0, MAX_NAMED).map((name) => `secret:${name}`));
    const text = `The sandbox hides ${listOf(names)}, which may hold secrets, so what was read there was blank. If the result depends on that, run it again with \`needs: ${needs}\`, which asks the user.`;
    return [{ text, isBlankRead: true }];
  }

  close(): void {
    for (const { file } of this.all.values()) ifAccessible(() => unlinkSync(file));
  }
}

export const PLACEHOLDER_GIT_SETTINGS = {
  // To git, a tracked placeholder holds what the index holds. An untracked one cannot be added, even by force.
  "filter.baton-hidden.clean": "git cat-file blob :%f",
  "filter.baton-hidden.smudge": "cat",
  "filter.baton-hidden.required": "true",
  // Otherwise `git reset --hard` tries to write the file again for its inode alone.
  "core.checkStat": "minimal",
  // The `info` folder that holds the filter's rules is read-only.
  "repack.updateServerInfo": "false",
};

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
