/** Tasks that follow their user. test/proof/follow has the whole story, with a real project. */
import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promiseEnd } from "../../../src/task/lease";
import { startLogind } from "../../support/logind";
import { call, held } from "../../support/model";
import { Relay } from "../../support/relay";
import { git, until, world, writeFiles } from "../../support/world";

const AUTO = ["standby", "desk", "--auto", "--allow", "run", "--yes"];
const bash = (command: string) => call("bash", { command });

test.concurrent("before a sleep, a task goes to a worker with the user's last edit, and the worker gains nothing else", async () => {
  await using w = await world();
  using logind = await startLogind(w.root);
  const [laptop, desk] = [w.device("laptop", { DBUS_SYSTEM_BUS_ADDRESS: logind.address }), w.device("desk")];
  await w.pair(laptop, desk, "--role", "worker");
  const thinking = held("Thinking", ".");
  w.model.script("Done.");
  const earlier = await laptop.start("earlier");
  await laptop.reaches(earlier, "done");

  expect((await laptop.run(["standby", "desk"])).stderr).toContain("Add --auto");
  const unconfirmed = await laptop.run(AUTO.slice(0, -1));
  expect(unconfirmed).toMatchObject({ code: 1, stdout: expect.stringContaining("cut off from desk for 15 s") });
  expect(await laptop.json(AUTO)).toEqual({ standby: "desk", auto: true, allow: ["run"], reachable: true, copies: [] });

  w.model.script([thinking, bash("cp note copy && cat copy")], "Done.");
  const cwd = w.repo({ note: "first\n" });
  const task = await laptop.start("read the note", { cwd });
  await laptop.when(task, ({ follows }) => follows);
  await thinking.reached;
  await until(async () => `${await logind.locks()}` === "sleep baton delay");
  expect((await desk.run(["takeover", task, "--yes"])).code).toBe(1);
  writeFiles(cwd, { note: "by hand\n" });
  await logind.suspend();
  expect(await logind.locks()).toEqual([]);
  await laptop.kill();

  const { steps, followed } = await desk.reaches(task, "done");
  expect(steps).toMatchObject([{ device: "desk", allowedBy: "grant", output: "by hand\n" }]);
  expect(followed).toBe("laptop went to sleep, so the task went on at desk");
  expect((await desk.json(["ls"])).map(({ id }: { id: string }) => id)).toEqual([task]);
  logind.resume();
  await laptop.when(task, ({ bringBack }) => bringBack);
  expect((await desk.run(["handoff", task, "--to", "laptop"])).stderr).toContain("is a worker");
  await laptop.ok(["handoff", task, "--to", "laptop"]);
  await laptop.ok(["standby", "--clear"]);
  await until(async () => (await logind.locks()).length === 0);
});

test.concurrent("with its standby gone, a laptop ends its command, says why it waits, and goes on after a takeover", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await Relay.between(desk, laptop);
  expect(await laptop.ok(AUTO)).toContain("will not announce a sleep");
  w.model.script(bash("touch began; sleep 600"), bash("echo again > again"), "Done.");
  const cwd = w.folder();
  const task = await laptop.start("wait", { cwd, flags: ["--auto"] });
  await until(() => existsSync(join(cwd, "began")));
  await desk.kill();

  const waiting = await laptop.when(task, ({ notice, steps }) => notice && steps[0].outcome === "cancelled");
  expect(waiting).toMatchObject({ status: "waiting", headline: "Waiting for desk" });
  expect(waiting.notice).toContain(`baton takeover ${task.slice(0, 8)}`);
  expect(await laptop.ok(["takeover", task, "--yes"])).toContain(
    "desk cannot be reached, and may be running this task",
  );
  await laptop.ok(["resume", task]);
  await laptop.ok(["approve", (await laptop.asked(task)).id]);
  await laptop.reaches(task, "done");
  expect(readFileSync(join(cwd, "again"), "utf8")).toBe("again\n");

  w.model.script("Done.");
  expect(await laptop.reaches(await laptop.start("never leased"), "done")).toMatchObject({ follows: false });
}, 120_000);

test.concurrent("a step that waits for its standby does not start once /safe has ended its grant", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  await laptop.ok(AUTO);
  const thinking = held("", bash("touch ran"));
  w.model.script(thinking, "Done.");
  const cwd = w.folder();
  const task = await laptop.start("go online", { cwd, flags: ["--auto", "--allow", "network"] });
  await laptop.when(task, ({ follows }) => follows);
  const standby = (await desk.pid()) ?? Number.NaN;
  process.kill(standby, "SIGSTOP");
  try {
    thinking.release();
    await laptop.when(task, ({ steps }) => steps[0]?.outcome === "running");
    await laptop.ok(["send", task, "/safe"]);
  } finally {
    process.kill(standby, "SIGCONT");
  }
  await laptop.asked(task);
  expect(existsSync(join(cwd, "ran"))).toBe(false);
});

