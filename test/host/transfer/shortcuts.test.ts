/** A handoff's short cuts give what the long way would. */
import { describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { historyOf } from "../../../src/host/history/history";
import { MIN_WATCHED_FILES } from "../../../src/host/history/watch/change-scan";
import { stagingOf } from "../../../src/host/transfer/staging";
import { GIT_STATE, ID, read, tasksIn } from "../../support/mover";
import { COMMIT_ALL, folders, picture, sh } from "../../support/tree";

const folder = folders();
const task = tasksIn(folder);

describe.each([
  ["walked", ""],
  ["watched", `mkdir many; (cd many; touch $(seq ${MIN_WATCHED_FILES}))`],
])("in a folder that is %s", (_, more) => {
  test("an offer that is kept up to date is the one that a walk makes", async () => {
    const files = { ".gitignore": "out/\n*.log", "a/b": "1", "a.b": "2", "out/kept": "3", "tmp/x": "4", ".env": "S=1" };
    const t = task(files, `${more}\n${COMMIT_ALL}; git add -f out/kept`);
    for (const [step, user] of [
      ["mkdir -p a/0 a-/c .ssh; echo 5 | tee a/0/n a-/c/n .ssh/k x.log", "ln -s a link; mkfifo pipe; echo 6 > a/b"],
      ["echo tmp/ >> .gitignore; echo 7 > out/kept", "mv a/0 z; rm pipe x.log; truncate -s 40M large"],
      ["rm -r a; echo 8 > a; git init -q z", "echo out/ > .gitignore; chmod +x a.b; touch $'\\xff'"],
    ]) {
      await t.step(`${step}`);
      sh(t.origin, `${user}`);
      const [quick, excluding] = [await t.offer(), await t.offer({ exclude: ["/a-"] })];
      historyOf(t.laptop.home).folder(t.origin).unload();
      const { manifest, leftBehind } = await t.offer();
      expect([quick.manifest, quick.leftBehind]).toEqual([manifest, leftBehind]);
      expect(excluding.manifest).toEqual((await t.offer({ exclude: ["/a-"] })).manifest);
      await t.offer();
    }
  });

  test("the look before a release finds a write that the system does not tell of", async () => {
    const t = task({ a: "0" }, more);
    await t.step("sleep 0.03");
    await t.step("true");
    const { manifest } = await t.offer();
    expect((await t.laptop.mover.pack(t.state)).manifest).toEqual(manifest);
    sh(folder(), `ln ${t.origin}/a twin; printf 1 > twin`);
    expect((await t.laptop.mover.pack(t.state)).manifest).not.toEqual(manifest);
  });
});

describe("new folders", () => {
  const FILL = `mkdir -p new/in/empty; echo 1 | tee new/a new/in/twin top; echo 2 > new/run; chmod +x new/run
    ln -s a new/link; touch new/$'\\xff'; head -c 2M /dev/urandom > new/in/large`;

  async function returning() {
    const t = task({ old: "old" });
    const there = await t.move();
    await t.step(FILL);
    const { stage, apply } = await t.offer();
    return { t, there, apply, staged: await stage() };
  }

  test("arrive as they were, and can be undone", async () => {
    const { t, there, apply, staged } = await returning();
    expect(picture(await apply(staged))).toBe(picture(there));
    await t.undo();
    expect(sh(t.origin, "ls")).toBe("old\n");
  });

  test("go in beside what the user has put there since the accept", async () => {
    const { t, apply, staged } = await returning();
    sh(t.origin, "mkdir new; printf mine | tee new/a new/own");
    await apply(staged, ["new/a"]);
    const texts = ["a", "own", "in/twin", "run"].map((name) => read(t.origin, `new/${name}`));
    expect(texts).toEqual(["mine", "mine", "1\n", "2\n"]);
  });

  test("are not fetched again for a new offer, and keep nothing that it has dropped", async () => {
    const t = task({}, `${FILL}; head -c 500K /dev/urandom > new/small`);
    await (await t.offer()).stage();
    sh(t.origin, "rm new/run; echo 3 > new/a");
    expect(await t.cost(t.move)).toBeLessThan(5000);
    expect(picture(t.workspace())).toBe(picture(t.origin));
  });
});

test("a large file that was changed after it arrived goes back changed", async () => {
  const t = task({}, "head -c 2M /dev/zero | tee same > changed; printf 1 >> same");
  const { stage, apply } = await t.offer();
  const staged = await stage();
  const there = await apply(staged);
  sh(there, "printf 1 1<> changed");
  expect(picture(await t.move())).toBe(picture(there));
});

test("a repository that the task left as it was is not packed again", async () => {
  const t = task({ a: "1" }, COMMIT_ALL);
  const there = await t.move();
  await t.step("echo 2 > a");
  await t.move();
  expect(existsSync(stagingOf(t.desk.home, ID).outgoing)).toBe(false);
  expect(sh(t.origin, GIT_STATE)).toBe(sh(there, GIT_STATE));
});

test("text travels compressed, and a small change takes one call, on the way home and to a standby", async () => {
  const t = task({ a: "1", b: "2" }, "seq 200000 > long");
  expect(await t.cost(() => t.move())).toBeLessThan(read(t.origin, "long").length / 2);
  const callsOf = async (work: () => Promise<unknown>) => {
    t.wire.calls.length = 0;
    await work();
    return [...t.wire.calls];
  };
  await t.step("echo 3 > a; echo 4 > c");
  expect([await callsOf(() => t.move()), read(t.origin, "c")]).toEqual([["news"], "4\n"]);
  t.state.standby = "desk";
  await t.mirror();
  await t.step("echo 5 > b");
  expect(await callsOf(() => t.mirror())).toEqual(["news"]);
  expect(read((await t.rescue()).there, "b")).toBe("5\n");
});
