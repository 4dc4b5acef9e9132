/** What a handoff will not read, run or write. */
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parseManifest } from "../../../src/agent/transfer/manifest";
import { homeOf } from "../../../src/host/home/home";
import { checkPaths, chooseTarget } from "../../../src/host/transfer/receive/target";
import { ID, tasksIn } from "../../support/mover";
import { COMMIT_ALL, folders, sh } from "../../support/tree";

const folder = folders();
const task = tasksIn(folder);

test("no program that a repository names runs on either side", async () => {
  const ran = join(folder(), "ran");
  const arm = `printf '#!/bin/sh\\necho "$0 $*" >> ${ran}\\ncat\\n' > .git/p; chmod +x .git/p
    for h in reference-transaction post-index-change post-checkout pre-auto-gc; do cp .git/p .git/hooks/$h; done
    for k in core.fsmonitor core.pager diff.external diff.x.textconv filter.x.clean filter.x.smudge; do git config $k $PWD/.git/p; done`;
  const t = task(
    { a: "a", b: "b", ".gitattributes": "a filter=x diff=x", ".gitignore": "o", o: "" },
    `${COMMIT_ALL}; echo b > a; git add a; ${arm}`,
  );
  await t.step("echo c > a");
  await t.move();
  await t.step("git commit -qam more; echo d | tee a b; git add b");
  await t.move();
  expect(existsSync(ran)).toBe(false);
  sh(t.origin, "git status </dev/null");
  expect(existsSync(ran)).toBe(true);
});

test("too many bytes and an unfinished merge are refused by name", async () => {
  await expect(task({ a: "" }, "mkdir data; truncate -s 21G data/sparse").offer()).rejects.toThrow(/20 GB.*data/);
  const merging = `${COMMIT_ALL}; git checkout -qb x; git commit -q --allow-empty -m x; git checkout -q main; git merge --no-ff --no-commit x`;
  await expect(task({ a: "" }, merging).offer()).rejects.toThrow("middle of a git merge");
});

test("a .git that leads to another repository or file is refused", async () => {
  const other = folder({ a: "" });
  sh(other, COMMIT_ALL);
  const pointers = [
    `echo gitdir: ${other}/.git > .git`,
    `ln -s ${other}/.git .git`,
    `git init -q; echo ${other}/.git > .git/commondir`,
    `${COMMIT_ALL}; ln -sf ${other}/a .git/logs/HEAD`,
  ];
  for (const setUp of pointers) await expect(task({ a: "" }, setUp).offer()).rejects.toThrow("leads outside");
});

test("a manifest cannot name anything outside the folder, in .git or behind a link", () => {
  const link = { kind: "link", target: "/" };
  const parse = (...entries: object[]) =>
    parseManifest(Buffer.from(JSON.stringify({ stayed: [], files: [{ hash: "0".repeat(64), size: 1 }] })), () =>
      Buffer.from(entries.map((line) => JSON.stringify(line)).join("\n")),
    );
  for (const path of [
    "..",
    "../x",
    "/etc/x",
    "a/../..",
    "",
    ".",
    ".git",
    ".GIT",
    ".git/config",
    ".g\u200cit",
    "a\0",
    "\udc2e\udc2e",
    ".env",
  ])
    expect(() => parse({ path, version: link })).toThrow("refused");
  expect(() => parse({ path: "l", version: link }, { path: "l/x", version: link })).toThrow("not inside a folder");
  expect(parse({ path: "l", version: link }).entries).toHaveLength(1);
});

test("--dir may not be baton's home, a home folder or its dot-files, by any spelling", () => {
  const home = homeOf({ BATON_HOME: folder() });
  const links = folder({ file: "" });
  sh(links, `ln -s ${home.root} l`);
  const refused = [
    home.root,
    `${home.root}/tasks`,
    `${links}/l/x`,
    `${links}/file`,
    `${links}/.git/hooks`,
    "/",
    "~",
    "~/.ssh",
    `${homedir()}/.config/x`,
    "/home/other/.config",
    "relative",
  ];
  for (const dir of refused) expect(() => chooseTarget(home, ID, dir, [])).toThrow("--dir");
  expect(chooseTarget(home, ID, `${links}/new/deep`, [])).toEqual({ workspace: `${links}/new/deep` });
  expect(() => checkPaths(home, "/home/other", [".bashrc"])).toThrow("dot-files");
});
