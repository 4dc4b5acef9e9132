/**
 * Checks a new sandbox against the kernel's table of its mounts. bubblewrap follows symbolic links, so a process that
 * swaps a folder for a link at the right moment could have any of the user's folders mounted in its place.
 */
import { relative, resolve } from "node:path";
import { pathAndParents } from "../../os/fs";
import type { Layout } from "../layout";

const unescaped = (path: string) =>
  path.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));

/** For each mount point, the device and the path on it. A later mount covers an earlier one. */
function mountsIn(table: string): Map<string, string> {
  const rows = table.split("\n").map((row) => row.split(" "));
  return new Map(
    rows.map(([, , device, root = "", point = ""]) => [unescaped(point), resolve(`/${device}${unescaped(root)}`)]),
  );
}

/** The first path that is not mounted as the layout says, given the tables of the sandbox and of what is around it. */
export function findMisplacedMount(
  rules: Layout["rules"],
  sandboxTable: string,
  outerTable: string,
): string | undefined {
  const [inside, outside] = [mountsIn(sandboxTable), mountsIn(outerTable)];
  return rules.find(([path, access]) => {
    if (access === "hide") return !inside.has(path);
    if (access !== "read" && access !== "write") return false;
    const point = pathAndParents(path).find((folder) => outside.has(folder)) ?? "/";
    const expected = resolve(outside.get(point) ?? "/", relative(point, path));
    // Some file systems keep another spelling of a name.
    return inside.get(path)?.toLowerCase() !== expected.toLowerCase();
  })?.[0];
}
