import { expect, test } from "bun:test";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { homeOf } from "../../../src/host/home/home";
import { call, MODEL_KEY } from "../../support/model";
import { BINARY, isAlive, until, world } from "../../support/world";

const NO_MODEL = { BATON_MODEL: undefined, ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined };

/** But for undo's snapshots, which are exact copies of the user's own files and never leave the device unasked. */
const everythingIn = (folder: string): string =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.parentPath.includes("snapshots"))
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"))
    .join("\n");

test("exec runs a command with no model and no shell, and passes on its output and status", async () => {
  await using w = await world();
  const laptop = w.device("laptop", NO_MODEL);
  expect(await laptop.run(["exec", "--", "echo", "$HOME; *", "--json"])).toEqual({
    code: 0,
    stdout: "$HOME; * --json\n",
    stderr: "",
  });
  expect(await laptop.run(["exec", "--", "sh", "-c", "echo 안녕; echo oops >&2; exit 7"])).toEqual({
    code: 7,
    stdout: "안녕\n",
    stderr: "oops\n",
  });
  expect(await laptop.run(["exec", "--", "no-such-program"])).toMatchObject({
    code: 127,
    stderr: expect.stringContaining("PATH"),
  });
  expect((await laptop.ok(["exec", "--", "seq", "300000"])).split("\n")).toHaveLength(300_001);
  expect(await laptop.run(["run", "hello"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("ANTHROPIC_API_KEY"),
  });
});

test("long output is capped for the model and kept whole", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(call("bash", { command: "seq 200000" }), "Counted.");
  const view = await laptop.json(["run", "count", "--auto"]);
  expect(view.steps[0].output).toMatch(/^1\n2\n[\s\S]*characters left out[\s\S]*\n200000\n/);
  expect(view.steps[0].output.length).toBeLessThan(41_000);
  const whole = Array.from({ length: 200_000 }, (_, n) => `${n + 1}\n`).join("");
  expect(await laptop.ok(["artifact", view.id, view.artifacts[0].name])).toBe(whole);
});

test("show gives a task's goal, constraints, place, inputs and tools", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(call("read", { path: "a.txt" }), call("ask_user", { question: "Which colour?" }), "Blue it is.");
  const flags = ["--expect", "a colour", "--forbid", "network"];
  const task = await laptop.start("pick \x1b[2Ja colour", { cwd: w.repo({ "a.txt": "a\n" }), flags });
  expect(await laptop.asked(task)).toMatchObject({ tool: "ask_user", boundary: null });
  await laptop.ok(["send", task, "blue"]);
  const view = await laptop.reaches(task, "done");
  expect(view.files).toMatchObject([{ hash: Bun.SHA256.hash("a\n", "hex") }]);
  expect(view.steps[1].output).toContain("blue");
  const text = await laptop.ok(["show", task.slice(0, 4)]);
  for (const part of [
    "pick a colour",
    "network",
    "branch main",
    "anthropic/scripted",
    "a.txt",
    "(from baton)",
    "Blue it is.",
  ])
    expect(text).toContain(part);
  expect(text).not.toContain("\x1b");
});

test("bad input gets an error that names the cause, and the daemon stays up", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script("Hello.", "Again.");
  const cwd = w.folder();
  const { id } = await laptop.json(["run", "hi"], { cwd });
  const pid = await laptop.pid();
  const cases: [string[], number, string][] = [
    [["show", "ffff-none"], 1, "baton ls"],
    [["approve", "abc"], 1, "no open ask"],
    [["handoff", id, "--to", "nowhere"], 1, "baton devices"],
    [["handoff", id, "--to", "laptop"], 1, "already runs"],
    [["resolve", id, "abc", "--done"], 1, "no step"],
    [["resume", id], 1, "finished"],
    [["run", " "], 1, "needs a goal"],
    [["resolve", id, "abc"], 2, "--done"],
    [["forget", id], 2, "--history"],
    [["run"], 2, "Say what the task should do"],
    [["run", "x", "--forbid", "fun"], 2, "network"],
    [["run", "x", "--safe", "--auto"], 2, "Drop one"],
  ];
  for (const [args, code, part] of cases)
    expect({ args, ...(await laptop.run(args)) }).toMatchObject({
      args,
      code,
      stdout: "",
      stderr: expect.stringContaining(part),
    });

  laptop.configure('modle = "x"');
  expect((await laptop.run(["run", "hi"])).stderr).toMatch(/config\.toml.*modle/);
  laptop.configure("\ufeff# 설정\r\nask_minutes = 5\r\n");
  rmSync(cwd, { recursive: true });
  await laptop.ok(["send", id, "once more please"]);
  expect((await laptop.reaches(id, "paused")).notice).toContain(`${cwd} does not exist`);
  expect(await laptop.pid()).toBe(pid);
});

