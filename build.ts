/**
 * Writes the binary for this platform to dist/baton.
 *
 *   --aot           as machine code, which is how it ships
 *   --if-changed    only if a source file is newer than it
 *   --target NAME   for another platform, to dist/NAME/baton
 *   --out PATH      somewhere else
 *   --release       for every platform, or for --target, with archives and checksums in dist/release
 *   --url URL       where that release will be, for its install script
 */
import { join } from "node:path";
import { parseArgs } from "node:util";
import { buildBinary } from "./build/binary";
import { buildRelease } from "./build/release";
import { executable, TARGETS, targetNamed } from "./build/targets";

const { values } = parseArgs({
  options: {
    "if-changed": { type: "boolean" },
    target: { type: "string" },
    out: { type: "string" },
    release: { type: "boolean" },
    url: { type: "string" },
    aot: { type: "boolean" },
  },
});
process.chdir(import.meta.dir);
const target = targetNamed(values.target);
const out = values.out ?? join("dist", values.target ?? "", executable("baton", target));

async function isCurrent(): Promise<boolean> {
  const built = Bun.file(out);
  const sources = ["{src,sync,tui,build}/**/*", "{build.ts,package.json,bun.lock}"].flatMap((glob) => [
    ...new Bun.Glob(glob).scanSync(),
  ]);
  return (await built.exists()) && sources.every((path) => Bun.file(path).lastModified < built.lastModified);
}

if (values.release) await buildRelease(values.target ? [target] : TARGETS, "dist", values.url);
else if (!values["if-changed"] || !(await isCurrent()))
  await buildBinary(target, out, values.aot ? "machine code" : "bytecode");
