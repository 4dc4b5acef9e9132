/** Each command of the command line, from its start to its exit, on a new home and on one that has been much used. */
import { ok } from "node:assert";
import { writeLongTask } from "../support/long-task";
import { call, hang } from "../support/model";
import { type TestDevice, until, world } from "../support/world";
import type { Figures } from "./figures";

const SYNC_MS = 120_000;
const SIZES = { small: { tasks: 3, steps: 10 }, large: { tasks: 2000, steps: 3000 } };

async function onHome(size: keyof typeof SIZES): Promise<Figures> {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await writeLongTask(laptop, "a short task", 3, SIZES[size].tasks);
  await writeLongTask(laptop, "the long task", SIZES[size].steps);
  const cwd = w.repo({ "a.txt": "old\n" });
  const figures: Figures = {};
  /** `label` is the command's words without ids. Its output must hold `sign`. */
  async function time(label: string, words: string[], sign = "", device: TestDevice = laptop): Promise<string> {
    const start = performance.now();
    const { code, stdout, stderr } = await device.run([...label.split(",")[0].split(" "), ...words], { cwd });
    figures[`baton ${label}, ${size} home, ms`] = performance.now() - start;
    ok(code === 0 && stdout.includes(sign), `baton ${label} exited with ${code}: ${stderr}${stdout.slice(-500)}`);
    return stdout.trim();
  }

  await time("--version", [], ".");
  await time("--help", [], "Usage");
  await time("completion bash", [], "complete");
  await time("ls, cold", [], "the long task");
  await time("ls", [], "the long task");
  const tasks: { id: string; goal: string }[] = JSON.parse(await time("ls --json", []));
  const long = tasks.find(({ goal }) => goal === "the long task")?.id ?? "";
  await time("show, first", [long], "echo step");
  await time("show", [long], "echo step");
  await time("attach", [long]);
  await time("audit", [long], "echo step");
  await time("verify", []);
  await time("ask /status", []);
  for (const label of ["devices", "folders", "resources", "standby", "notify", "mcp"]) await time(label, []);
  await time("doctor", [], "daemon");
  await time("exec", ["echo", "said"], "said");

  const [write, deny] = [call("write", { path: "b.txt", content: "new\n" }), call("bash", { command: "touch c" })];
  w.model.scriptFor("at once", "Answered.");
  w.model.scriptFor("work", write, deny, [hang(), "Done."], "Again.");
  await time("run", ["answer at once"], "Answered.");
  const task = await time("run --detach", ["work"]);
  await time("approve", [(await laptop.asked(task)).id]);
  await time("deny", [(await laptop.when(task, ({ asks }) => asks[0]?.tool === "bash")).asks[0].id]);
  await laptop.when(task, () => w.model.requests.at(-1)?.turn === 2);
  await time("stop", [task]);
  await time("resume", [task]);
  await laptop.reaches(task, "done");
  await time("send", [task, "more"]);
  await laptop.when(task, ({ answer, status }) => answer === "Again." && status === "done");
  await time("diff", [task], "+new");
  await time("artifact", [task, "b.txt"], "new");
  await time("undo", [task], "b.txt");

  const { link } = JSON.parse(await time("pair --json", []));
  await time("join", [link], "laptop", desk);
  await until(
    async () => (await desk.json(["ls"])).length === (await laptop.json(["ls"])).length,
    "the first sync",
    SYNC_MS,
  );
  await desk.reaches(long, "done");
  await desk.reaches(task, "done");
  await time("handoff", [task, "--to", "desk"], "desk");
  await time("revoke", ["desk"]);
  await time("forget", [long, "--history"]);
  await time("daemon stop", [], "stopped");
  return figures;
}

export async function commands(): Promise<Figures> {
  const all = Object.entries({ ...(await onHome("small")), ...(await onHome("large")) });
  return Object.fromEntries(all.toSorted(([a], [b]) => a.localeCompare(b)));
}
