/** Builds the phone page into the files that the daemon serves. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync } from "node:zlib";

const SOURCE = join(import.meta.dir, "../src/phone");

export interface PageFile {
  type: string;
  /** Both in base64. Browsers take Brotli in a secure context only. */
  gzip: string;
  br: string;
}

/** Yjs's logger for browsers brings a console drawn in the DOM, which the page has no use for. */
const plainLogger: Bun.BunPlugin = {
  name: "plain logger",
  setup(build) {
    const path = join(import.meta.dir, "../node_modules/lib0/logging.node.js");
    build.onResolve({ filter: /^lib0\/logging$/ }, () => ({ path }));
  },
};

async function bundle(entry: string, define: Record<string, string> = {}): Promise<Blob> {
  const { outputs } = await Bun.build({
    entrypoints: [join(SOURCE, entry)],
    target: "browser",
    format: "iife",
    minify: true,
    plugins: [plainLogger],
    define: { "process.env.NODE_ENV": '"production"', ...define },
  });
  const [output] = outputs;
  if (!output) throw new Error(`${entry} produced nothing`);
  return output;
}

/** Keyed by URL path. */
export async function buildPhone(): Promise<Record<string, PageFile>> {
  const files: Record<string, PageFile> = {};
  const add = async (path: string, blob: Blob) => {
    const bytes = await blob.arrayBuffer();
    files[path] = {
      type: blob.type,
      gzip: Bun.gzipSync(bytes, { library: "libdeflate", level: 12 }).toBase64(),
      br: brotliCompressSync(bytes).toBase64(),
    };
  };
  for (const name of readdirSync(join(SOURCE, "static")).sort())
    await add(name === "index.html" ? "/" : `/${name}`, Bun.file(join(SOURCE, "static", name)));
  await add("/app.js", await bundle("main.tsx"));
  await add("/app.css", await bundle("styles/index.css"));
  // A browser installs a new worker when its bytes change, so they name the version of everything else.
  const shell = { version: Bun.hash(JSON.stringify(files)).toString(36), paths: Object.keys(files) };
  await add("/sw.js", await bundle("worker/main.ts", { SHELL: JSON.stringify(shell) }));
  return files;
}
