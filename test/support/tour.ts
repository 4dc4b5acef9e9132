/**
 * The main job, through the command line alone, for a binary that runs somewhere unusual. By hand:
 *
 *   bun test/support/tour.ts dist/linux-arm64/baton
 *   bun test/support/tour.ts --wine wine dist/windows-x64/baton.exe
 *
 * The release workflow runs it on each platform. Its branches for macOS and for Windows itself have not been run.
 */
import { deepStrictEqual, match, strictEqual } from "node:assert";
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { call } from "./model";
import { until, type World, world } from "./world";

/** Under Wine, a daemon keeps the Linux pipes of the command that started it open. */
const THROUGH_FILES = [
  "sh",
  "-c",
  'o=$(mktemp); "$@" >$o 2>$o.2; s=$?; cat $o; cat $o.2 >&2; rm $o $o.2; exit $s',
  "sh",
];
const BROKEN = "a - b\r\n";

const WINDOWS_VARIABLES = /^(SystemRoot|ComSpec|PATHEXT|TE?MP|ProgramFiles|USERNAME)$/i;
const LIST_PROCESSES =
  process.platform === "win32"
    ? ["powershell", "-NoProfile", "-Command", "(Get-CimInstance Win32_Process).CommandLine"]
    : ["ps", "-A", "-ww", "-o", "args="];

/** `prepare` is called once the folders exist. Under Wine there is no git and no bash, and `/` is the drive Z. */
export async function tour(w: World, { wine = false, prepare = () => {} } = {}): Promise<void> {
  const windows = wine || process.platform === "win32";
  const extra = wine
    ? { WINEPREFIX: process.env.WINEPREFIX, WINEDEBUG: "-all", PATH: "/usr/bin" }
    : Object.fromEntries(Object.entries(process.env).filter(([name]) => windows && WINDOWS_VARIABLES.test(name)));
  const [laptop, desk] = [w.device("laptop", extra), w.device("desk", extra)];
  const cwd = (wine ? w.folder : w.repo)({ "src/합 계.txt": BROKEN, ".env": "TOKEN=not-for-the-model-0123\n" });
  const read = (folder: string) => readFileSync(join(folder.replace(/^Z:/, ""), "src/합 계.txt"), "utf8");
  prepare();
  w.model.script(
    call("search", { pattern: "a +[-]" }),
    call("read", { path: windows ? "src\\합 계.txt" : "src/합 계.txt" }),
    call("edit", { path: "src/합 계.txt", old: "a - b", new: "a + b" }),
    call("write", { path: "new/notes.txt", content: "noted\n" }),
    call("bash", { command: "grep -c + src/*.txt | tee count" }),
    "Fixed.",
  );
  try {
    const task = await laptop.start("fix the sum", { cwd });
    const edit = await laptop.asked(task);
    await w.pair(laptop, desk);
    strictEqual((await desk.asked(task)).id, edit.id);
    await desk.ok(["approve", edit.id]);
    const edited = await desk.when(task, ({ asks }) => asks[0]?.tool === "write");
    strictEqual(read(cwd), "a + b\r\n", JSON.stringify(edited.steps));

    await laptop.ok(["handoff", task, "--to", "desk"]);
    const moved = await desk.when(task, ({ asks }) => asks[0]?.device === "desk");
    const there = moved.workspace ?? "";
    strictEqual(read(there), "a + b\r\n");
    await desk.ok(["approve", moved.asks[0].id]);
    const { asks } = await desk.when(task, ({ asks }) => asks[0]?.tool === "bash");
    strictEqual(asks[0].boundary, windows ? "host" : "run", "only Windows has no sandbox");
    await laptop.ok(["approve", asks[0].id]);
    const { steps, answer } = await laptop.reaches(task, "done");
    const ran = steps.filter((step) => step.ran);
    deepStrictEqual(
      ran.map(({ device, outcome }) => `${device} ${outcome}`),
      ["laptop ok", "laptop ok", "laptop ok", "desk ok", wine ? "desk failed" : "desk ok"],
      JSON.stringify(steps),
    );
    match(ran[0].output ?? "", /src\/합 계\.txt/);
    match(ran[4].output ?? "", wine ? /Git for Windows/ : /^1\n/);
    strictEqual(answer, "Fixed.");
    match(await desk.ok(["diff", task]), /\+a \+ b[\s\S]*\+noted|\+noted[\s\S]*\+a \+ b/);
    await desk.ok(["undo", task]);
    strictEqual(read(there), BROKEN);
    deepStrictEqual(await laptop.json(["verify"]), await desk.json(["verify"]));

    const shell = windows ? ["cmd", "/c"] : ["sh", "-c"];
    const failing = await laptop.run(["exec", "--", ...shell, "echo said&& exit 3"]);
    deepStrictEqual([failing.code, failing.stdout.trim()], [3, "said"]);
    for (const end of ["stop", "crash"]) {
      const mark = `wait-${crypto.randomUUID()}`;
      const nested = windows
        ? `cmd /c ping -n 600 127.0.0.1 ^& rem ${mark}`
        : `${process.platform === "linux" ? "setsid" : ""} sh -c 'sleep 600; : ${mark}' & wait`;
      const id = (await laptop.ok(["exec", "--detach", "--", ...shell, nested])).trim();
      const running = () =>
        Bun.spawnSync(LIST_PROCESSES)
          .stdout.toString()
          .split("\n")
          .filter((line) => line.includes(mark)).length;
      await until(() => running() >= 2, "a command and its child");
      await laptop.ok(end === "stop" ? ["stop", id] : ["daemon", "stop"]);
      await until(() => running() === 0, `the command's processes to end after a ${end}`);
      await laptop.when(id, ({ steps }) => steps[0].outcome === (end === "stop" ? "cancelled" : "unknown"));
    }
  } finally {
    for (const device of [laptop, desk]) await device.run(["daemon", "stop"]);
  }
}

if (import.meta.main) {
  const words = process.argv.slice(2);
  const command = words.filter((word) => word !== "--wine").map((word) => (existsSync(word) ? resolve(word) : word));
  const wine = words.includes("--wine");
  await using w = await world({ command: wine ? [...THROUGH_FILES, ...command] : command });
  await tour(w, { wine });
  console.log("The binary did the whole tour.");
}
