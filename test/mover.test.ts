/** The mover between two homes, with its calls made directly, so that a test can act between its moves. */
import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Device } from "../src/agent/device";
import { parseManifest } from "../src/agent/transfer/manifest";
import { homeOf } from "../src/host/home";
import { undo } from "../src/host/workspace/changes";
import { journalOf } from "../src/host/workspace/journal";
import { createMover, serveFiles } from "../src/host/workspace/mover";
import { refuseCollisions } from "../src/host/workspace/reconcile";
import { tracker } from "../src/host/workspace/snapshots";
import { RESUMABLE_MS, stagingOf, sweepStaging } from "../src/host/workspace/staging";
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

  const wire = { bytes: 0, cutAt: Infinity };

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
    const linkFrom = (caller: string) => {
      const link = {
        peer: { name: key },
        isOpen: true,
        async call(topic: string, { value }: Parcel) {
          link.isOpen &&= wire.bytes < wire.cutAt;
          if (!link.isOpen) throw new Error("cut");
          const answer = await handlers.get(topic)?.({ peer: { key: caller } }, value);
          wire.bytes += answer?.bytes?.length ?? 0;
          return answer;
        },
      };
      return link as unknown as Link;
    };
    return { key, home, device, linkFrom, mover: createMover(home, device) };
  }
  const [laptop, desk] = [side("laptop"), side("desk")];
  const here = () => (state.term.owner === "laptop" ? laptop : desk);
  const workspace = () => state.term.environment?.body?.workspace ?? "";

  async function offer(body: { dir?: string; conflicts?: string; exclude?: string[] } = {}) {
    const [from, to] = here() === laptop ? [laptop, desk] : [desk, laptop];
    const request = { ctl: { term: state.term.opened.hash }, body };
    state.handoff = { phase: "quieting", request } as TaskState["handoff"];
    const packed = await from.mover.pack(state);
    const record = { hash: crypto.randomUUID(), ctl: { to: to.key }, body: packed };
    const handoff = { phase: "offered", request, offer: record } as TaskState["handoffs"][number];
    state.handoff = handoff;
    state.handoffs.push(handoff);
    return {
      ...packed,
      stage: (caller = to.key) => to.mover.stage(state, packed.manifest, from.linkFrom(caller)),
      async apply(staged: { workspace: string } | { conflicts: string[] }, kept: string[] = []) {
        if ("conflicts" in staged) throw new Error(`conflicts: ${staged.conflicts.join(", ")}`);
        expect(await to.mover.apply(state, packed.manifest, staged.workspace)).toEqual(kept);
        expect(await to.mover.apply(state, packed.manifest, staged.workspace)).toEqual(kept);
        handoff.phase = "claimed";
        state.handoff = undefined;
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
    state,
    wire,
    offer,
    /** Returns how many bytes travel while `work` runs. */
    async cost(work: () => Promise<unknown>) {
      wire.bytes = 0;
      await work();
      return wire.bytes;
    },
    async mirror() {
      const [from, to] = here() === laptop ? [laptop, desk] : [desk, laptop];
      const { manifest } = await from.mover.pack(state);
      await to.mover.mirror(state, manifest, from.linkFrom(to.key));
      return manifest;
    },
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

test("edits and commits made between staging and applying are kept, and the files named", async () => {
  const t = task({ edited: "", deleted: "", plain: "" }, COMMIT_ALL);
  await t.move();
  await t.step("echo task | tee edited plain added; rm deleted; git commit -qam task");
  const { stage, apply } = await t.offer();
  const staged = await stage();
  sh(t.origin, "echo user | tee edited deleted added; git commit -qam user");
  await apply(staged, ["added", "deleted", "edited"]);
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

const MB = 2 ** 20;
const LINES = "1\n2\n3\n4\n5\n6\n7\n";
const many = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`d${n % 7}/${n}`, `${n}`]));

test("a transfer that is cut goes on from where it was, inside a large file", async () => {
  const t = task({ a: "a" }, "head -c 30M /dev/urandom > big");
  const { stage } = await t.offer();
  t.wire.cutAt = 20 * MB;
  await expect(stage()).rejects.toThrow("cut");
  t.wire.cutAt = Infinity;
  // A target that comes back may try again before it hears that the offer was withdrawn.
  t.state.handoff = undefined;
  await expect(stage()).rejects.toThrow("not on offer");
  expect(await t.cost(t.move)).toBeLessThan(11 * MB);
  expect(picture(join(t.desk.home.workspaces, ID))).toBe(picture(t.origin));
});

test("a damaged leftover is never put in place", async () => {
  const t = task({ a: "whole" }, "head -c 9M /dev/urandom > big");
  const { stage, apply } = await t.offer();
  t.wire.cutAt = 3 * MB;
  await expect(stage()).rejects.toThrow("cut");
  t.wire.cutAt = Infinity;
  sh(stagingOf(t.desk.home, ID).incoming, "for f in objects/*; do printf xxxxx 1<> $f; done");
  await expect(stage()).rejects.toThrow("big");
  expect(picture(await apply(await stage()))).toBe(picture(t.origin));
});

test("of a renamed file, a large file's unchanged pieces and the list's unchanged lines, nothing travels", async () => {
  const t = task(many(300), "head -c 3M /dev/urandom > moved; head -c 5M /dev/urandom > log");
  const there = await t.move();
  sh(there, "mv moved d0/renamed; echo more >> log; echo x > d1/1");
  expect(await t.cost(t.move)).toBeLessThan(2000);
  expect(sh(there, `diff -r . ${t.origin}`)).toBe("");
});

test("what is fetched goes at a decline, or a day after a cut, but never while the task is on its way", async () => {
  const t = task({ a: "task" }, "head -c 9M /dev/urandom > big");
  const { incoming } = stagingOf(t.desk.home, ID);
  const sweep = (later: number) => sweepStaging(t.desk.home, t.desk.device, Date.now() + later);
  await (await t.offer()).stage();
  await sweep(2 * RESUMABLE_MS);
  t.state.handoff = undefined;
  await sweep(0);
  expect(existsSync(incoming)).toBe(true);
  await sweep(2 * RESUMABLE_MS);
  expect(existsSync(incoming)).toBe(false);
  expect(await (await t.offer({ dir: folder({ a: "user" }) })).stage()).toHaveProperty("conflicts", ["a"]);
  expect(existsSync(incoming)).toBe(false);
});

test("merge joins different lines, stops at a clash and shows it, and writes markers only when told to", async () => {
  const t = task({ apart: LINES, clash: LINES });
  await t.step("sed -i s/4/four/ apart");
  await t.move();
  await t.step("sed -i s/1/task/ apart clash; chmod +x apart");
  sh(t.origin, "sed -i s/7/user/ apart; sed -i s/1/사용자/ clash");
  const before = picture(t.origin);
  const shown = expect.stringMatching(/clash: .*\n +<{7} folder\n +사용자\n +={7}\n +task\n +>{7} task/);
  expect(await (await t.offer()).stage()).toEqual({ conflicts: ["apart", "clash"], shown });
  expect(await (await t.offer({ conflicts: "merge" })).stage()).toEqual({ conflicts: ["clash"], shown });
  expect(picture(t.origin)).toBe(before);
  const { stage, apply } = await t.offer({ conflicts: "markers" });
  const staged = await stage();
  expect(staged).toHaveProperty("notes", [
    expect.stringMatching(/Merged.*apart/),
    expect.stringMatching(/markers.*clash/),
  ]);
  await apply(staged);
  expect(sh(t.origin, "test -x apart; cat apart")).toBe("task\n2\n3\nfour\n5\n6\nuser\n");
  expect(read(t.origin, "clash")).toBe(`<<<<<<< folder\n사용자\n=======\ntask\n>>>>>>> task\n${LINES.slice(2)}`);
  expect(sh(t.laptop.home.task(ID), "ls snapshots/replaced/*")).toBe("apart\nclash\n");
});

test("a binary file and a deletion are never merged", async () => {
  const t = task({ binary: "\0\n", deleted: LINES });
  await t.move();
  await t.step("echo task >> binary; rm deleted");
  sh(t.origin, "echo user | tee -a binary deleted");
  expect(await (await t.offer({ conflicts: "markers" })).stage()).toHaveProperty("conflicts", ["binary", "deleted"]);
});

test("what a limit names can be excluded, is no deletion to git, and is still there on the return", async () => {
  const t = task(
    { a: "a", "my data/raw/tracked": "t", "my data/b": "b" },
    `${COMMIT_ALL}; truncate -s 11G 'my data/raw/'{x,y}`,
  );
  await expect(t.offer()).rejects.toThrow("--exclude '/my data/raw'");
  const { leftBehind, stage, apply } = await t.offer({ exclude: ["/my data/raw"] });
  expect(leftBehind).toContain("my data/raw");
  expect(sh(await apply(await stage()), "ls 'my data'; git status --porcelain")).toBe("b\n");
  await t.step("git commit -q --allow-empty -m more");
  await t.move();
  expect(sh(t.origin, "ls 'my data/raw'; git ls-files -t")).toBe(
    "tracked\nx\ny\nH a\nH my data/b\nH my data/raw/tracked\n",
  );
});

test("the walk that ends a step gives the same list as a new one", async () => {
  const t = task({ ".gitignore": "o", "d/o": "", "d/x": "", ".ssh/o": "", ".ssh/k": "", ".env": "" }, COMMIT_ALL);
  await t.step("echo b > b; mkfifo pipe; ln -s b l");
  expect((await t.offer()).manifest).toEqual((await t.offer()).manifest);
});

test("a standby follows cheaply, and has the files and the repository with no peer", async () => {
  const t = task(many(60), COMMIT_ALL);
  await expect(t.mirror()).rejects.toThrow("not on offer");
  t.state.standby = "desk";
  await t.mirror();
  await t.step("echo 1 > d0/0; git commit -qam one; echo 2 > d0/0; git add d0");
  await t.mirror();
  await t.step("echo 3 > d0/0; rm d1/1");
  expect(await t.cost(t.mirror)).toBeLessThan(3000);
  const manifest = await t.mirror();
  const [files, repository] = [picture(t.origin), sh(t.origin, GIT_STATE)];
  await t.step("head -c 9M /dev/urandom > big");
  t.wire.cutAt = MB;
  await expect(t.mirror()).rejects.toThrow("cut");
  expect(existsSync(join(t.desk.home.workspaces, ID))).toBe(false);

  const { workspace } = await t.desk.mover.restore(t.state, manifest);
  expect(await t.desk.mover.restore(t.state, manifest)).toEqual({ workspace });
  expect([picture(workspace), sh(workspace, GIT_STATE)]).toEqual([files, repository]);
});

test.each([
  ["b", true],
  ["a", false],
])("when the user has changed %s, a takeover uses the earlier folder: %p", async (changed, isUsed) => {
  const t = task({ a: "a", b: "b" });
  await t.move();
  t.state.standby = "laptop";
  await t.step("printf task > a");
  const manifest = await t.mirror();
  sh(t.origin, `printf user > ${changed}`);
  expect(await t.laptop.mover.restore(t.state, undefined)).toEqual({ workspace: t.origin });
  const { workspace } = await t.laptop.mover.restore(t.state, manifest);
  expect([workspace === t.origin, read(workspace, "a"), read(t.origin, changed)]).toEqual([isUsed, "task", "user"]);
});

test.each([
  ["d/README", "d/readme"],
  ["caf\u00e9", "cafe\u0301"],
])("%s and %s are refused by name where the disk takes them for one", (first, second) => {
  const entries = ["d", first, "other", second].map((path) => ({ path, version: { kind: "folder" as const } }));
  expect(() => refuseCollisions({ entries }, () => true)).toThrow(`${first} and ${second} would be one file`);
  expect(() => refuseCollisions({ entries }, () => false)).not.toThrow();
});