test.concurrent("a standby that could not run the task gives no lease, and says why", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk", { ANTHROPIC_API_KEY: undefined })];
  await w.pair(desk, laptop);
  await laptop.ok(AUTO);
  w.model.script(bash("true"), held("Thinking"));
  const task = await laptop.start("work", { flags: ["--auto"] });
  await laptop.when(task, ({ steps }) => steps[0]?.outcome === "ok");
  await until(async () => /does not follow: .*key/i.test(await laptop.ok(["standby"])));
  expect((await laptop.show(task)).follows).toBe(false);
});

test.concurrent("what a cut step did in git is no conflict when the task comes back, but the user's own commit is", async () => {
  await using w = await world();
  using logind = await startLogind(w.root);
  const [laptop, desk] = [w.device("laptop", { DBUS_SYSTEM_BUS_ADDRESS: logind.address }), w.device("desk")];
  await w.pair(laptop, desk);
  await laptop.ok(AUTO);
  const commit = "git -c user.name=Ada -c user.email=ada@example.com commit -qm";
  const cuts = {
    staged: ["echo x >> note; git add note", `${commit} Fix`],
    branched: [`git checkout -qb "fix-$RANDOM"; echo x >> note; git add note; ${commit} Fix`, "true"],
    overtaken: [`echo x >> note; git add note; ${commit} "$PWD"`, "true"],
  };
  const started = Object.entries(cuts).map(async ([name, [before, after]]) => {
    const cwd = w.repo({ note: "first\n", ".gitignore": "began\nslow\n" });
    writeFiles(cwd, { slow: "" });
    w.model.scriptFor(name, bash(`${before}; touch began; [ ! -e slow ] || sleep 600; ${after}`), "Done.");
    const task = await laptop.start(name, { cwd, flags: ["--auto"] });
    await until(() => existsSync(join(cwd, "began")));
    return { name, cwd, task };
  });
  const tasks = await Promise.all(started);
  await logind.suspend();
  const sleptAt = Date.now();
  logind.resume();

  for (const { name, cwd, task } of tasks) {
    const { workspace } = await desk.reaches(task, "done");
    expect((await laptop.when(task, ({ bringBack }) => bringBack)).abandoned).toEqual([]);
    if (name === "overtaken") {
      // The reflog counts whole seconds.
      await until(() => Date.now() > sleptAt + 1000);
      git(cwd, "commit", "-q", "--allow-empty", "-m", "By hand");
      expect((await laptop.run(["handoff", task, "--to", "laptop"])).stderr).toContain("both changed the branch");
      continue;
    }
    const cut = git(cwd, "rev-parse", "HEAD").trim();
    await laptop.ok(["handoff", task, "--to", "laptop"]);
    const stateOf = (folder: string) => git(folder, "status", "--porcelain=2", "--branch");
    expect(stateOf(cwd)).toBe(stateOf(`${workspace}`));
    expect(readFileSync(join(cwd, "note"), "utf8")).toBe("first\nx\n");
    expect(git(cwd, "for-each-ref", "--contains", cut)).not.toBe("");
  }
});

