/** Writes the binary for this platform to dist/baton. With --if-changed, only if a source file is newer than it. */
import { renameSync } from "node:fs";
import { parseArgs } from "node:util";
import type { BunPlugin } from "bun";
import { blessedPlugin } from "./build/blessed";
import { libsqlPlugin } from "./build/libsql";
import { nutPlugin } from "./build/nut";
import { buildPhone } from "./build/phone";
import { version } from "./package.json";

const { values } = parseArgs({
  options: { "if-changed": { type: "boolean" }, out: { type: "string", default: "dist/baton" } },
});
process.chdir(import.meta.dir);

const sources = ["{src,sync,tui,build}/**/*", "{build.ts,package.json,bun.lock}"].flatMap((glob) => [
  ...new Bun.Glob(glob).scanSync(),
]);
const built = Bun.file(values.out);
if (
  values["if-changed"] &&
  (await built.exists()) &&
  sources.every((path) => Bun.file(path).lastModified < built.lastModified)
)
  process.exit();

const phonePlugin: BunPlugin = {
  name: "phone",
  setup(build) {
    build.onResolve({ filter: /^baton:phone$/ }, ({ path }) => ({ path, namespace: "phone" }));
    build.onLoad({ filter: /./, namespace: "phone" }, () => ({ contents: JSON.stringify(pages), loader: "json" }));
  },
};
const pages = await buildPhone();

// Built beside its place and then moved, so that a running daemon keeps its own file.
const fresh = `${values.out}-${process.pid}`;
await Bun.build({
  entrypoints: ["src/main.ts"],
  target: "bun",
  format: "esm",
  minify: true,
  bytecode: true,
  splitting: true,
  define: { BUILD: String(Date.now()), VERSION: JSON.stringify(version) },
  plugins: [libsqlPlugin, blessedPlugin, nutPlugin, phonePlugin],
  // baton starts in strangers' repositories, whose .env and bunfig.toml must not be loaded.
  compile: {
    outfile: fresh,
    autoloadDotenv: false,
    autoloadBunfig: false,
    autoloadTsconfig: false,
    autoloadPackageJson: false,
  },
});
renameSync(fresh, values.out);
