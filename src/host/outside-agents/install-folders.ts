/** Finds an agent's own code, which its sandbox has to mount wherever it is installed. */
import { existsSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { isWithin } from "../../task/policy/paths";
import type { ToolContext } from "../home/tool-context";
import { canAccess, pathAndParents, tryLstat, tryReadText, tryRealpath } from "../os/fs";
import { userHomeOf } from "../tools/command-files";
import type { Installed } from "./installed";

const MAX_WRAPPER_BYTES = 64 * 1024;
const SCRIPT = /\.([cm]?[jt]s|py|rb|sh|jar)$/;

/** A script's interpreter, and for a shell script the programs that it names in full, or from its own folder. */
function startedBy(script: string): string[] {
  const text = ((tryLstat(script)?.size ?? 0) <= MAX_WRAPPER_BYTES && tryReadText(script)) || "";
  const [first = ""] = /^#!.*/.exec(text) ?? [];
  const words = (/\b(ba|z|da)?sh\b/.test(first) ? text : first).matchAll(/["'](\/[^"'\n]+)["']|\/[^\s"';)]+/g);
  return [...words]
    .flatMap(([word, path = word]) => [path, join(dirname(script), path)])
    .filter((path) => tryLstat(tryRealpath(path) ?? path)?.isFile() && (SCRIPT.test(path) || canAccess(path)));
}

/** Its program, the files that this starts or is given, and the packages that those load. */
export function installPathsOf({ program, args }: Installed, place: ToolContext): string[] {
  const { workspace } = place;
  // A task can change the workspace's scripts and links, which must not widen what the next one sees.
  const outside = (paths: string[]) =>
    paths
      .flatMap((path) => (!isWithin(workspace, path) && tryRealpath(path)) || [])
      .filter((real) => !isWithin(workspace, real));
  const named = [program, ...args.filter(isAbsolute)].flatMap((path) => tryRealpath(path) ?? []);
  const files = [...named, ...outside(outside([program]).flatMap(startedBy))];
  const around = files.flatMap((file) => {
    const folders = pathAndParents(dirname(file));
    const own = folders.find((folder) => existsSync(join(folder, "package.json")));
    const packages = folders.flatMap((folder) => tryRealpath(join(folder, "node_modules")) ?? []);
    return [file, ...(own ? [own] : []), ...packages];
  });
  const isTooWide = (path: string) => [userHomeOf(place), workspace, "/tmp"].some((wide) => isWithin(path, wide));
  return [...new Set(around)].filter((path) => !isTooWide(path));
}
