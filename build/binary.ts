/** Compiles baton for one platform. */
import { renameSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { BunPlugin } from "bun";
import { version } from "../package.json";
import { blessedPlugin } from "./blessed";
import { characterMapsPlugin } from "./character-maps";
import { libsqlPlugin } from "./libsql";
import { notePackage, noticesPlugin, packagesPlugin } from "./notices";
import { nutPlugin } from "./nut";
import { oauthPlugin } from "./oauth";
import { buildPhone } from "./phone";
import { isNative, partsOf, type Target } from "./targets";
import { windowsPlugin } from "./windows";

/** The same for every binary of a release. */
const BUILD = Date.now();
/** A release sets `url` before it builds, so that `baton add` can get the binaries of other platforms. */
export const release = { url: "" };
let pages: ReturnType<typeof buildPhone> | undefined;

function phonePlugin(files: object): BunPlugin {
  return {
    name: "phone",
    setup(build) {
      build.onResolve({ filter: /^baton:phone$/ }, ({ path }) => ({ path, namespace: "phone" }));
      build.onLoad({ filter: /./, namespace: "phone" }, () => ({ contents: JSON.stringify(files), loader: "json" }));
    },
  };
}

/** Machine code takes longer to build than bytecode, and less time and memory to run. */
type Form = "bytecode" | "machine code";

export async function buildBinary(target: Target, out: string, form: Form, ...plugins: BunPlugin[]): Promise<void> {
  const { runtime, libsql } = partsOf(target);
  notePackage(libsql);
  pages ??= buildPhone();
  // Built under another name and then renamed, so that a running daemon keeps its own file.
  const fresh = join(dirname(out), `${process.pid}-${basename(out)}`);
  // Bun makes machine code only for the platform that it runs on. Its compiler is new, so only where the tests run.
  const aot = form === "machine code" && isNative(target) && target.name === "linux-x64";
  const compile = {
    outfile: fresh,
    ...(runtime && { target: `bun-${target.name}` as const, executablePath: runtime }),
    // Leaves out Bun's own command line: its package manager, test runner and the like.
    trim: true,
    aot,
    // The daemon holds keys and parses untrusted bytes, so what the compiler has proved is checked again at run time.
    ...(aot && { aotHarden: ["proof-checks", "bounds-checks"] }),
    // baton starts in untrusted repositories, whose .env and bunfig.toml must not be loaded.
    autoloadDotenv: false,
    autoloadBunfig: false,
    autoloadTsconfig: false,
    autoloadPackageJson: false,
  };
  await Bun.build({
    entrypoints: [join(import.meta.dir, "../src/main.ts")],
    target: "bun",
    format: "esm",
    minify: true,
    bytecode: !aot,
    splitting: true,
    define: { BUILD: String(BUILD), VERSION: JSON.stringify(version), RELEASE: JSON.stringify(release.url) },
    plugins: [
      packagesPlugin,
      noticesPlugin,
      ...plugins,
      libsqlPlugin(libsql),
      blessedPlugin,
      nutPlugin(target),
      oauthPlugin,
      characterMapsPlugin,
      phonePlugin(await pages),
      ...(target.platform === "win32" ? [windowsPlugin] : []),
    ],
    compile,
  });
  renameSync(fresh, out);
}
