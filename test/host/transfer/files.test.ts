/** What a handoff carries, there and back. */
import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { refuseCollisions } from "../../../src/host/transfer/receive/reconcile";
import { GIT_STATE, read, tasksIn } from "../../support/mover";
import { COMMIT_ALL, folders, picture, sh } from "../../support/tree";

const folder = folders();
const task = tasksIn(folder);

test("every kind of file and name arrives, and comes back changed", async () => {
  const t = task(
    {
      "a b": "1",
      "한글/e\u0301": "2",
      "-rf": "",
      "back\\slash": "3",
      "new\nline": "4",
      A: "5",
      a: "6",
      "d/x": "x",
      f: "f",
    },
    "chmod +x a; mkdir -p empty/deeper; ln -s /no/where out; ln -s $'\\xfe' odd; echo 7 > $'\\xff\\xc3'; head -c 3500000 /dev/urandom > big",
  );
  const there = await t.move();
  expect(there).toStartWith(t.desk.home.workspaces);
  expect(picture(there)).toBe(picture(t.origin));
  await t.step(
    "rm -r 'a b' empty d f out; echo file > d; mkdir f; echo in > f/in; chmod -x a; chmod +x A; echo x >> big; touch out",
  );
  expect(await t.move()).toBe(t.origin);
  expect(picture(t.origin)).toBe(picture(there));
});

test("a repository arrives with its branch, commits, index and working files, and returns with new commits", async () => {
  const t = task(
    { a: "a\n", b: "b\n", c: "c\n", "한 글": "k", ".gitignore": "dist/", "dist/kept": "k", "dist/junk": "j" },
    `${COMMIT_ALL}; git tag -am v v1; git checkout -qb fix/it; git add -f dist/kept; git commit -qm second
     echo staged >> a; git add a; echo unstaged >> a; git rm -q b; rm c; echo new > new; git add new; git mv '한 글' 글; echo u > untracked`,
  );
  const there = await t.move();
  expect(sh(there, GIT_STATE)).toBe(sh(t.origin, GIT_STATE));
  expect(readdirSync(join(there, "dist"))).toEqual(["kept"]);
  await t.step(
    "git rm -q dist/kept; mkdir -p dist; touch dist/built; git commit -qm third; git checkout -qb side; git commit -qam fourth; git checkout -q fix/it; echo s > s; git add s",
  );
  await t.move();
  expect(sh(t.origin, `${GIT_STATE}; git show-ref`)).toBe(sh(there, `${GIT_STATE}; git show-ref`));
  expect(readdirSync(join(t.origin, "dist"))).toEqual(["junk"]);
  expect(await t.move()).toBe(there);
});

test.each([
  ["with no commit", "git init -qb trunk; git add a"],
  ["with nothing at all", "git init -qb trunk"],
  ["with a detached HEAD", `${COMMIT_ALL}; git checkout -q --detach; git commit -q --allow-empty -m loose`],
  [
    "that uses SHA-256",
    `git init -qb main --object-format=sha256; git add a; git commit -qm one; git rm -q --cached a`,
  ],
  [
    "that is shallow",
    `${COMMIT_ALL}; git commit -q --allow-empty -m two; mv .git ../$$.git; rm a; git clone -q --depth 1 file://$PWD/../$$.git .; git remote rm origin`,
  ],
  [
    "that is a linked worktree",
    `${COMMIT_ALL}; mv .git ../$$.git; rm a; git -C ../$$.git worktree add -qb linked $PWD`,
  ],
])("a repository %s goes and returns", async (_, setUp) => {
  const t = task({ a: "a" }, setUp);
  const state = "git status --porcelain=v2 --branch; git log --format=%H 2>/dev/null || true";
  const there = await t.move();
  expect(sh(there, state)).toBe(sh(t.origin, state));
  await t.step("echo b > b; git add b; git commit -qm more");
  await t.move();
  expect(sh(t.origin, state)).toBe(sh(there, state));
});

test("ignored and secret files, hooks and config stay behind and are listed, and survive the return", async () => {
  const t = task(
    { ".gitignore": "node_modules/", "node_modules/x": "sesame", "test.pem": "public", ".env.example": "A=" },
    `${COMMIT_ALL}; echo sesame > .env; git add .env; echo sesame > .git/hooks/pre-push; git config x.y sesame; mkfifo pipe`,
  );
  const { leftBehind, stage, apply } = await t.offer();
  expect(leftBehind.toSorted()).toEqual([
    ".env",
    ".git/hooks",
    "node_modules",
    "pipe",
    "test.pem",
    "the rest of .git/config",
  ]);
  const there = await apply(await stage());
  expect(
    sh(
      there,
      `grep -rl sesame ${t.desk.home.root} || true; git cat-file --batch-all-objects --batch | grep -ac sesame || true`,
    ),
  ).toBe("0\n");
  expect(sh(there, "git status --porcelain")).toBe("");
  await t.step("echo .env.example >> .gitignore; git rm -q --cached .env.example");
  await t.move();
  expect([".env", "test.pem", "node_modules/x", ".env.example"].map((path) => read(t.origin, path))).toEqual([
    "sesame\n",
    "public",
    "sesame",
    "A=",
  ]);
});

test("a task whose old folder was emptied or removed gets all its files again", async () => {
  const t = task({ a: "a" });
  await t.move();
  sh(t.origin, "rm a");
  expect(read(await t.move(), "a")).toBe("a");
  await t.move();
  sh("/", `rm -r ${t.origin}`);
  expect(read(await t.move(), "a")).toBe("a");
});

test("undo covers what the task did on both devices", async () => {
  const t = task({ a: "a", b: "b", gone: "gone" });
  const before = picture(t.origin);
  await t.step("echo 1 >> a; rm gone; echo > new");
  await t.move();
  await t.step("echo 2 | tee -a a b");
  await t.move();
  await t.undo();
  expect(picture(t.origin)).toBe(before);
});

test.each([
  ["d/README", "d/readme"],
  ["caf\u00e9", "cafe\u0301"],
])("%s and %s are refused by name where the disk takes them for one", (first, second) => {
  const entries = ["d", first, "other", second].map((path) => ({ path, version: { kind: "folder" as const } }));
  expect(() => refuseCollisions({ entries }, () => true)).toThrow(`${first} and ${second} would be one file`);
  expect(() => refuseCollisions({ entries }, () => false)).not.toThrow();
});
