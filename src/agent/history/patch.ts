/** One edit as a patch in git's format. */
import { structuredPatch } from "diff";
import { exactText, utf8 } from "../../../sync/bytes";
import type { Reason } from "../../task/wording/files";
import type { Edit } from "./edits";
import { MAX_TEXT_BYTES } from "./merge";
import type { TaskFiles } from "./task-files";
import { isExecutable, isFile, isFolder, type Version } from "./version";

const MAX_PATCH_MS = 1000;

export interface Patch {
  patch: string;
  /** Why there is none. */
  why?: Reason;
}

const none = (why: Reason): Patch => ({ patch: "", why });

export async function patchOf({ path, before, after }: Edit, files: Pick<TaskFiles, "read">): Promise<Patch> {
  const [old, now] = [isFolder(before) ? null : before, isFolder(after) ? null : after];
  if (!old && !now) return { patch: "" };
  for (const version of [old, now]) if (version?.kind === "unkept") return none(version.why);
  if (old && now && old.kind !== now.kind) {
    const gone = await patchOf({ path, before, after: null }, files);
    const made = await patchOf({ path, before: null, after }, files);
    return gone.why ? gone : made.why ? made : { patch: gone.patch + made.patch };
  }
  if ([old, now].some((one) => isFile(one) && one.size > MAX_TEXT_BYTES)) return none("tooLarge");
  const texts: string[] = [];
  for (const version of [old, now]) {
    const bytes = isFile(version)
      ? await files.read(version, path)
      : utf8(version?.kind === "link" ? version.target : "");
    if (!bytes) return none("damaged");
    const text = bytes.includes(0) ? undefined : exactText(bytes);
    if (text === undefined) return none("binary");
    texts.push(text);
  }
  const found = structuredPatch("", "", texts[0] ?? "", texts[1] ?? "", "", "", { context: 3, timeout: MAX_PATCH_MS });
  if (!found) return none("tooManyLines");

  const [a, b] = [quoted(`a/${path}`), quoted(`b/${path}`)];
  const lines = [`diff --git ${a} ${b}`];
  if (!old) lines.push(`new file mode ${modeOf(now)}`);
  else if (!now) lines.push(`deleted file mode ${modeOf(old)}`);
  else if (modeOf(old) !== modeOf(now)) lines.push(`old mode ${modeOf(old)}`, `new mode ${modeOf(now)}`);
  if (found.hunks.length > 0) lines.push(`--- ${old ? a : "/dev/null"}`, `+++ ${now ? b : "/dev/null"}`);
  for (const hunk of found.hunks) {
    const header = `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`;
    lines.push(header, hunk.lines.join("\n"));
  }
  // git has no way to write a change of other permissions, and refuses a patch that is only a header.
  return { patch: lines.length > 1 ? `${lines.join("\n")}\n` : "" };
}

const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;

const modeOf = (version: Version): string =>
  !isFile(version) ? "120000" : isExecutable(version.mode) ? "100755" : "100644";

function quoted(name: string): string {
  const bytesOf = (letter: string) => (letter.isWellFormed() ? [...utf8(letter)] : [letter.charCodeAt(0) & 0xff]);
  const octal = (letter: string) => bytesOf(letter).map((byte) => `\\${byte.toString(8).padStart(3, "0")}`);
  const escaped = name.replace(/[\p{Cc}\p{Cs}"\\]/gu, (letter) => octal(letter).join(""));
  return escaped === name ? name : `"${escaped}"`;
}
