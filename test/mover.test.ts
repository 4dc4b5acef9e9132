/** The mover between two homes, with its calls made directly, so that a test can act between its moves. */
import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Device } from "../src/agent/device";
import { homeOf } from "../src/host/home";
import { undo } from "../src/host/workspace/changes";
import { journalOf } from "../src/host/workspace/journal";
import { parseManifest } from "../src/host/workspace/manifest";
import { createMover, serveFiles } from "../src/host/workspace/mover";
import { tracker } from "../src/host/workspace/snapshots";
import { checkPaths, chooseTarget } from "../src/host/workspace/target";
import type { TaskState } from "../src/task/state";
import type { Link, Parcel } from "../sync/link";
import type { Mesh } from "../sync/mesh";
import { COMMIT_ALL, folders, picture, sh } from "./support/tree";

const folder = folders();
const ID = "0123456789abcdef";
const GIT_STATE = "git status --porcelain=v2 --branch; git log --format=%H; git diff --cached; git fsck --no-dangling";
const read = (root: string, path: string) => readFileSync(join(root, path), "utf8");

function task(files: Record<string, string>, setUp = "") {
  const origin = folder(files);
  sh(origin, setUp);
  const termOf = (owner: string, workspace: string) =>
    ({ owner, opened: { hash: crypto.randomUUID() }, environment: { body: { workspace } } }) as TaskState["term"];
  const term = termOf("laptop", origin);
  const state = { id: ID, term, terms: [term], handoffs: [] } as unknown as TaskState;

  function side(key: string) {
    const home = homeOf({ BATON_HOME: folder() });
    const shelf = {
      summaries: new Set([ID]),
      with: async (_: string, use: (task: object) => unknown) => use({ state }),
    };
    const device = { key, shelf, stream() {} } as unknown as Device;
    const handlers = new Map<string, (link: object, value: unknown) => Promise<Parcel>>();
    const handle: Mesh["handle"] = (topic, schema, handler) =>
      handlers.set(
        topic,
        async (link, value) => (await handler(link as Link, schema.parse(value), new Uint8Array())) ?? {},
      );
    serveFiles({ handle }, home, device);
    const linkFrom = (caller: string) =>
      ({
        peer: { name: key },
        call: (topic: string, { value }: Parcel) => handlers.get(topic)?.({ peer: { key: caller } }, value),
      }) as unknown as Link;
    return { key, home, linkFrom, mover: createMover(home, device) };
  }
  const [laptop, desk] = [side("laptop"), side("desk")];
  const here = () => (state.term.owner === "laptop" ? laptop : desk);
  const workspace = () => state.term.environment?.body?.workspace ?? "";

  async function offer(body: { dir?: string; conflicts?: string } = {}) {
    const [from, to] = here() === laptop ? [laptop, desk] : [desk, laptop];
    const packed = await from.mover.pack(state);
    const request = { ctl: { term: state.term.opened.hash }, body };
    const record = { hash: crypto.randomUUID(), ctl: { to: to.key }, body: packed };
    const handoff = { phase: "offered", request, offer: record } as TaskState["handoffs"][number];
    state.handoff = handoff;
    state.handoffs.push(handoff);
    return {
      ...packed,
      stage: (caller = to.key) => to.mover.stage(state, packed.manifest, from.linkFrom(caller)),
      async apply(staged: { workspace: string } | { conflicts: string[] }) {
        if ("conflicts" in staged) throw new Error(`conflicts: ${staged.conflicts.join(", ")}`);
        await to.mover.apply(state, packed.manifest, staged.workspace);
        await to.mover.apply(state, packed.manifest, staged.workspace);
        handoff.phase = "claimed";
        state.term = termOf(to.key, staged.workspace);
        state.terms.push(state.term);
        return staged.workspace;
      },
    };
  }
  return {
    origin,
    laptop,
    desk,
    offer,
    async move(body?: Parameters<typeof offer>[0]) {
      const { stage, apply } = await offer(body);
      return apply(await stage());
    },
    step: (script: string) =>
      tracker({ home: here().home, task: ID, workspace: workspace() }).around(async () => sh(workspace(), script)),
    undo: () => undo(journalOf(here().home, ID), workspace()),
  };
}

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
  expect(leftBehind.toSorted()).toEqual([".env", ".git/config", ".git/hooks", "node_modules", "pipe", "test.pem"]);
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

