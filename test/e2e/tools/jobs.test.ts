/** Commands that go on, wait for input or run too long, through the binary. */
import { expect, test } from "bun:test";
import { call } from "../../support/model";
import { sleeper } from "../../support/shell";
import { openTerminal } from "../../support/terminal";
import { git, until, world, writeFiles } from "../../support/world";

test.each([
  ["in the sandbox", false],
  ["on the host", true],
])("a job %s gives its later output once, and a kill ends all that it started", async (_, host) => {
  await using w = await world();
  const laptop = w.device("laptop");
  const [cwd, sleep] = [w.folder(), sleeper()];
  const gate = (name: string) => `until [ -e ${name} ]; do sleep 0.01; done`;
  w.model.script(
    call("bash", { command: `${gate("one")}; echo fir''st; exit 3`, background: true, host }),
    call("bash", { command: `${sleep.command} & ${gate("one")}; echo la''ter; touch said`, background: true, host }),
    call("bash", { command: `touch one; ${gate("said")}` }),
    call("job", { id: 1, wait: 30 }),
    call("job", { id: 2, wait: 0.1 }),
    call("job", { id: 2, kill: true }),
    call("job", { id: 9 }),
    call("ask_user", { question: "Next?" }),
  );
  await laptop.asked(await laptop.start("serve", { cwd, flags: ["--allow", "run,host"] }));
  const [first, , , ended, running, killed, unknown] = w.model.requests.at(-1)?.results ?? [];
  expect(first).toContain("Job 1 is running");
  expect(ended).toMatch(/first\n.*Job 1 has ended.*Exit status 3/s);
  expect(running).toMatch(/^later\n.*Job 2 is running/s);
  expect(killed?.trim()).toBe("[Job 2 was killed.]");
  expect(unknown).toContain("no job 9");
  expect(sleep.count()).toBe(0);
});

test.each([
  ["a job", "", true],
  ["a process that a command left", " &", false],
])("what %s writes between steps is on record, also after a crash", async (_, ending, background) => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ ".gitignore": "go", made: "0" })];
  const command = `(until [ -e go ]; do sleep 0.01; done; printf 1 > made; sleep 600)${ending}`;
  w.model.script(call("bash", { command, background }), call("ask_user", { question: "Next?" }));
  const task = await laptop.start("build", { cwd, flags: ["--auto"] });
  await laptop.asked(task);
  writeFiles(cwd, { go: "" });
  await until(async () => (await Bun.file(`${cwd}/made`).text()) === "1");
  if (background) await laptop.kill();
  await laptop.ok(["stop", task]);
  await laptop.reaches(task, "stopped");
  expect((await laptop.json(["audit", task, "--file", "made"])).possible).toMatchObject([{ tool: "bash" }]);
  expect(await laptop.ok(["diff", task])).toMatch(/^# modified: "made" .*background.*\n\+1/s);
  expect(await laptop.json(["undo", task])).toMatchObject({ restored: [], kept: [{ path: "made" }] });
  expect(await laptop.json(["undo", task, "--all"])).toMatchObject({ restored: ["made"], kept: [] });
});

test("what a job writes while the agent waits for it is that step's change", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ ".gitignore": "go" })];
  const command = "until [ -e go ]; do sleep 0.01; done; touch made";
  w.model.script(call("bash", { command, background: true }), call("job", { id: 1, wait: 60 }), "Done.");
  const task = await laptop.start("build", { cwd, flags: ["--auto"] });
  await laptop.when(task, ({ steps }) => steps[1]?.outcome === "running");
  await laptop.ok(["diff", task]);
  writeFiles(cwd, { go: "" });
  await laptop.reaches(task, "done");
  expect((await laptop.show(task)).review?.changes).toEqual([{ path: "made", how: "added" }]);
  expect((await laptop.json(["undo", task])).restored).toEqual(["made"]);
});

test("a command that waits for a person ends at once, though the daemon has a terminal", async () => {
  await using w = await world();
  const laptop = w.device("laptop", { EDITOR: "sleep 600; :" });
  const cwd = w.repo();
  writeFiles(laptop.userHome, { ".gitconfig": "[user]\nname = A\nemail = a@a.test\n" });
  await using daemon = openTerminal(laptop, cwd, ["daemon"]);
  await daemon.shows("is running");
  const waiting = ["cat; read line", "read line < /dev/tty", "git commit --allow-empty"];
  const calls = [false, true].flatMap((host) => waiting.map((command) => call("bash", { command, host })));
  w.model.script(...calls, call("bash", { command: "echo begun; sleep 600", timeout: 0.5 }), "Done.");
  await laptop.ok(["run", "--allow", "run,host", "try"], { cwd });
  const results = w.model.requests.at(-1)?.results ?? [];
  expect(results.pop()).toMatch(/begun\n.*Ended after 0.5 seconds/s);
  expect(results).toEqual(calls.map(() => expect.stringContaining("Exit status 1")));
});

test("a sandbox that is starting does not outlive a killed daemon", async () => {
  // Its own process namespace, so that all that is left there was started here.
  const starter = `import { TaskNamespace } from "${import.meta.dir}/../../../src/host/sandbox/linux/namespace";
    void TaskNamespace.open({ variables: process.env });
    Bun.sleepSync(Number(process.argv[1]) / 5);
    process.kill(process.pid, "SIGKILL");`;
  const script = `for n in $(seq 0 29); do "$0" -e "$1" $n; done 2>/dev/null
    for n in $(seq 500); do ps -o stat=,comm= ax | grep -q '^[^Z].*bwrap' || exit 0; sleep 0.01; done; exit 1`;
  const apart = ["bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--as-pid-1", "--proc", "/proc"];
  const env = { PATH: process.env.PATH };
  expect(await Bun.spawn([...apart, "bash", "-c", script, process.execPath, starter], { env }).exited).toBe(0);
});

test("two sub-agents' commands write at the same time, and undo takes back both", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.repo({ left: "0\n", right: "0\n" });
  const child = (own: string, other: string) => {
    const command = `echo 1 > ${own}; until grep -q 1 ${other}; do sleep 0.01; done; echo 1 >> ${own}`;
    w.model.scriptFor(`CHILD ${own}`, call("bash", { command }), "Done.");
    return { name: "delegate", args: { prompt: `CHILD ${own}`, scope: ["run"] } };
  };
  w.model.script({ calls: [child("left", "right"), child("right", "left")] }, "Done.");
  const task = await laptop.start("both", { cwd, flags: ["--auto"] });
  await laptop.reaches(task, "done");
  expect(await laptop.json(["undo", task])).toMatchObject({ restored: ["left", "right"], kept: [] });
  expect(git(cwd, "status", "--short")).toBe("");
});
