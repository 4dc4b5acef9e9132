/** One edit as a patch in git's format. */
import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { structuredPatch } from "diff";
import { rawPath } from "../os/file-names";
import { lacksObject } from "../workspace/objects";
import { type Edit, isExecutable, isFolder, type Version } from "../workspace/version";

const MAX_PATCH_BYTES = 4 * 1024 * 1024;
const MAX_PATCH_MS = 1000;

export function patchOf({ path, before, after }: Edit, objects: string): { patch: string; note?: string } {
  const [old, now] = [isFolder(before) ? null : before, isFolder(after) ? null : after];
  if (!old && !now) return { patch: "" };
  if (now?.kind === "file" && now.erased) return { patch: "", note: "its copy was deleted with the task's artifacts" };
  if (old && now && old.kind !== now.kind) {
    const [gone, made] = [
      patchOf({ path, before, after: null }, objects),
      patchOf({ path, before: null, after }, objects),
    ];
    return gone.note ? gone : made.note ? made : { patch: gone.patch + made.patch };
  }
  if ([old, now].some((one) => one?.kind === "file" && one.size > MAX_PATCH_BYTES))
    return { patch: "", note: `over ${MAX_PATCH_BYTES >> 20} MB, too large to show` };
  if ([old, now].some((one) => lacksObject(objects, one))) return { patch: "", note: "baton's copy of it is damaged" };
  const [from, to] = [bytesOf(old, objects), bytesOf(now, objects)];
  if ([from, to].some((bytes) => bytes.includes(0) || !isUtf8(bytes))) return { patch: "", note: "binary" };
  const found = structuredPatch("", "", `${from}`, `${to}`, "", "", { context: 3, timeout: MAX_PATCH_MS });
  if (!found) return { patch: "", note: "too many changed lines to show" };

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
  return { patch: `${lines.join("\n")}\n` };
}

const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;

const bytesOf = (version: Version, objects: string): Buffer =>
  version?.kind === "file"
    ? readFileSync(join(objects, version.hash))
    : Buffer.from(version?.kind === "link" ? rawPath(version.target) : "");

const modeOf = (version: Version): string =>
  version?.kind !== "file" ? "120000" : isExecutable(version.mode) ? "100755" : "100644";

function quoted(name: string): string {
  const octal = (letter: string) =>
    [...Buffer.from(rawPath(letter))].map((byte) => `\\${byte.toString(8).padStart(3, "0")}`);
  const escaped = name.replace(/[\p{Cc}\p{Cs}"\\]/gu, (letter) => octal(letter).join(""));
  return escaped === name ? name : `"${escaped}"`;
}
