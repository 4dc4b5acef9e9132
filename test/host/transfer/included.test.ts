/** Ignored files, secret files and dependencies: what travels, and what is installed instead. */
import { expect, test } from "bun:test";
import { setUpFor } from "../../../src/host/transfer/receive/set-up";
import { ID, read, tasksIn } from "../../support/mover";
import { COMMIT_ALL, fill, folders, sh } from "../../support/tree";

const folder = folders();
const task = tasksIn(folder);
const filesIn = (top: string) => sh(top, "find . -name .git -prune -o -type f -print | sort | xargs");
const PROJECT = {
  ".gitignore": ".env\nbuild/\ndata/\n",
  ".worktreeinclude": ".env\nbuild/gen\n",
  ".env": "KEY=sesame\n",
  "build/gen/a": "a",
  "build/junk": "j",
  "data/d": "d",
};

test("a repository's list brings ignored files, and never a secret one", async () => {
  const t = task(PROJECT, COMMIT_ALL);
  const { there, leftBehind } = await t.arrive({ include: ["data", "*"], exclude: ["junk"] });
  expect(filesIn(there)).toBe("./.gitignore ./.worktreeinclude ./build/gen/a ./data/d\n");
  expect([leftBehind.includes(".env"), leftBehind.includes("data")]).toEqual([true, false]);
  expect(sh(there, `grep -rl sesame ${t.desk.home.root} || true`)).toBe("");
  await t.step("printf task | tee build/gen/a data/d");
  await t.move();
  expect([read(t.origin, "build/gen/a"), read(t.origin, "data/d")]).toEqual(["task", "d"]);
});

test("a secret file that the user names goes there, follows their changes, and replaces none of that computer's own", async () => {
  const t = task(PROJECT, `chmod 600 .env; ${COMMIT_ALL}`);
  const there = await t.move({ include: [".env"] });
  expect(sh(there, "cat .env; stat -c %a .env")).toBe("KEY=sesame\n600\n");
  const again = async (key: string) => {
    await t.move();
    fill(t.origin, { ".env": key });
    return t.arrive({ include: [".env"], conflicts: "take" });
  };
  await again("KEY=rotated");
  expect(read(there, ".env")).toBe("KEY=rotated");
  fill(there, { ".env": "KEY=desks" });
  expect((await again("KEY=third")).notes).toMatch(/its own version.*\.env/);
  expect([read(there, ".env"), read(t.origin, ".env")]).toEqual(["KEY=desks", "KEY=third"]);
});

test.each(["move", "rescue"])(
  "after a %s, no commit takes in a secret file or what the user's git ignores",
  async (how) => {
    const t = task({ a: "a" }, `${COMMIT_ALL}; echo /own > .git/info/exclude; echo KEY=sesame > .env`);
    fill(t.laptop.home.userHome, { ".config/git/ignore": "*.log\n!keep.log\n" });
    const there = how === "move" ? await t.move({ include: [".env"] }) : (await t.rescue([".env"])).there;
    await t.step("touch debug.log keep.log own; git add -A");
    expect(sh(there, "cat .env; git ls-files")).toBe("KEY=sesame\na\nkeep.log\n");
    await t.move();
    expect(read(t.origin, ".git/info/exclude")).toBe("/own\n");

    fill(t.laptop.home.userHome, { ".config/git/ignore": "*.tmp\n" });
    fill(t.origin, { ".git/info/exclude": "/own\n/more\n" });
    await t.move();
    expect(sh(there, "git check-ignore .env a.tmp a.log own more | xargs")).toBe(".env a.tmp own more\n");
  },
);

test("the standby has a secret file only if it was named for the standby", async () => {
  const [named, unnamed] = [task(PROJECT), task(PROJECT)];
  expect(read((await named.rescue([".env"])).there, ".env")).toBe("KEY=sesame\n");
  expect(filesIn((await unnamed.rescue()).there)).toBe("./.gitignore ./.worktreeinclude ./build/gen/a\n");

  const t = task(PROJECT);
  t.state.standby = "server";
  const { manifest } = await t.offer({ include: [".env"] });
  const pieces = [{ hash: Bun.SHA256.hash(PROJECT[".env"], "hex"), offset: 0, length: 11 }];
  const value = { task: ID, manifest: manifest.hash, pieces, done: 0, total: 11 };
  await expect(t.laptop.linkFrom("server").call("files", { value })).rejects.toThrow("not on offer");
});

test("the target takes no secret file that the request does not name", async () => {
  const t = task(PROJECT);
  const body = { include: [".env"] };
  const { stage, apply } = await t.offer(body);
  body.include = [];
  expect(filesIn(await apply(await stage()))).not.toContain(".env");
});

test("an install is due where dependencies are missing or their lock file has changed, and the user's command comes first", async () => {
  const files = { ".gitignore": "node_modules", "package-lock.json": "1", "node_modules/x": "" };
  const t = task(files);
  await t.move();
  expect(t.desk.mover.setupOf?.(t.state)).toBe("npm ci");
  await t.step("mkdir node_modules");
  await t.move();
  expect(t.laptop.mover.setupOf?.(t.state)).toBeUndefined();
  await t.move();
  await t.step("echo 2 > package-lock.json");
  await t.move();
  expect(t.laptop.mover.setupOf?.(t.state)).toBe("npm ci");

  const own = task(files);
  fill(own.laptop.home.root, { "config.toml": `[folders."${own.origin}"]\nsetup = "make deps"` });
  await own.rescue();
  expect(own.desk.mover.setupOf?.(own.state)).toBe("make deps");
});

test.each([
  [
    "node_modules packages/a/node_modules",
    "package.json pnpm-lock.yaml packages/a/package.json",
    "pnpm install --frozen-lockfile",
  ],
  ["node_modules", "package.json", "npm install --no-package-lock"],
  [
    ".venv web/node_modules",
    "uv.lock web/yarn.lock",
    "uv sync --frozen && (cd ./web/ && yarn install --frozen-lockfile)",
  ],
  [".venv", "pyproject.toml", "python3 -m venv .venv && .venv/bin/pip install -e ."],
  ["dist my_node_modules", "package.json package-lock.json", undefined],
])("with %s left behind and %s, the command is %s", (stayed, files, command) => {
  const entries = files.split(" ").map((path) => ({ path, version: { kind: "folder" as const } }));
  expect(setUpFor({ stayed: stayed.split(" "), entries }, true, { has: () => false, changes: () => false })).toBe(
    command,
  );
});
