import { expect, test } from "bun:test";
import { chmodSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../support/model";
import { BINARY, jsonLines, type TestDevice, until, world } from "../../support/world";

/** Runs a shell script, in which `baton` is this device's. */
async function sh(device: TestDevice, cwd: string, script: string, before: string[] = []) {
  const child = Bun.spawn([...before, "bash", "-c", `baton() { "$0" "$@"; }; ${script}`, BINARY], {
    cwd,
    env: device.env,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const [stdout, stderr] = await Promise.all([child.stdout.text(), child.stderr.text()]);
  return { stdout, stderr };
}

test("exec passes on bytes that are not text, to a slow reader too, and masks secrets among them", async () => {
  await using w = await world();
  const laptop = w.device("laptop", { DEPLOY_TOKEN: "비밀-from-the-shell" });
  const data = Buffer.from(Array.from({ length: 5_000_000 }, (_, n) => (n * n + (n >> 8)) % 256));
  const cwd = w.folder({ data: Buffer.concat([data, Buffer.from("비밀-from-the-shell"), Buffer.from([0xeb])]) });
  await sh(
    laptop,
    cwd,
    "baton exec -- cat data | dd bs=64 of=out; baton exec -- sh -c 'cat data >&2' 2>&1 | cat > err",
  );
  const expected = Buffer.concat([data, Buffer.from("[masked secret]"), Buffer.from([0xeb])]);
  for (const name of ["out", "err"]) expect(readFileSync(join(cwd, name)).equals(expected)).toBe(true);
});

test("a reader that leaves ends the command, and one that stalls cannot hold up a stop", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.folder();
  const left = await sh(laptop, cwd, "set -o pipefail; baton exec -- yes | head -1; echo $?");
  expect(left).toEqual({ stdout: "y\n141\n", stderr: "" });
  await laptop.reaches((await laptop.json(["ls"]))[0].id, "stopped");

  const stalled = sh(laptop, cwd, "mkfifo go; baton exec -- yes | { head -c 1 > began; cat go; }");
  await until(() => statSync(join(cwd, "began")).size);
  const { id } = (await laptop.json(["ls"])).find(({ status }) => status === "running");
  expect(await laptop.json(["stop", id])).toMatchObject({ status: "stopped" });
  await sh(laptop, cwd, "echo > go");
  await stalled;
});

test("options work before the command, text may begin with a dash, and a typo starts nothing", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script("One.", "Two.");
  const view = jsonLines(await laptop.ok(["--json", "--model", "anthropic/other", "run", "- fix it", "--safe"])).at(-1);
  expect(view).toMatchObject({ goal: "- fix it", mode: "safe", agent: { model: "anthropic/other" } });
  await laptop.json(["send", view.id, "--force is broken"]);
  expect((await laptop.show(view.id)).inputs).toMatchObject([{ text: "--force is broken" }]);
  expect((await laptop.run(["run", "x", "--atuo"])).code).toBe(2);
  for (const args of [["sohw"], ["shw", view.id]])
    expect(await laptop.run(args)).toMatchObject({ code: 2, stderr: expect.stringContaining("mean baton show") });
  expect((await laptop.run(["form"])).stderr).toContain("baton -- form");
  for (const prompt of ["how does it work", "work", "-- form"])
    expect((await laptop.run(prompt.split(" "))).stderr).toContain("needs a terminal");
});

test("a home that holds other things keeps its permissions, and a crash leaves no partial blob", async () => {
  await using w = await world();
  const home = w.folder({ "notes.txt": "mine" });
  chmodSync(home, 0o755);
  const laptop = w.device("laptop", { BATON_HOME: home });
  await laptop.ok(["exec", "--detach", "--", "sh", "-c", "seq 100000; sleep 600"]);
  const partials = join(home, "blobs", "partial");
  await until(() => readdirSync(partials).length);
  expect(statSync(home).mode & 0o777).toBe(0o755);
  expect(readdirSync(home).filter((name) => statSync(join(home, name)).mode & 0o077)).toEqual(["notes.txt"]);
  await laptop.kill();
  await laptop.ok(["ls"]);
  expect(existsSync(partials)).toBe(false);
});

test("a disk that fills under a command costs neither its output nor its result", async () => {
  await using w = await world();
  const [disk, cwd] = [w.folder(), w.folder()];
  const laptop = w.device("laptop", { BATON_HOME: join(disk, "home") });
  const small = ["--dev-bind", "/", "/", "--size", "2000000", "--tmpfs", disk, "--unshare-pid", "--proc", "/proc"];
  const script = `baton exec -- seq 1000000 | wc -l
    baton exec -- sh -c 'echo once >> ran; cat /dev/zero > ${disk}/filler 2>/dev/null; exit 3' 2> said &
    until grep -qs "disk is full" said; do sleep 0.05; done; rm ${disk}/filler
    wait $!; echo "status $?"; cat ran; baton verify; baton daemon stop`;
  const { stdout } = await sh(laptop, cwd, script, ["bwrap", ...small]);
  expect(stdout).toMatch(/^1000000\nstatus 3\nonce\n.*holds/);
});

test("the command that starts a daemon sees what happened while it was off", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  await desk.kill();
  w.model.script(call("bash", { command: "touch made" }), "Made.");
  const task = await laptop.start("make it");
  const ask = await laptop.asked(task);
  expect(await desk.show(task)).toMatchObject({ reachable: true, asks: [{ id: ask.id }] });
});

test("after a handoff, a task runs with the environment of the shell that resumes it", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  w.model.script(call("ask_user", { question: "Go?" }), call("bash", { command: "echo $TZ" }), "Done.");
  const task = await laptop.start("say it", { cwd: w.repo(), env: { TZ: "Europe/Oslo" } });
  await laptop.asked(task);
  await laptop.ok(["handoff", task, "--to", "desk"]);
  await desk.ok(["stop", task]);
  await desk.ok(["resume", task], { env: { TZ: "Asia/Seoul" } });
  const { asks } = await desk.when(task, ({ asks, status }) => asks.length > 0 || status === "done");
  for (const { id } of asks) await desk.ok(["approve", id]);
  expect((await desk.reaches(task, "done")).steps.at(-1)?.output).toContain("Asia/Seoul");
});

test("daemons that start at the same moment replace one another, and one is left", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const daemons = Array.from({ length: 4 }, () => laptop.spawn(["daemon"]));
  const left = () => daemons.filter(({ child }) => child.exitCode === null);
  await until(() => left().length === 1 && left()[0].stdout.includes("is running"));
  expect(daemons.map(({ stderr }) => stderr)).toEqual(["", "", "", ""]);
  expect(await laptop.pid()).toBe(left()[0].child.pid);
});
