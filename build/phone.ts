/** Builds the phone page into the files that the daemon serves. */
import { readdirSync } from "node:fs";
import { join } from "node:path";

const SOURCE = join(import.meta.dir, "../src/phone");
/** All that a first visit downloads, compressed. */
export const MAX_PAGE_BYTES = 150_000;

export interface PageFile {
  type: string;
  /** In base64. */
  gzip: string;
}

async function bundle(entry: string, define: Record<string, string> = {}): Promise<Blob> {
  const { outputs } = await Bun.build({
    entrypoints: [join(SOURCE, entry)],
    target: "browser",
    format: "iife",
    minify: true,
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
    files[path] = { type: blob.type, gzip: Bun.gzipSync(await blob.arrayBuffer(), { level: 9 }).toBase64() };
  };
  for (const name of readdirSync(join(SOURCE, "static")).sort())
    await add(name === "index.html" ? "/" : `/${name}`, Bun.file(join(SOURCE, "static", name)));
  await add("/app.js", await bundle("main.tsx"));
  await add("/app.css", await bundle("styles/index.css"));
  // A browser installs a new worker when its bytes change, so they name the version of everything else.
  const shell = { version: Bun.hash(JSON.stringify(files)).toString(36), paths: Object.keys(files) };
  await add("/sw.js", await bundle("worker/main.ts", { SHELL: JSON.stringify(shell) }));

  const size = Object.values(files).reduce((sum, { gzip }) => sum + Buffer.byteLength(gzip, "base64"), 0);
  if (size > MAX_PAGE_BYTES) throw new Error(`The phone page is ${size} bytes, over its limit of ${MAX_PAGE_BYTES}.`);
  return files;
}
