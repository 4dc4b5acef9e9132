/** Refuses a folder that is too large to hand off, before any file is read, and names the parts to leave out. */
import { Refusal } from "../../../../sync/refusal";
import { MAX_FILES } from "../../../agent/history/version";
import { MAX_WORKSPACE_BYTES } from "../../../agent/transfer/manifest";
import { commandLine } from "../../../task/plain";
import { parentOf, parentsOf } from "../../os/file-names";

const NAMED_PARTS = 3;

/** By path. */
type Sizes = [path: string, size: number][];

export function refuseIfTooLarge(sizes: Sizes): void {
  if (sizes.length > MAX_FILES) throw overLimit(`${MAX_FILES} files`, sizes, () => 1);
  if (sizes.reduce((sum, [, size]) => sum + size, 0) > MAX_WORKSPACE_BYTES)
    throw overLimit(`${MAX_WORKSPACE_BYTES / 2 ** 30} GB`, sizes, (size) => size);
}

/** Names the heaviest parts, going down while one part holds nearly all. */
function overLimit(limit: string, sizes: Sizes, measure: (size: number) => number): Refusal {
  const weights = new Map<string, number>();
  for (const [path, size] of sizes)
    for (const part of ["", ...parentsOf(path), path]) weights.set(part, (weights.get(part) ?? 0) + measure(size));
  const heaviestIn = (folder: string) =>
    [...weights].filter(([path]) => path && parentOf(path) === folder).sort(([, a], [, b]) => b - a);
  const whole = weights.get("") ?? 0;
  const narrowed = (path: string, weight: number): string => {
    const [inner] = heaviestIn(path);
    return inner && inner[1] > 0.9 * weight ? narrowed(...inner) : path;
  };
  const parts = heaviestIn("").filter(([, weight], at) => at === 0 || (at < NAMED_PARTS && weight > whole / 10));
  const names = parts.map((part) => narrowed(...part).toWellFormed());
  const flags = commandLine(names.flatMap((name) => ["--exclude", `/${name.replace(/[\\*?[]/g, "\\$&")}`]));
  return new Refusal(
    `The folder is over the limit of ${limit}. Most of that is in ${names.join(", ")}. ` +
      `Hand off with ${flags}, or list it in .gitignore.`,
  );
}
