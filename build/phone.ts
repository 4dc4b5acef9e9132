/** Builds the phone page into the files that the daemon serves. */
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { brotliCompressSync } from "node:zlib";
import { PREFETCHED_PARTS } from "../src/phone/lazy-parts";
import { checkScripts } from "./browsers";
import { packagesPlugin } from "./notices";

const SOURCE = join(import.meta.dir, "../src/phone");

export interface PageFile {
  type: string;
  /** Both in base64. Browsers take Brotli in a secure context only. */
  gzip: string;
  br: string;
}

const OPTIONS = {
  target: "browser",
  minify: true,
  // One of secretlint's rules imports these on demand. baton does not run that rule.
  external: ["node:crypto", "node:fs"],
} satisfies Partial<Bun.BuildConfig>;
const PRODUCTION = { "process.env.NODE_ENV": '"production"' };

/** The entry module of each part that loads on demand. See src/phone/lazy-parts.ts. */
const PARTS = {
  owning: "phone/host/runtime.ts",
  review: "task/view/review.ts",
  pickers: "phone/pickers/index.ts",
  changes: "phone/changes/screen.tsx",
  screens: "phone/screens/index.ts",
  markdown: "phone/components/markdown-elements.tsx",
  tokens: "policy/secret-shapes.ts",
  ko: "phone/wording/ko.ts",
  zh: "phone/wording/zh.ts",
};

const lateTokenRules: Bun.BunPlugin = {
  name: "late token rules",
  setup: (build) =>
    void build.onResolve({ filter: /^\.\/secret-shapes$/ }, () => ({ path: join(SOURCE, "secret-shapes.ts") })),
};

async function bundle(entry: string, define: Record<string, string> = {}): Promise<Blob> {
  const { outputs } = await Bun.build({
    ...OPTIONS,
    entrypoints: [join(SOURCE, entry)],
    plugins: [packagesPlugin],
    format: "iife",
    define: { ...PRODUCTION, ...define },
  });
  const [output] = outputs;
  if (!output) throw new Error(`${entry} produced nothing`);
  return output;
}

/** The app's scripts by URL path: which of them it starts with, and which belong to each part that loads on demand. */
async function scripts() {
  const { outputs, metafile } = await Bun.build({
    ...OPTIONS,
    entrypoints: [join(SOURCE, "main.tsx")],
    plugins: [packagesPlugin, lateTokenRules],
    splitting: true,
    metafile: true,
    naming: { entry: "app.js", chunk: "[hash].js" },
    define: PRODUCTION,
  });
  const urlOf = (path: string) => `/${basename(path)}`;
  const chunks = new Map(Object.entries(metafile?.outputs ?? {}).map(([path, chunk]) => [urlOf(path), chunk]));
  const starts = Object.entries(PARTS).map(([part, module]) => {
    const [url] = [...chunks].find(([, { entryPoint = "" }]) => entryPoint.endsWith(module)) ?? [];
    if (!url) throw new Error(`the phone's part "${part}" is no longer loaded on demand`);
    return { part, url };
  });
  /** The chunks that `start` imports, directly or not, less those in `known` and the other parts' entry chunks. */
  const reach = (start: string, known: string[]) => {
    const found = new Set([start]);
    for (const url of found)
      for (const next of chunks.get(url)?.imports.map(({ path }) => urlOf(path)) ?? [])
        if (chunks.has(next) && !known.includes(next) && !starts.some((part) => part.url === next)) found.add(next);
    return [...found];
  };
  const first = reach("/app.js", []);
  const parts = Object.fromEntries(starts.map(({ part, url }) => [part, reach(url, first)]));
  return { blobs: outputs.map((output) => [urlOf(output.path), output] as const), first, parts };
}

/** Keyed by URL path. `later` are the paths that load only on demand. */
export async function buildPage(): Promise<{ files: Record<string, PageFile>; later: string[] }> {
  const files: Record<string, PageFile> = {};
  const add = async (path: string, blob: Blob) => {
    const bytes = await blob.arrayBuffer();
    files[path] = {
      type: blob.type,
      gzip: Bun.gzipSync(bytes, { library: "libdeflate", level: 12 }).toBase64(),
      br: brotliCompressSync(bytes).toBase64(),
    };
  };
  const { blobs, first, parts } = await scripts();
  const scanner = await bundle("host/search-worker.ts");
  const scannerPath = `/${Bun.hash(await scanner.text()).toString(36)}.js`;
  parts.scanner = [scannerPath];
  const head = [
    ...Object.entries(parts).map(([part, paths]) => `<meta name="part-${part}" content="${paths.join(" ")}">`),
    ...first.slice(1).map((path) => `<link rel="modulepreload" href="${path}">`),
  ];
  const page = Bun.file(join(SOURCE, "static/index.html"));
  await add("/", new Blob([(await page.text()).replace("</head>", `${head.join("")}</head>`)], { type: page.type }));
  for (const name of readdirSync(join(SOURCE, "static")).sort())
    if (name !== "index.html") await add(`/${name}`, Bun.file(join(SOURCE, "static", name)));
  for (const [path, blob] of [...blobs, [scannerPath, scanner] as const]) await add(path, blob);
  await add("/app.css", await bundle("styles/index.css"));
  const later = Object.values(parts).flat();
  const prefetched = PREFETCHED_PARTS.flatMap((part) => parts[part] ?? []);
  const paths = Object.keys(files).filter((path) => !later.includes(path) || prefetched.includes(path));
  // A browser installs a new worker when its bytes change, so they name the version of everything else.
  const shell = { version: Bun.hash(JSON.stringify(files)).toString(36), paths, parts };
  const worker = await bundle("service-worker.ts", { SHELL: JSON.stringify(shell) });
  await add("/sw.js", worker);
  checkScripts(await Promise.all([...blobs.map(([, blob]) => blob), scanner, worker].map((blob) => blob.text())));
  return { files, later };
}

export const buildPhone = async (): Promise<Record<string, PageFile>> => (await buildPage()).files;
