/** A repository's instructions for agents: AGENTS.md and CLAUDE.md, at any depth. */
import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import type { Guide } from "../agent/ports";
import { isSecretPath, isWithin } from "../task/paths";

const NAMES = ["AGENTS.md", "CLAUDE.md"];
const MAX_GUIDE_BYTES = 64 * 1024;
/** Of the files that are given at once. Any beyond it are named, for the model to read. */
const MAX_TOTAL_BYTES = 128 * 1024;
/** What lies in these was written by others than the repository's authors. */
const FOREIGN = ["node_modules", ".git"];

/** From `top` down to `bottom`, both included. */
const descent = (top: string, bottom: string): string[] =>
  bottom === top || dirname(bottom) === bottom ? [bottom] : [...descent(top, dirname(bottom)), bottom];

export function guidesOf(workspace: string) {
  /** As in git, a repository that someone else owns above the workspace does not count. */
  const isRoot = (folder: string) =>
    existsSync(join(folder, ".git")) && statSync(join(folder, ".git")).uid === statSync(workspace).uid;
  const root = () => descent(sep, workspace).findLast(isRoot) ?? workspace;

  /** A repository could make one a link to any of the user's files, so only its own plain files count. */
  function realFile(path: string): string | undefined {
    if (!existsSync(path) || !statSync(path).isFile()) return undefined;
    const real = realpathSync(path);
    const home = NAMES.includes(basename(real)) || !isWithin(workspace, path) ? root() : workspace;
    return isWithin(home, real) && !isSecretPath(real) ? real : undefined;
  }

  async function read(folders: string[], known?: ReadonlySet<string>): Promise<Guide[]> {
    const guides: Guide[] = [];
    let room = MAX_TOTAL_BYTES;
    for (const folder of folders) {
      const paths = NAMES.map((name) => relative(workspace, join(folder, name)));
      if (paths.some((path) => known?.has(path))) continue;
      let before = "";
      for (const path of paths) {
        const real = realFile(join(workspace, path));
        if (!real) continue;
        const [file, most] = [Bun.file(real), Math.min(MAX_GUIDE_BYTES, room)];
        const start = await file
          .slice(0, most)
          .text()
          .catch(() => "[It cannot be read.]");
        const text = start
          .replace(/^\uFEFF/, "")
          .replaceAll("\r\n", "\n")
          .trimEnd();
        // CLAUDE.md is often a copy of AGENTS.md, a link to it, or a line that imports it.
        if (most > 0 && [before, "", "@AGENTS.md"].includes(text)) continue;
        guides.push({ path, text: file.size > most ? `${text}\n[Cut off here. Read ${path} for the rest.]` : text });
        room -= Math.min(most, file.size);
        before = text;
      }
    }
    return guides;
  }

  return {
    /** Those of the workspace, and of the folders above it as far as the repository's root. */
    async above(): Promise<string | undefined> {
      const guides = await read(descent(root(), workspace));
      return guides.map(({ path, text }) => `--- ${path}\n${text}`).join("\n\n") || undefined;
    },
    /** Those of the subfolders on the way to these paths, but for the folders of the `known` files. */
    below(paths: string[], known: ReadonlySet<string>): Promise<Guide[]> {
      const folders = new Set<string>();
      for (const path of paths.map((each) => resolve(workspace, each)).filter((each) => isWithin(workspace, each))) {
        let folder = workspace;
        for (const name of relative(workspace, path).split(sep)) {
          folder = join(folder, name);
          if (name === "" || FOREIGN.includes(name) || !existsSync(folder)) break;
          folders.add(folder);
        }
      }
      return read([...folders], known);
    },
  };
}
