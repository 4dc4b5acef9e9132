/** What travels in a transfer, and how a cut one goes on. */
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { RESUMABLE_MS, stagingOf, sweepStaging } from "../../../src/host/transfer/staging";
import { ID, tasksIn } from "../../support/mover";
import { COMMIT_ALL, folders, picture, sh } from "../../support/tree";

const folder = folders();
const task = tasksIn(folder);
const MB = 2 ** 20;
const many = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`d${n % 7}/${n}`, `${n}`]));

test("the same files make the same offer, which only its target may fetch, and only unchanged", async () => {
  const t = task({ a: "" }, `${COMMIT_ALL}; printf one > a`);
  const first = await t.offer();
  const { manifest, stage } = await t.offer();
  expect(manifest).toEqual(first.manifest);
  await expect(stage("phone")).rejects.toThrow("not on offer");
  sh(t.origin, "printf two > a");
  await expect(stage()).rejects.toThrow("a changed on laptop");
  expect((await t.offer()).manifest.hash).not.toBe(manifest.hash);
});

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
  expect(picture(t.workspace())).toBe(picture(t.origin));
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

test("of a renamed file, a large file's unchanged pieces and the list's unchanged parts, nothing travels", async () => {
  const t = task(many(300), "head -c 3M /dev/urandom > moved; head -c 5M /dev/urandom > log");
  const there = await t.move();
  await t.step("mv moved d0/renamed; echo more >> log; echo x > d1/1");
  expect(await t.cost(t.move)).toBeLessThan(20_000);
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