test("a full disk is named, loses nothing, and the work goes on once there is room", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const disk = w.folder();
  const script = `b=${BINARY}; $b exec -- true; $b doctor --json > before
    cat /dev/zero > ${disk}/filler 2>/dev/null
    $b exec -- touch ran; echo "status $?"; rm ${disk}/filler
    $b exec -- echo room again; $b ls --json > tasks; $b doctor --json > after; $b verify; $b daemon stop`;
  const cwd = w.folder();
  const small = ["--dev-bind", "/", "/", "--size", "2000000", "--tmpfs", disk, "--unshare-pid", "--proc", "/proc"];
  const { stdout, stderr } = Bun.spawnSync(["bwrap", ...small, "sh", "-c", script], {
    cwd,
    env: { ...laptop.env, BATON_HOME: join(disk, "home") },
  });
  expect(stderr.toString()).toContain("disk is full");
  expect(stdout.toString()).toMatch(/^status 1\nroom again\n.*holds/);
  const read = (name: string) => JSON.parse(readFileSync(join(cwd, name), "utf8"));
  expect(readdirSync(cwd)).not.toContain("ran");
  expect(read("tasks")).toMatchObject([{ status: "done" }, { status: "done" }]);
  expect(read("after")[0]).toEqual(read("before")[0]);
});

test("commands that start together share one daemon, behind a socket that only the user can reach", async () => {
  await using w = await world();
  const deep = join(w.folder(), "집 #1 50%".repeat(12));
  for (const laptop of [w.device("laptop"), w.device("deep", { BATON_HOME: deep })]) {
    await Promise.all(Array.from({ length: 6 }, () => laptop.ok(["exec", "--", "true"])));
    expect(await laptop.json(["ls"])).toHaveLength(6);
    const { socket, root } = homeOf(laptop.env);
    for (const path of [socket, dirname(socket), root]) expect(statSync(path).mode & 0o077).toBe(0);
    const pid = (await laptop.pid()) ?? 0;
    await laptop.ok(["daemon", "stop"]);
    await until(() => !isAlive(pid));
  }
});

test("a newer binary replaces the daemon, but not under a running command", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const binary = join(w.folder(), "baton");
  expect(await Bun.spawn([process.execPath, join(import.meta.dir, "../../../build.ts"), "--out", binary]).exited).toBe(
    0,
  );
  w.model.script(call("bash", { command: "touch made" }), "Made.");
  const task = await laptop.start("make it");
  const ask = await laptop.asked(task);
  const { id } = JSON.parse(await laptop.ok(["exec", "--detach", "--json", "--", "sleep", "600"]));
  await laptop.when(id, ({ currentStep }) => currentStep);
  const old = await laptop.pid();
  await laptop.ok(["stop", id], { binary });
  expect(await laptop.pid()).toBe(old);
  await laptop.ok(["approve", ask.id], { binary });
  const replaced = await laptop.pid();
  expect(replaced).not.toBe(old);
  await laptop.reaches(task, "done");
  expect(await laptop.pid()).toBe(replaced);
});

test("known secrets reach no record, stream or model request", async () => {
  await using w = await world();
  const laptop = w.device("laptop", { DEPLOY_TOKEN: "from-the-shell-1234" });
  const cwd = w.repo({
    ".env": "DB_PASSWORD=from-the-file-5678\r\n",
    "copy.txt": `from-the-file-5678 from-the-shell-1234 ${MODEL_KEY}\n`,
  });
  w.model.script(
    call("read", { path: "copy.txt" }),
    call("bash", { command: "head -c 9 copy.txt; sleep 0.05; tail -c +10 copy.txt; env" }),
    "Read.",
  );
  const printed = await laptop.ok(["run", "use from-the-shell-1234", "--auto"], { cwd });
  const sent = JSON.stringify(w.model.requests.map(({ system, messages }) => [system, messages]));
  expect(sent).toContain("[masked secret]");
  for (const place of [printed, sent, everythingIn(join(laptop.home))])
    expect(place).not.toMatch(/from-the-(file|shell)-\d|scripted-model-key/);
});

test("verify accepts an export, and names the record that was altered or dropped", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script("Hello there.");
  const { id } = await laptop.json(["run", "greet me"]);
  const lines = (await laptop.ok(["audit", id, "--json"])).trim().split("\n");
  const verify = (kept: string[]) => laptop.run(["verify", "log"], { cwd: w.folder({ log: kept.join("\r\n") }) });
  expect((await verify(lines)).code).toBe(0);
  expect((await verify(lines.map((line) => line.replace("Hello there", "Goodbye")))).stderr).toContain("Record 5");
  expect((await verify(lines.toSpliced(1, 1))).stderr).toContain("Record 2");
});