test.concurrent("a merge, rebase or stash that a cut step left is set aside when the task comes back, but not the user's own", async () => {
  await using w = await world();
  using logind = await startLogind(w.root);
  const [laptop, desk] = [w.device("laptop", { DBUS_SYSTEM_BUS_ADDRESS: logind.address }), w.device("desk")];
  await w.pair(laptop, desk);
  writeFiles(laptop.userHome, { ".gitconfig": "[user]\nname=Ada\nemail=ada@example.com\n" });
  await laptop.ok(AUTO);
  const resolve = "echo both > note; git add note";
  const cuts = {
    merging: ["git merge other", `${resolve}; git commit -qm Merge`],
    rebasing: [
      "touch new; git add new; git commit -qm New; git rebase other",
      `${resolve}; GIT_EDITOR=true git rebase --continue`,
    ],
    stashing: ["echo wip >> note; git stash -q", "git stash pop -q"],
    popping: ["git checkout -q other; pwd > note; git stash -q; git checkout -q main; git stash pop", resolve],
    waiting: ["touch new", "true"],
  };
  const started = Object.entries(cuts).map(async ([name, [before, after]]) => {
    const cwd = w.repo({ note: "first\n", ".gitignore": "began\nslow\n" });
    for (const branch of ["other", "main"]) {
      git(cwd, "checkout", "-qB", branch, "main");
      writeFiles(cwd, { note: `${branch}\n`, slow: "" });
      git(cwd, "commit", "-qam", branch);
    }
    w.model.scriptFor(name, bash(`${before}; touch began; [ ! -e slow ] || sleep 600; ${after}`), "Done.");
    const task = await laptop.start(name, { cwd, flags: ["--auto"] });
    await until(() => existsSync(join(cwd, "began")));
    return { name, cwd, task };
  });
  const tasks = await Promise.all(started);
  await logind.suspend();
  logind.resume();

  for (const { name, cwd, task } of tasks) {
    const { workspace, leftBehind } = await desk.reaches(task, "done");
    expect(leftBehind).toContain("slow");
    await laptop.when(task, ({ bringBack }) => bringBack);
    if (name === "waiting") {
      expect(() => git(cwd, "merge", "other")).toThrow();
      expect((await laptop.run(["handoff", task, "--to", "laptop"])).stderr).toContain("middle of a git merge");
      expect(existsSync(join(cwd, "new"))).toBe(true);
      continue;
    }
    await laptop.ok(["handoff", task, "--to", "laptop"]);
    const stateOf = (folder: string) => [
      git(folder, "status"),
      git(folder, "log"),
      git(folder, "stash", "list"),
      readFileSync(join(folder, "note"), "utf8"),
    ];
    expect(stateOf(cwd)).toEqual(stateOf(`${workspace}`));
    if (name === "merging")
      expect(readdirSync(join(cwd, ".git"), { recursive: true }).join()).toMatch(/baton-cut-\w+\/MERGE_HEAD/);
    else expect(git(cwd, "for-each-ref", "refs/baton/kept")).not.toBe("");
  }
}, 120_000);

test.concurrent("more terms for the standby add to those in force, and a folder that would arrive without git says so", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  await laptop.ok(AUTO);
  const allow = ["run", "network:example.com"];
  expect(await laptop.json(["standby", "desk", "--allow", "network:example.com"])).toMatchObject({ auto: true, allow });

  w.model.script(held("Thinking"));
  const top = w.repo({ "app/a": "a" });
  const task = await laptop.start("fix", { cwd: join(top, "app") });
  const advice = `start the task in ${top}.`;
  expect((await laptop.when(task, ({ follows }) => follows)).notice).toContain(advice);
  expect(await laptop.ok(["standby"])).toContain(advice);
  expect(await laptop.ok(["handoff", task, "--to", "desk", "--dry-run"])).toContain(advice);

  const { auto, ...rest } = await laptop.json(["standby", "desk", "--no-auto"]);
  expect([auto, rest.allow]).toEqual([undefined, allow]);
  await laptop.ok(["standby", "--clear"]);
  expect((await laptop.json(["standby", "desk"])).allow).toBeUndefined();
});

test.concurrent.each([
  ["laptop", "revoke desk"],
  ["third", "revoke desk"],
  ["laptop", "allow desk --role view"],
])("when %s runs %s, desk is no longer the standby and the task goes on where it is", async (who, command) => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  const admin = who === "laptop" ? laptop : w.device(who);
  if (admin !== laptop) await w.pair(laptop, admin);
  await laptop.ok(AUTO);
  const thinking = held("", bash("true"));
  w.model.script(thinking, "Done.");
  const task = await laptop.start("work", { flags: ["--auto"] });
  await laptop.when(task, ({ follows }) => follows);
  expect(await admin.ok(command.split(" "))).not.toContain("takeover");
  await desk.when(task, ({ follows, standby }) => !follows && !standby);
  expect((await laptop.json(["standby"])).standby).toBeNull();
  thinking.release();
  expect((await laptop.reaches(task, "done")).steps).toMatchObject([{ device: "laptop", outcome: "ok" }]);
});

test.concurrent("revoking a standby that is out of reach names its tasks, and it takes none once it knows", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  const relay = await Relay.between(laptop, desk);
  await laptop.ok(AUTO);
  w.model.script(held("Thinking"));
  const task = await laptop.start("work");
  await laptop.when(task, ({ follows }) => follows);
  await desk.when(task, ({ follows }) => follows);
  relay.isSilent = true;
  const due = Date.now() + promiseEnd(0) + 3000;
  expect(await laptop.ok(["revoke", "desk"])).toContain(`run on laptop: baton takeover ${task.slice(0, 8)}`);
  relay.isSilent = false;
  relay.cut();
  await laptop.when(task, ({ notice }) => notice);
  await until(() => Date.now() > due);
  expect((await desk.show(task)).owner).toBe("laptop");
  await laptop.ok(["takeover", task, "--yes"]);
}, 120_000);
