import { describe, expect, test } from "bun:test";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { connectIfRunning } from "../../../src/client/connect";
import { homeOf } from "../../../src/host/home/home";
import { call, held } from "../../support/model";
import { openTerminal } from "../../support/terminal";
import { git, isAlive, type TestDevice, until, type World, world, writeFiles } from "../../support/world";

const bash = (command: string) => call("bash", { command });
const textIn = (folder: string | null, name: string) => readFileSync(join(folder ?? "", name), "utf8");

async function paired(w: World, ...flags: string[]) {
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk, ...flags);
  return { laptop, desk };
}

/** Stops the daemon as a closed lid does, and returns what wakes it. */
async function sleep(device: TestDevice): Promise<Disposable & { wake(): void }> {
  const pid = await device.pid();
  if (!pid) throw new Error("no daemon");
  process.kill(pid, "SIGSTOP");
  const wake = () => void (isAlive(pid) && process.kill(pid, "SIGCONT"));
  return { wake, [Symbol.dispose]: wake };
}

describe.concurrent("a takeover", () => {
  test("starts paused, from the standby's copy, and loses only the step in flight", async () => {
    await using w = await world();
    const { laptop, desk } = await paired(w);
    const repo = w.repo();
    w.model.script(bash("echo one >> count"), bash("echo two >> count"), bash("echo x >> count; sleep 600"), "Done.");
    expect(await laptop.json(["standby", "desk"])).toMatchObject({ standby: "desk" });
    const task = await laptop.start("count", { cwd: repo, flags: ["--auto"] });
    await desk.when(task, ({ currentStep, standby }) => currentStep?.includes("sleep") && standby === "desk");
    expect((await desk.run(["takeover", task, "--yes"])).stderr).toContain("laptop is reachable");
    expect((await laptop.run(["takeover", task, "--yes"])).stderr).toContain("already runs on that device");

    await laptop.kill();
    await desk.when(task, ({ reachable }) => !reachable);
    await desk.ok(["resume", task]);
    const unconfirmed = await desk.run(["takeover", task]);
    expect(unconfirmed).toMatchObject({ code: 1, stderr: expect.stringContaining("add --yes") });
    expect(unconfirmed.stdout).toContain("Last known step: echo two >> count (ok)");
    expect(unconfirmed.stdout).toContain("May still be running on laptop: echo x >> count; sleep 600");
    expect(unconfirmed.stdout).toMatch(/the standby's copy, made \d+ s ago/);
    expect((await desk.show(task)).owner).toBe("laptop");

    const { files, workspace } = await desk.json(["takeover", task, "--yes"]);
    expect(files).toMatchObject({ from: "copy", lacking: ["echo x >> count; sleep 600"] });
    expect(textIn(workspace, "count")).toBe("one\ntwo\n");
    expect(git(workspace, "rev-parse", "HEAD")).toBe(git(repo, "rev-parse", "HEAD"));
    const taken = await desk.show(task);
    expect(taken).toMatchObject({ owner: "desk", status: "paused", grants: [], standby: null });

    await laptop.when(task, ({ owner }) => owner === "desk");
    await desk.ok(["resolve", task, taken.steps[2].id, "--skip"]);
    expect((await desk.show(task)).status).toBe("paused");
    await desk.ok(["resume", task]);
    await laptop.reaches(task, "done");
    expect(w.model.requests.at(-1)?.system).toContain("The files lack whatever these steps changed: echo x");
  });

  test("stops a sleeping owner as it wakes, and keeps what that one finished", async () => {
    await using w = await world();
    const { laptop, desk } = await paired(w);
    const repo = w.repo();
    const waiting = "touch begun; until [ -e go ]; do sleep 0.05; done; touch ended";
    w.model.script(bash(waiting), bash("touch next"), "Done.");
    const task = await laptop.start("wait", { cwd: repo, flags: ["--auto"] });
    await desk.when(task, ({ currentStep }) => currentStep && existsSync(join(repo, "begun")));
    using asleep = await sleep(laptop);
    writeFiles(repo, { go: "" });
    await desk.when(task, ({ reachable }) => !reachable);

    await using terminal = openTerminal(desk, w.folder());
    await terminal.shows("wait");
    terminal.type("\r");
    await terminal.shows("steering");
    terminal.enter("/takeover");
    await terminal.shows("There was no copy of the files");
    await terminal.choose(1);
    const { workspace } = await desk.when(task, ({ owner }) => owner === "desk");
    expect(readdirSync(workspace ?? "")).toEqual([]);

    asleep.wake();
    const { abandoned } = await desk.when(task, (view) => view.abandoned.length > 0);
    expect(abandoned).toMatchObject([{ device: "laptop", title: waiting }]);
    expect(await laptop.show(task)).toMatchObject({ owner: "desk", abandoned });
    await terminal.shows("Done on laptop before it heard");
    expect(existsSync(join(repo, "next"))).toBe(false);
    expect(w.model.requests).toHaveLength(1);
  });

  test("ends the old owner's running command as soon as that one hears of it", async () => {
    await using w = await world();
    const { laptop, desk } = await paired(w);
    w.model.script(bash("sleep 600"), "Done.");
    const task = await laptop.start("wait", { flags: ["--auto"] });
    await desk.when(task, ({ currentStep }) => currentStep);
    using asleep = await sleep(laptop);
    await desk.ok(["takeover", task, "--yes"]);
    asleep.wake();
    const { abandoned, steps } = await desk.when(task, (view) => view.abandoned.length > 0);
    expect([abandoned, steps]).toMatchObject([[{ outcome: "cancelled" }], [{ outcome: "unknown" }]]);
  });

  test("is refused to a device that may only view, which can be no standby either", async () => {
    await using w = await world();
    const { laptop, desk } = await paired(w, "--role", "view");
    w.model.script(bash("touch a"));
    const task = await laptop.start("touch");
    await desk.asked(task);
    for (const name of ["desk", "laptop", "nobody"]) expect((await laptop.run(["standby", name])).code).toBe(1);
    await laptop.kill();
    await desk.when(task, ({ reachable }) => !reachable);
    expect(await desk.run(["takeover", task, "--yes"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("may only view"),
    });
    expect((await desk.show(task)).owner).toBe("laptop");
  });

  test("rescues a task that was released to a device that never claimed it", async () => {
    await using w = await world();
    const { laptop, desk } = await paired(w);
    const repo = w.repo();
    w.model.script(bash("touch a"), "Done.");
    const task = await laptop.start("touch", { cwd: repo });
    await laptop.asked(task);
    // The target dies once it has accepted. It needs far longer to apply these files than the signal takes.
    writeFiles(repo, Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`file-${n}`, String(n)])));
    const pid = await desk.pid();
    const connection = await connectIfRunning(homeOf(laptop.env));
    if (!pid || !connection) throw new Error("no daemon");
    await connection.call("watch", { task });
    connection.events.on((notice) => {
      if (notice.event === "rows" && notice.rows.some(({ envelope }) => envelope.includes('"accept"')))
        process.kill(pid, "SIGKILL");
    });
    const handoff = await laptop.run(["handoff", task, "--to", "desk"]);
    connection.close();
    expect(handoff.stderr).toContain("released to desk");

    const { known, workspace, files } = await laptop.json(["takeover", task, "--yes"]);
    expect(known[0]).toContain("no claim has come");
    expect([workspace, files.lacking]).toEqual([repo, []]);
    expect(await desk.when(task, ({ status }) => status === "paused")).toMatchObject({ owner: "laptop" });
  });
});

