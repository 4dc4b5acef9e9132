/** baton alone: how fast a resource changes hands, how fast a stop lands or a sub-agent starts, and what a step costs in a crowd. */
import { strictEqual } from "node:assert";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call, held } from "../support/model";
import { until, world } from "../support/world";
import { type Figures, median } from "./figures";
import type { InstantModel } from "./model";
import { cpuMsOf } from "./usage";

const WAITERS = 10;
const DELEGATIONS = 20;
const CROWD = 50;
const STEPS_EACH = 40;

export async function handover(): Promise<Figures> {
  await using w = await world();
  const laptop = w.device("laptop");
  laptop.configure('[resources.db]\ncommands = ["db.log"]\n');
  const cwd = w.folder();
  const [use, release] = [call("bash", { command: "date +%s%3N >> db.log" }), call("resources", { release: "db" })];
  const pauses = Array.from({ length: WAITERS + 1 }, () => held("", release));
  const tasks: string[] = [];
  for (const [n, pause] of pauses.entries()) {
    w.model.scriptFor(`job-${n}.`, use, pause, held("Idle"));
    tasks.push(await laptop.start(`job-${n}.`, { cwd, flags: ["--auto"] }));
    await (n === 0 ? pause.reached : laptop.reaches(tasks[n], "queued"));
  }
  for (const pause of pauses) {
    await pause.reached;
    pause.release();
  }
  const intents = async (task: string) =>
    (await laptop.ok(["audit", task, "--json"]))
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
      .filter(({ kind }) => kind === "intent");
  const all = await Promise.all(tasks.map(intents));
  const ran = readFileSync(join(cwd, "db.log"), "utf8").trim().split("\n").map(Number);
  strictEqual(ran.length, tasks.length);
  const released = all.slice(0, -1).map(([, second]) => second.at);
  return {
    "Release to the next waiter's intent, ms": median(released.map((at, n) => all[n + 1][0].at - at)),
    "Release to its command running, ms": median(released.map((at, n) => ran[n + 1] - at)),
  };
}

export async function stop(): Promise<Figures> {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.folder();
  w.model.script(call("bash", { command: "touch started; sleep 600" }));
  const task = await laptop.start("sleep", { cwd, flags: ["--auto"] });
  await until(() => existsSync(join(cwd, "started")));
  const start = performance.now();
  strictEqual((await laptop.json(["stop", task])).status, "stopped");
  return { "`baton stop` of a running command, ms": performance.now() - start };
}

/** From the parent's reply to the next request, for a call that starts a sub-agent and for one that starts nothing. */
export async function delegation(): Promise<Figures> {
  await using w = await world();
  const gaps = { read: [] as number[], delegate: [] as number[] };
  let last: { name: keyof typeof gaps; at: number } | undefined;
  const timed = (answer, name?: keyof typeof gaps) => () => {
    if (last) gaps[last.name].push(performance.now() - last.at);
    last = name && { name, at: performance.now() };
    return answer;
  };
  const read = timed(call("read", { path: "README.md" }), "read");
  const delegate = timed(call("delegate", { prompt: "CHILD", scope: ["run"] }), "delegate");
  w.model.script(...Array(DELEGATIONS).fill([read, delegate]).flat(), "Done.");
  w.model.scriptFor("CHILD", timed("Reported."));
  await w.device("laptop").ok(["run", "delegate"], { cwd: w.repo() });
  strictEqual(gaps.delegate.length, DELEGATIONS);
  return {
    "A `read` call to the next request, ms": median(gaps.read),
    "A `delegate` call to the sub-agent's first request, ms": median(gaps.delegate),
  };
}

/** With an agent that does nothing, so all of the time is baton's and the protocol's. */
export async function outsider(): Promise<Figures> {
  await using w = await world();
  const laptop = w.device("laptop");
  const script = { one: [{ say: "Done." }], many: Array(DELEGATIONS).fill({ write: "a.txt", text: "a" }) };
  const [command, agent] = [process.execPath, join(import.meta.dir, "../support/acp-agent.ts")];
  const fields = [command, [agent], JSON.stringify(script)].map((value) => JSON.stringify(value));
  laptop.configure(`[agents.idle]\ncommand = ${fields[0]}\nargs = ${fields[1]}\nenv.SCRIPT = ${fields[2]}`);
  const cwd = w.repo();
  const timed = async (prompt: string) => {
    const start = performance.now();
    await laptop.ok(["run", "--auto", "--agent", "idle", prompt], { cwd });
    return performance.now() - start;
  };
  await timed("one");
  const [one, many] = [await timed("one"), await timed("many")];
  return {
    "`--agent`: start in the sandbox, answer and end, ms": one,
    "`--agent`: a permission request to its receipt, ms": (many - one) / DELEGATIONS,
  };
}

export async function crowd(_: unknown, model: InstantModel): Promise<Figures> {
  await using w = await world({ api: "openai" });
  const laptop = w.device("laptop", { OPENAI_BASE_URL: `${model.url}/v1` });
  /** The same tasks and steps each time, with `together` of the tasks running at once. */
  async function cpuPerStep(together: number): Promise<number> {
    const arrivals = model.begin((turn, body) =>
      body.toString().split('"role":"tool"').length <= STEPS_EACH
        ? call("bash", { command: `echo step ${turn}` })
        : { text: "Done." },
    );
    const before = cpuMsOf(await laptop.pid());
    for (let started = 0; started < CROWD; started += together)
      await Promise.all(Array.from({ length: together }, () => laptop.ok(["run", "step"])));
    strictEqual(arrivals.length, CROWD * (STEPS_EACH + 1));
    return (cpuMsOf(await laptop.pid()) - before) / (CROWD * STEPS_EACH);
  }
  await laptop.ok(["ls"]);
  await cpuPerStep(5);
  return {
    "Daemon CPU a step, 1 task running, ms": await cpuPerStep(1),
    "Daemon CPU a step, 50 tasks running, ms": await cpuPerStep(CROWD),
  };
}
