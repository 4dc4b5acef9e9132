/** A repository's instructions for agents: AGENTS.md and CLAUDE.md, at any depth. */

import { text as decoded } from "../../../sync/bytes";
import { memoize } from "../../../sync/memoize";
import type { InstructionFile, Toolbox } from "../ports";

export const GUIDE_NAMES = ["AGENTS.md", "CLAUDE.md"];
const MAX_GUIDE_BYTES = 64 * 1024;
/** Of the files that are given at once. Any beyond it are named, for the model to read. */
const MAX_TOTAL_BYTES = 128 * 1024;
const MAX_DEPTH_FOLDERS = 32;
/** What lies in these was written by others than the repository's authors. */
const FOREIGN = ["node_modules", ".git"];

export interface GuideSource {
  /** The workspace, as an absolute path to it would begin. */
  workspace: string;
  /** How many folders lie between the workspace and its repository's root. */
  depth(): number;
  /** At most `most` bytes of a file, by its path from the workspace. Undefined if there is none that counts. */
  start(path: string, most: number): Promise<{ bytes: Uint8Array; size: number } | undefined>;
}

export function guidesFrom(source: GuideSource): Required<Pick<Toolbox, "instructions" | "nestedInstructions">> {
  /** Each folder is empty or ends with a slash. */
  async function read(folders: Iterable<string>, known?: ReadonlySet<string>): Promise<InstructionFile[]> {
    const guides: InstructionFile[] = [];
    let room = MAX_TOTAL_BYTES;
    for (const folder of folders) {
      const paths = GUIDE_NAMES.map((name) => folder + name);
      if (paths.some((path) => known?.has(path))) continue;
      let before = "";
      for (const path of paths) {
        const file = await source.start(path, Math.min(MAX_GUIDE_BYTES, room));
        if (!file) continue;
        const text = decoded(file.bytes)
          .replace(/^\uFEFF/, "")
          .replaceAll("\r\n", "\n")
          .trimEnd();
        // CLAUDE.md is often a copy of AGENTS.md, a link to it, or a line that imports it.
        if (room > 0 && [before, "", "@AGENTS.md"].includes(text)) continue;
        const isCut = file.size > file.bytes.length;
        guides.push({ path, text: isCut ? `${text}\n[Cut off here. Read ${path} for the rest.]` : text });
        room -= file.bytes.length;
        before = text;
      }
    }
    return guides;
  }

  /** The subfolders on the way to a path, and the path too, since it may be a folder. */
  function wayTo(path: string): string[] {
    const inside = path.startsWith(`${source.workspace}/`) ? path.slice(source.workspace.length + 1) : path;
    if (inside.startsWith("/")) return [];
    const names: string[] = [];
    for (const name of inside.split("/", MAX_DEPTH_FOLDERS)) {
      if (FOREIGN.includes(name)) break;
      if (name === ".." && names.pop() === undefined) return [];
      if (!["", ".", ".."].includes(name)) names.push(name);
    }
    return names.map((_, index) => `${names.slice(0, index + 1).join("/")}/`);
  }

  return {
    instructions: memoize(() =>
      read(Array.from({ length: source.depth() + 1 }, (_, up) => "../".repeat(up)).reverse()),
    ),
    nestedInstructions: (paths, known) => read(new Set(paths.flatMap(wayTo)), known),
  };
}