describe.concurrent("an owner that was away", () => {
  test("suspends earlier grants after a restart, until its standby answers", async () => {
    await using w = await world();
    const { laptop, desk } = await paired(w);
    const cwd = w.folder();
    const thinking = held("", bash("touch second"));
    w.model.script(bash("touch first"), thinking, "Done.");
    await desk.kill();
    await laptop.ok(["standby", "desk"]);
    const task = await laptop.start("touch", { cwd, flags: ["--auto"] });
    await thinking.reached;
    expect(await laptop.json(["standby"])).toMatchObject({ reachable: false, copies: [{ current: false }] });
    await laptop.kill();
    thinking.release();
    await laptop.asked(task);
    expect(await laptop.show(task)).toMatchObject({ grants: [], suspended: ["run"] });
    expect(readdirSync(cwd)).toEqual(["first"]);

    await desk.ok(["ls"]);
    expect(await laptop.reaches(task, "done")).toMatchObject({ grants: [{ boundary: "run" }], suspended: [] });
    await until(async () => (await laptop.json(["standby"])).copies[0].current);
    expect(await laptop.json(["standby", "--clear"])).toEqual({ standby: null, reachable: false, copies: [] });
  });

  test("suspends them after a sleep, until the user grants again", async () => {
    await using w = await world();
    const { laptop, desk } = await paired(w);
    const cwd = w.folder();
    const thinking = held("", bash("touch first"));
    w.model.script(thinking, bash("touch second"), "Done.");
    const task = await laptop.start("touch", { cwd, flags: ["--auto"] });
    await thinking.reached;
    await laptop.ok(["standby", "desk"]);
    await desk.when(task, ({ standby }) => standby === "desk");
    using asleep = await sleep(laptop);
    await desk.when(task, ({ reachable }) => !reachable);
    await desk.kill();
    thinking.release();
    asleep.wake();
    const ask = await laptop.asked(task);
    expect(readdirSync(cwd)).toEqual([]);
    await laptop.ok(["approve", ask.id, "--for-task"]);
    expect((await laptop.reaches(task, "done")).steps.map(({ allowedBy }) => allowedBy)).toEqual(["ask", "grant"]);
  });

  test("pauses when its home is a copy, with no peer to tell it so", async () => {
    await using w = await world();
    const [laptop, clone, cwd] = [w.device("laptop"), w.device("clone"), w.folder()];
    const thinking = held("", bash("echo step >> count"));
    w.model.script(thinking, "Done.");
    const task = await laptop.start("count", { cwd, flags: ["--auto"] });
    await thinking.reached;
    await laptop.kill();
    cpSync(laptop.home, clone.home, { recursive: true, filter: (path) => !path.endsWith(".sock") });
    thinking.release();
    await laptop.reaches(task, "done");
    expect((await clone.reaches(task, "paused")).notice).toContain("copied or restored");
    expect(textIn(cwd, "count")).toBe("step\n");
    await clone.ok(["resume", task]);
    await clone.reaches(task, "done");
  });

  test("finds that its home was restored before it repeats a step, and goes on in a new task", async () => {
    await using w = await world();
    const { laptop, desk } = await paired(w);
    const [cwd, backup] = [w.folder(), w.folder()];
    const thinking = held("", bash("echo once >> count"));
    w.model.script(thinking, "Done.");
    const flags = ["--auto", "--forbid", "network", "--model", "anthropic/chosen", "--max-steps", "7"];
    const task = await laptop.start("count", { cwd, flags });
    await thinking.reached;
    expect((await laptop.run(["continue", task])).stderr).toContain("not frozen");
    await laptop.kill();
    cpSync(laptop.home, backup, { recursive: true, filter: (path) => !path.endsWith(".sock") });
    thinking.release();
    await laptop.reaches(task, "done");
    await desk.reaches(task, "done");
    await laptop.kill();
    rmSync(laptop.home, { recursive: true });
    cpSync(backup, laptop.home, { recursive: true });

    const frozen = await laptop.when(task, (view) => view.frozen);
    expect(frozen.notice).toContain(`baton continue ${task.slice(0, 8)}`);
    expect(textIn(cwd, "count")).toBe("once\n");
    w.model.script("It is already counted.");
    const elsewhere = { env: { ANTHROPIC_BASE_URL: "https://vendor.invalid" } };
    expect((await laptop.run(["continue", task], elsewhere)).stderr).toMatch(/leads to vendor.invalid.*--model/s);
    const { id } = await laptop.json(["continue", task]);
    expect(await desk.reaches(id, "done")).toMatchObject({
      workspace: cwd,
      forbid: ["network"],
      grants: [],
      usage: { model: "anthropic/chosen", budget: { steps: 7 } },
    });
    expect(w.model.requests.at(-1)?.system).toContain("continues one that was frozen");
  });
});
