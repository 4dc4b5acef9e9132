/** What the history of a folder costs: a first command in a large repository, and a standby's copies. */
import { ok } from "node:assert";
import { randomBytes } from "node:crypto";
import { call, type Turn } from "../support/model";
import { Relay } from "../support/relay";
import { git, until, type World, world } from "../support/world";
import { type Figures, median, timed } from "./figures";
import { cpuMsOf, megabytesIn } from "./usage";

const PATIENCE_MS = 120_000;
const STEPS = 50;

export function repositoryOf(w: World, count: number, content = (n: number) => `export const value = ${n};\n`): string {
  const nameOf = (n: number) => `part${n % 40}/unit${n % (count / 50)}/f${n}.ts`;
  const cwd = w.folder(Object.fromEntries(Array.from({ length: count }, (_, n) => [nameOf(n), content(n)])));
  git(cwd, "init", "-q");
  // Git rereads the files that changed in the second in which it wrote its index.
  Bun.sleepSync(1100);
  git(cwd, "-c", "core.bigFileThreshold=1", "add", "-A");
  git(cwd, "-c", "gc.auto=0", "commit", "-qm", "Start");
  return cwd;
}

/** A script of commands that write, and what `read` gave at each of the model's requests. */
function writing(w: World, count: number, read: () => number): number[] {
  const readings: number[] = [];
  const turns = Array.from(
    { length: count + 1 },
    (_, n): Turn =>
      () => {
        readings.push(read());
        return n < count ? call("bash", { command: `echo ${crypto.randomUUID()} > out.txt` }) : "Done.";
      },
  );
  w.model.script(...turns);
  return readings;
}

export async function repository(): Promise<Figures> {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), repositoryOf(w, 100_000)];
  const statuses: number[] = [];
  for (let n = 0; n < 5; n++) statuses.push(await timed(async () => git(cwd, "status")));
  async function firstCommand(cwd: string): Promise<number> {
    const times = writing(w, 1, () => performance.now());
    await laptop.ok(["run", "write", "--auto"], { cwd });
    return times[1] - times[0];
  }
  // What a command takes in an empty folder is no wait for the history.
  await firstCommand(w.folder());
  const bare = await firstCommand(w.folder());
  const [status, first, later] = [median(statuses), await firstCommand(cwd), await firstCommand(cwd)];
  return {
    "100,000 files: `git status`, ms": status,
    "100,000 files: the first writing command waits, ms": first - bare,
    "100,000 files: a later task's waits, ms": later - bare,
    "100,000 files: stored, MB": megabytesIn(laptop.home),
  };
}

export async function standby(): Promise<Figures> {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  const relay = await Relay.between(laptop, desk);
  const large = repositoryOf(w, 20_000);
  async function cpuOfStep(): Promise<number> {
    const pid = await laptop.pid();
    const used = writing(w, STEPS + 2, () => cpuMsOf(pid));
    await laptop.ok(["run", "write", "--auto"], { cwd: large });
    return (used[STEPS + 2] - used[2]) / STEPS;
  }
  const alone = await cpuOfStep();
  await laptop.ok(["standby", "desk"]);

  const cwd = repositoryOf(w, 1000, () => randomBytes(15_000).toString("base64"));
  const before = relay.bytes;
  w.model.script(call("bash", { command: "date +%N >> out.txt" }), call("ask_user", { question: "Go on?" }));
  for (let n = 0; n < 10; n++) await laptop.asked(await laptop.start("write", { cwd, flags: ["--auto"] }));
  const copies = async (): Promise<{ current: boolean }[]> => (await laptop.json(["standby"])).copies;
  await until(async () => (await copies()).every(({ current }) => current), "the copies", PATIENCE_MS);
  ok((await copies()).length >= 10);
  return {
    "ten tasks: their repository with its history, MB": megabytesIn(cwd),
    "ten tasks: sent to the standby, MB": (relay.bytes - before) / 2 ** 20,
    "ten tasks: stored there, MB": megabytesIn(desk.home),
    "20,000 files: CPU of a step, ms": alone,
    "20,000 files: CPU of a step with a standby, ms": await cpuOfStep(),
  };
}
