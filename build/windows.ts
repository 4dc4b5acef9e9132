/**
 * A build plugin for Windows. baton writes every path with `/`, which Windows takes too, so that its rules about paths
 * are written once. This gives its own code, and no library's, a `node:path` and `node:fs` that return such paths.
 */
import { join } from "node:path";
import type { BunPlugin } from "bun";

const ROOT = join(import.meta.dir, "..");
const FORMS = join(ROOT, "src/host/windows/node");

export const windowsPlugin: BunPlugin = {
  name: "windows",
  setup(build) {
    // Bun asks no plugin about the name of one of its own modules, so the imports are rewritten.
    build.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      if (path.startsWith(FORMS) || !path.startsWith(ROOT) || path.startsWith(join(ROOT, "node_modules")))
        return undefined;
      const source = await Bun.file(path).text();
      const form = (_: string, name: string) => `from ${JSON.stringify(join(FORMS, `${name}.ts`))}`;
      return { loader: "ts", contents: source.replace(/from "node:(path|fs)"/g, form) };
    });
  },
};
