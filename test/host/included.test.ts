import { expect, test } from "bun:test";
import { includedFiles } from "../../src/host/workspace/included";
import { folders } from "../support/tree";

const folder = folders();
const NAMES =
  "kept.local .env app/.env.test keys/a.pem keys/notes build/a.local build/deep/gen/x build/deep/other out/x node_modules/p/b.local node_modules/q/index.js src/a.js";
const project = (include?: string) =>
  folder({
    ".gitignore": "*.local\n.env*\nkeys/\nbuild/\nout/\nnode_modules/\n",
    ...(include && { ".worktreeinclude": include }),
    ...Object.fromEntries(NAMES.split(" ").map((path) => [path, ""])),
  });
const filesOf = (root: string, typed?: string[]) =>
  includedFiles(root, typed)
    .flatMap(({ path, kind }) => (kind === "folder" ? [] : path))
    .sort();

test("nothing is included unless a pattern names it, and only ignored files are listed", () => {
  expect(filesOf(project())).toEqual([]);
  expect(filesOf(project(), ["src", "out/"])).toEqual(["out/x"]);
});

test(".worktreeinclude has the syntax of .gitignore, as any editor saves it", () => {
  const root = project("\ufeff*.local\r\n# a comment\r\n!kept.local\r\n\r\n/build/*/gen\r\n");
  expect(filesOf(root)).toEqual(["build/a.local", "build/deep/gen/x"]);
});

test("installed packages are searched only by a pattern that leads there", () => {
  expect(filesOf(project(), ["node_modules/*/index.js"])).toEqual(["node_modules/q/index.js"]);
  expect(filesOf(project(), ["node_modules"])).toEqual(["node_modules/p/b.local", "node_modules/q/index.js"]);
});

test("a secret file is included only by a typed pattern that names it", () => {
  expect(filesOf(project(".env*\nkeys\n"))).toEqual(["keys/notes"]);
  expect(filesOf(project(), ["*"]).filter((path) => /env|pem/.test(path))).toEqual([]);
  expect(filesOf(project(), ["keys/", "/.env"])).toEqual([".env", "keys/notes"]);
  expect(filesOf(project(), [".env*", "*.pem"])).toEqual([".env", "app/.env.test", "keys/a.pem"]);
});
