import { expect, test } from "bun:test";
import { cyclesIn, folderUnder, importsIn, sourcesIn, specifiersOf } from "./support/imports";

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

const imports = ["src", "sync", "tui"].flatMap(importsIn);
const isIn = (folder: string, path: string) => path.startsWith(`${folder}/`);

test.each(Object.entries(MAY_IMPORT))("%s imports only from below", (folder, allowed) => {
  const own = imports.filter(({ from }) => isIn(folder, from));
  expect(own.length).toBeGreaterThan(0);
  expect(own.filter(({ to }) => ![folder, ...allowed].some((layer) => isIn(layer, to)))).toEqual([]);
});

test("no file imports itself by way of others, not even for a type", () => {
  expect(cyclesIn(imports)).toEqual([]);
});

test.each(["src/task", "src/agent", "src/host", "src/phone", "tui"])("the folders of %s form no cycle", (layer) => {
  expect(cyclesIn(imports, folderUnder(layer))).toEqual([]);
});

test("a history imports nothing of transfer", () => {
  const own = imports.filter(({ from }) => isIn("src/host/history", from));
  expect(own.length).toBeGreaterThan(0);
  expect(own.filter(({ to }) => isIn("src/host/transfer", to))).toEqual([]);
});

test("every file of src/host is in the folder of a part", () => {
  const paths = sourcesIn("src/host").map(({ path }) => path);
  expect(paths.filter((path) => !folderUnder("src/host")(path))).toEqual([]);
});

test.each([...BELOW_VIEWS, "src/phone"])("%s uses nothing of Bun or Node", (folder) => {
  const wrong = sourcesIn(folder).filter(
    ({ specifiers, code }) =>
      specifiers.some((name) => /^(node:|bun\b)/.test(name)) || /\b(Bun|Buffer|process)\.\w/.test(code),
  );
  expect(wrong.map(({ path }) => path)).toEqual([]);
});

test("src/task has no clock, randomness or I/O", () => {
  const impure = /Date\.now|new Date\(\)|Math\.random|getRandomValues|setTimeout|\bfetch\(|\bawait\b/;
  expect(sourcesIn("src/task").flatMap(({ path, code }) => (impure.test(code) ? path : []))).toEqual([]);
});

test("these checks see every form of import", () => {
  const forms = [
    'import type { A } from "./a";',
    'import {\n  b,\n} from "./b";',
    'export * from "./c";',
    'import "./d";',
    'const e = await import(\n  "./e"\n);',
    'type F = typeof import("./f");',
    'const g = require("./g");',
  ];
  expect(specifiersOf(forms.join("\n"))).toEqual([..."abcdefg"].map((name) => `./${name}`));
});

test("these checks see a cycle through three folders, though no file is in one", () => {
  const ring = [
    { from: "top/a/1.ts", to: "top/b/1.ts" },
    { from: "top/b/deep/2.ts", to: "top/c/1.ts" },
    { from: "top/c/2.ts", to: "top/a/2.ts" },
  ];
  expect(cyclesIn(ring)).toEqual([]);
  expect(cyclesIn(ring, folderUnder("top"))).toEqual([ring.map(({ from, to }) => `${from} -> ${to}`)]);
  expect(cyclesIn(ring.slice(1), folderUnder("top"))).toEqual([]);
});