test("no program that a repository names runs on either side", async () => {
  const ran = join(folder(), "ran");
  const arm = `printf '#!/bin/sh\\necho "$0 $*" >> ${ran}\\ncat\\n' > .git/p; chmod +x .git/p
    for h in reference-transaction post-index-change post-checkout pre-auto-gc; do cp .git/p .git/hooks/$h; done
    for k in core.fsmonitor core.pager diff.external diff.x.textconv filter.x.clean filter.x.smudge; do git config $k $PWD/.git/p; done`;
  const t = task(
    { a: "a", ".gitattributes": "* filter=x diff=x", ".gitignore": "o", o: "" },
    `${COMMIT_ALL}; echo b > a; git add a; ${arm}`,
  );
  await t.step("echo c > a");
  await t.move();
  await t.step("git commit -qam more; echo d > a; git add a");
  await t.move();
  expect(existsSync(ran)).toBe(false);
  sh(t.origin, "git status </dev/null");
  expect(existsSync(ran)).toBe(true);
});

test.each([
  ["keep", "user\n"],
  ["take", "task\n"],
])("files that both sides changed stop the return until the user says %s", async (conflicts, winner) => {
  const t = task({ both: "", deleted: "", users: "", tasks: "" });
  await t.move();
  await t.step("echo task | tee both tasks added; rm deleted");
  sh(t.origin, "echo user | tee both users added deleted extra");
  const before = picture(t.origin);
  expect(await (await t.offer()).stage()).toMatchObject({ conflicts: ["added", "both", "deleted"] });
  expect(picture(t.origin)).toBe(before);
  await t.move({ conflicts });
  expect(["both", "added", "users", "extra", "tasks"].map((path) => read(t.origin, path))).toEqual([
    winner,
    winner,
    "user\n",
    "user\n",
    "task\n",
  ]);
  expect(existsSync(join(t.origin, "deleted"))).toBe(conflicts === "keep");
  const setAside = sh(t.laptop.home.task(ID), "cat snapshots/replaced/*/* 2>/dev/null || true");
  expect(setAside).toBe(conflicts === "take" ? "user\n".repeat(3) : "");
});

test.each([
  ["keep", "user"],
  ["take", "task"],
])("commits on both sides are a conflict, and %s loses neither", async (conflicts, winner) => {
  const t = task({ a: "a" }, COMMIT_ALL);
  await t.move();
  await t.step("git commit -q --allow-empty -m task");
  sh(t.origin, "git commit -q --allow-empty -m user");
  expect(await (await t.offer()).stage()).toMatchObject({ conflicts: [".git"] });
  await t.move({ conflicts });
  expect(sh(t.origin, "git log -1 --format=%s; git log --all --format=%s | sort")).toBe(
    `${winner}\nfirst\ntask\nuser\n`,
  );
});

test("a foreign folder keeps its own files, and its links are not written through", async () => {
  const t = task({ same: "s", differs: "task", "dir/x": "x" });
  const [dir, outside] = [folder({ same: "s", differs: "user", own: "o" }), folder()];
  sh(dir, `ln -s ${outside} dir`);
  expect(await (await t.offer({ dir })).stage()).toMatchObject({ conflicts: ["differs", "dir"] });
  await t.move({ dir, conflicts: "keep" });
  expect([read(dir, "differs"), read(dir, "own"), readdirSync(outside)]).toEqual(["user", "o", []]);
});

test("edits and commits made between staging and applying are kept", async () => {
  const t = task({ edited: "", deleted: "", plain: "" }, COMMIT_ALL);
  await t.move();
  await t.step("echo task | tee edited plain added; rm deleted; git commit -qam task");
  const { stage, apply } = await t.offer();
  const staged = await stage();
  sh(t.origin, "echo user | tee edited deleted added; git commit -qam user");
  await apply(staged);
  expect(sh(t.origin, "cat edited deleted added plain; git log -1 --format=%s")).toBe("user\nuser\nuser\ntask\nuser\n");
  expect(sh(t.origin, "git log --all --format=%s")).toContain("task");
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

test("the same files make the same offer, which only its target may fetch, and only unchanged", async () => {
  const t = task({ a: "one" }, COMMIT_ALL);
  const first = await t.offer();
  const { manifest, stage } = await t.offer();
  expect(manifest).toEqual(first.manifest);
  await expect(stage("phone")).rejects.toThrow("not on offer");
  sh(t.origin, "printf two > a");
  await expect(stage()).rejects.toThrow("a changed on laptop");
  expect((await t.offer()).manifest.hash).not.toBe(manifest.hash);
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
    parseManifest([{ stayed: [], gone: [], edits: [] }, ...entries].map((line) => JSON.stringify(line)));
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
