/**
 * Ten devices, each paired with every other, run five tasks each while their links are cut and silenced. One device
 * is behind slow links throughout. A task that has taken `SOAK_STEPS` ends, and another takes its place. That,
 * `SOAK_MINUTES` and `SOAK_DEVICES` change the size.
 */
import { deepStrictEqual, ok } from "node:assert";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "../support/model";
import { Relay } from "../support/relay";
import { type TestDevice, until, world } from "../support/world";
import { type Figures, median } from "./figures";
import type { InstantModel } from "./model";
import { megabytesOf } from "./usage";

const MINUTES = Number(process.env.SOAK_MINUTES ?? 20);
const DEVICES = Number(process.env.SOAK_DEVICES ?? 10);
const STEPS = Number(process.env.SOAK_STEPS ?? 20);
const TASKS_EACH = 5;
const THINKING_MS = 15_000;
const MISHAP_MS = 3000;
/** Long enough for both ends to give the link up. */
const SILENCE_MS = 12_000;
/** Less than the tasks of one device write. */
const SLOW_BYTES_PER_SECOND = 1000;
const STALL_MS = 5000;
const MOST_GROWTH = 1.1;

interface Job {
  name: string;
  id: string;
  owner: TestDevice;
  folder: string;
  steps: number;
  stepsDue: number;
  hasEnded?: boolean;
  answeredAt?: number;
  notes: string[];
}

export async function soak(_: unknown, model: InstantModel): Promise<Figures> {
  await using w = await world({ api: "openai" });
  const devices = Array.from({ length: DEVICES }, (_, n) => w.device(`d${n}`, { OPENAI_BASE_URL: `${model.url}/v1` }));
  const relays: Relay[] = [];
  for (const [n, guest] of devices.entries())
    for (const host of devices.slice(0, n)) relays.push(await Relay.between(host, guest));
  const pids = await Promise.all(devices.map((device) => device.pid()));
  let seed = 0;
  const pick = <T>(items: T[]): T => items[Number(Bun.hash(String(seed++)) % BigInt(items.length))];

  const jobs = new Map<string, Job>();
  const waits: number[] = [];
  const sends: Promise<unknown>[] = [];
  let isOver = false;
  async function begin(owner: TestDevice, stepsDue: number): Promise<void> {
    const job: Job = {
      name: `job-${jobs.size}`,
      id: "",
      owner,
      folder: w.folder({ steps: "" }),
      steps: 0,
      stepsDue,
      notes: [],
    };
    jobs.set(job.name, job);
    job.id = await owner.start(job.name, { cwd: job.folder, flags: ["--auto"] });
  }
  model.begin((_, body) => {
    const job = jobs.get(/job-\d+/.exec(body.toString())?.[0] ?? "");
    if (!job || isOver || job.hasEnded) return { text: "Done." };
    if (job.steps === job.stepsDue) {
      job.hasEnded = true;
      sends.push(begin(job.owner, STEPS));
      return { text: "Done." };
    }
    if (job.answeredAt) waits.push(performance.now() - job.answeredAt);
    const hold = Bun.sleep(THINKING_MS).then(() => (job.answeredAt = performance.now()));
    return { ...call("bash", { command: `echo ${++job.steps} >> steps; seq 500` }), text: "One more.", hold };
  });
  for (const owner of devices.flatMap((device) => Array<TestDevice>(TASKS_EACH).fill(device))) {
    await begin(owner, Math.ceil(STEPS / 2) + (jobs.size % STEPS));
    await Bun.sleep(THINKING_MS / DEVICES / TASKS_EACH);
  }
  await agree(devices, jobs.size);

  const slow = relays.slice(1 - DEVICES);
  for (const relay of slow) relay.bytesPerSecond = SLOW_BYTES_PER_SECOND;
  const memory: number[][] = [];
  for (const end = Date.now() + MINUTES * 60_000; Date.now() < end; await Bun.sleep(MISHAP_MS)) {
    const relay = pick(relays);
    relay.isSilent = pick([true, false]);
    setTimeout(() => (relay.isSilent = false), SILENCE_MS);
    if (!relay.isSilent) relay.cut();
    memory.push(pids.map((pid) => megabytesOf(pid)));
    if (memory.length % 3 === 0) {
      const job = pick([...jobs.values()].filter(({ id, hasEnded }) => id && !hasEnded));
      const sender = pick(devices);
      const note = `note ${memory.length}`;
      // A device that has yet to hear of the task refuses, and has then promised nothing.
      const send = async () =>
        (await sender.run(["send", job.id, note])).stderr.includes("There is no task") || job.notes.push(note);
      sends.push(send());
    }
    if (memory.length % 20 === 0) console.error(`MB: ${memory.at(-1)?.map(Math.round).join(" ")}`);
  }
  isOver = true;
  for (const relay of slow) relay.bytesPerSecond = Infinity;
  await Promise.all(sends);

  for (const { id, owner, folder, notes, steps } of jobs.values()) {
    const { inputs } = await owner.when(id, (view) => view.status === "done" && view.inputs.length === notes.length);
    deepStrictEqual(inputs.map(({ text }) => text).sort(), notes.sort());
    const lines = Array.from({ length: steps }, (_, n) => `${n + 1}\n`);
    deepStrictEqual(readFileSync(join(folder, "steps"), "utf8"), lines.join(""));
  }
  const records = await agree(devices, jobs.size, true);
  deepStrictEqual(await Promise.all(devices.map((device) => device.pid())), pids, "a daemon died");
  const quarter = (n: number) => {
    const samples = memory.slice((memory.length * n) >> 2, (memory.length * (n + 1)) >> 2);
    return median(samples.map((all) => all.reduce((sum, one) => sum + one) / DEVICES));
  };
  const figures = {
    "Soak: steps": waits.length,
    "Soak: records on each device": records,
    "Soak: links cut or silenced": memory.length,
    "Soak: median step, ms": median(waits),
    "Soak: slowest step, ms": Math.max(...waits),
    ...Object.fromEntries([0, 1, 2, 3].map((n) => [`Soak: a daemon's memory in quarter ${n + 1}, MB`, quarter(n)])),
  };
  ok(Math.max(...waits) < STALL_MS && quarter(3) < quarter(2) * MOST_GROWTH, JSON.stringify(figures));
  return figures;
}

/** Waits until every device lists every task and, with `whole`, holds as many verified records as the others. */
async function agree(devices: TestDevice[], tasks: number, whole = false): Promise<number> {
  const countOn = async (device: TestDevice): Promise<number> =>
    whole ? (await device.json(["verify"])).records : (await device.json(["ls"])).length;
  const same = async () => {
    const counts: number[] = [];
    for (const device of devices) counts.push(await countOn(device));
    if (new Set(counts).size > 1 || counts[0] < tasks) throw new Error(`the devices hold ${counts}`);
    return counts[0];
  };
  return until(same, "the devices to agree", 120_000);
}
