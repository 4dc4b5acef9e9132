/** A task that follows its user, over the slow path: from logind's announcement of a sleep until the standby has it. */
import { strictEqual } from "node:assert";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { startLogind } from "../support/logind";
import { call, hang, type Turn } from "../support/model";
import { freePort } from "../support/port";
import { until, world } from "../support/world";
import { type Figures, median, timed } from "./figures";
import { repositoryOf } from "./file-history";
import { slowPath } from "./slow-path";

const PATIENCE_MS = 300_000;
const READS = 20;

export async function sleep(): Promise<Figures> {
  await using w = await world();
  using logind = await startLogind(w.root);
  const [laptop, desk] = [w.device("laptop", { DBUS_SYSTEM_BUS_ADDRESS: logind.address }), w.device("desk")];
  const port = freePort();
  using path = await slowPath(port);
  await w.pair(desk, laptop, "--listen", `127.0.0.1:${port}`, "--url", path.url);
  await laptop.ok(["standby", "desk", "--auto", "--allow", "run", "--yes"]);
  const cwd = repositoryOf(w, 20_000);
  const isCurrent = async (id: string) =>
    (await laptop.json(["standby"])).copies.some(({ task, current, follows }) => task === id && current && follows);

  /** The task reads, writes, and is then at `last` when the sleep comes. */
  async function sleepAt(last: Turn, isThere: () => unknown) {
    const asked: number[] = [];
    const reads = Array.from(
      { length: READS },
      (_, n): Turn =>
        () => {
          asked.push(performance.now());
          return call("read", { path: `part${n}/unit${n}/f${n}.ts` });
        },
    );
    w.model.script(
      call("ask_user", { question: "Ready?" }),
      ...reads,
      call("bash", { command: "date +%N > out" }),
      last,
      "Done.",
    );
    const task = await laptop.start("work", { cwd, flags: ["--auto"] });
    await until(() => isCurrent(task), "the copy", PATIENCE_MS);
    await laptop.ok(["send", task, "yes"]);
    await until(isThere, "the last turn", PATIENCE_MS);
    await until(async () => (await logind.locks()).includes("sleep baton delay"));
    const start = Date.now();
    const release = await timed(() => logind.suspend());
    const { terms, followed, workspace } = await until(
      async () => [await desk.show(task)].find(({ status }) => status === "done"),
      "desk",
      PATIENCE_MS,
    );
    strictEqual(followed, "laptop went to sleep, so the task went on at desk");
    strictEqual(await Bun.file(`${workspace}/out`).text(), await Bun.file(join(cwd, "out")).text());
    logind.resume();
    return {
      release,
      goesOn: Date.parse(terms[1].at) - start,
      read: median(asked.slice(1).map((at, n) => at - asked[n])),
    };
  }

  const reached = Promise.withResolvers<void>();
  const thinking = await sleepAt([{ ...hang("Thinking"), onHold: reached.resolve }, "Done."], () =>
    reached.promise.then(() => true),
  );
  const command = 'touch began; [[ "$PWD" == */workspaces/* ]] || sleep 600';
  const running = await sleepAt(call("bash", { command }), () => existsSync(join(cwd, "began")));
  return {
    "20,000 files: sleep signal to release, while the model thinks, ms": thinking.release,
    "20,000 files: sleep signal to release, while a command runs, ms": running.release,
    "20,000 files: sleep signal until the standby has the files in place, ms": thinking.goesOn,
    "A read step under a lease, ms": thinking.read,
  };
}
