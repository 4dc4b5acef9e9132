import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

const ROOT = join(import.meta.dir, "..");
const BELOW_VIEWS = ["src/agent", "src/task", "sync"];

/** What each folder may import besides itself. */
const MAY_IMPORT: Record<string, string[]> = {
  sync: [],
  "src/task": ["sync"],
  "src/agent": ["src/task", "sync"],
  "src/phone": BELOW_VIEWS,
  "src/host": BELOW_VIEWS,
  "src/client": ["src/host", ...BELOW_VIEWS],
  "src/cli": ["src/client", "src/host", ...BELOW_VIEWS],
  tui: ["src/client", "src/host", ...BELOW_VIEWS],
};

const sources = (folder: string) =>
  [...new Bun.Glob(`${folder}/**/*.{ts,tsx}`).scanSync(ROOT)].map((path) => {
    const text = readFileSync(join(ROOT, path), "utf8");
    const imports = [...text.matchAll(/(?:from |import\(|^import )"([^"]+)"/gm)].map(([, name]) => name);
    return { path, imports, code: text.replace(/\/\*[\s\S]*?\*\/|"(?:\\.|[^"\\\n])*"|\/\/.*/g, "") };
  });

test.each(Object.entries(MAY_IMPORT))("%s imports only from below", (folder, allowed) => {
  const files = sources(folder);
  const wrong = files.flatMap(({ path, imports }) =>
    imports
      .filter((name) => name.startsWith("."))
      .map((name) => relative(ROOT, join(ROOT, dirname(path), name)))
      .filter((target) => ![folder, ...allowed].some((layer) => `${target}/`.startsWith(`${layer}/`)))
      .map((target) => `${path} -> ${target}`),
  );
  expect(files.length).toBeGreaterThan(0);
  expect(wrong).toEqual([]);
});

test.each([...BELOW_VIEWS, "src/phone"])("%s uses nothing of Bun or Node", (folder) => {
  const wrong = sources(folder).filter(
    ({ imports, code }) =>
      imports.some((name) => /^(node:|bun\b)/.test(name)) || /\b(Bun|Buffer|process)\.\w/.test(code),
  );
  expect(wrong.map(({ path }) => path)).toEqual([]);
});

test("src/task has no clock, randomness or I/O", () => {
  const impure = /Date\.now|new Date\(\)|Math\.random|getRandomValues|setTimeout|\bfetch\(|\bawait\b/;
  expect(sources("src/task").flatMap(({ path, code }) => (impure.test(code) ? path : []))).toEqual([]);
});
