import { expect, test } from "bun:test";
import { join } from "node:path";
import { describeRepository } from "../../src/host/git/repository";
import { isIgnored, type WalkOptions, walk } from "../../src/host/workspace/walk";
import { COMMIT_ALL, folders, sh } from "../support/tree";

const folder = folders();
const filesIn = (root: string, options?: WalkOptions) =>
  [...walk(root, options)].filter(({ kind }) => kind !== "folder").map(({ path }) => path);

const FILES = {
  ".gitignore": "\ufeff*.log\r\n!keep.log\r\n/top\r\nbuild/\r\ndocs/**/*.tmp\r\n",
  "a/.gitignore": "!build/\n/own\n!b.log\n",
  ...Object.fromEntries(
    "x.log X.LOG keep.log top a/top a/own a/b/own a/b.log a/c.log build/o a/build/o a/build/o.log c/build docs/p/q.tmp 한글 ..."
      .split(" ")
      .map((path) => [path, ""]),
  ),
};

test("the walk finds the files that git would, with or without a repository", () => {
  const root = folder(FILES);
  const plain = filesIn(root);
  const byGit = Buffer.from(sh(root, "git init -q; git ls-files -zo --exclude-standard"), "latin1").toString();
  expect(plain.toSorted()).toEqual(byGit.split("\0").slice(0, -1).sort());
  expect(filesIn(root)).toEqual(plain);
  expect(
    Object.keys(FILES)
      .filter((path) => !isIgnored(root, path))
      .sort(),
  ).toEqual(plain.toSorted());
});

test("a repository's rules reach a workspace below it, unless they ignore that workspace", () => {
  const root = folder({ ".gitignore": "*.log\nout/", "app/a": "", "app/a.log": "", "app/mine": "", "out/b": "" });
  sh(root, "git init -q; echo mine >> .git/info/exclude");
  expect(filesIn(join(root, "app"))).toEqual(["a"]);
  expect(filesIn(join(root, "out"))).toEqual(["b"]);
  expect(filesIn(root, { from: "out" })).toEqual(["out/b"]);
});

test("links are not followed, and a pipe named .gitignore blocks nothing", () => {
  const root = folder({ "real/a": "" });
  sh(root, "ln -s real link; ln -s . loop; mkfifo .gitignore");
  expect(filesIn(root)).toEqual(["link", "loop", "real/a"]);
});

test("a repository is described by its origin, without credentials, from any folder or worktree", async () => {
  const root = folder({ "src/a": "" });
  const other = join(folder(), "tree");
  expect(await describeRepository(root)).toEqual({});
  sh(
    root,
    `${COMMIT_ALL}; git remote add origin https://me:hunter2@example.com/o/r.git; git worktree add -qb fix/x ${other}`,
  );
  const repository = "https://example.com/o/r.git";
  expect(await describeRepository(join(root, "src"))).toEqual({ repository, branch: "main", enclosing: root });
  expect(await describeRepository(other)).toEqual({ repository, branch: "fix/x" });
});
