import { Device } from "../../src/agent/device/device";
import { fileBlobs } from "../../src/host/home/blobs";
import { homeOf, makeHome } from "../../src/host/home/home";
import { loadKeys } from "../../src/host/home/keys";
import { openStore } from "../../src/host/home/store";
import { nodeCrypto } from "../../src/host/os/crypto";
import type { Draft } from "../../src/task/records";
import { dial } from "../../sync/dial";
import { systemClock } from "../../sync/ports";
import type { TestDevice } from "./world";

/** Longer than a summary waits to be stored. */
const SETTLE_MS = 500;

/**
 * Writes finished tasks of many steps into a home that has no daemon running. A model would be sent the whole history
 * at each step, which takes far longer. It runs in its own process, whose end frees the database.
 */
export async function writeLongTask(
  device: Pick<TestDevice, "env">,
  goal: string,
  steps: number,
  tasks = 1,
): Promise<void> {
  const writer = Bun.spawn([process.execPath, import.meta.path, goal, `${steps}`, `${tasks}`], { env: device.env });
  if ((await writer.exited) !== 0) throw new Error("the long task was not written");
}

if (import.meta.main) {
  const [goal = "", steps, tasks] = process.argv.slice(2);
  const home = homeOf(process.env);
  makeHome(home);
  const [store, blobs] = [await openStore(home.database), fileBlobs(home.blobs)];
  const platform = { crypto: nodeCrypto, clock: systemClock, store, blobs, dial, report: console.error };
  const device = await Device.create(platform, loadKeys(home.key, process.env).identity);
  for (let count = 0; count < Number(tasks); count++) {
    const id = await device.start({ goal: count ? `${goal} ${count}` : goal, folder: home.root, user: "ann" });
    await device.taskCache.with(id, async (task) => {
      const write = (...drafts: Draft[]) => task.replica.write(() => ({ parent: task.state.head, drafts }));
      let due: Draft[] = [{ kind: "cite", ctl: { request: task.state.root.hash }, body: {} }];
      for (let step = 1; step <= Number(steps); step++) {
        const title = `echo step ${step}`;
        const calls = [{ id: `call-${step}`, name: "bash", arguments: JSON.stringify({ command: title }) }];
        const text = step % 5 ? "" : `Now **part ${step}**.`;
        await write(...due, { kind: "reply", ctl: { calls: 1 }, body: { text, calls } });
        const ctl = { call: `${task.state.head.slice(0, 16)}.0`, tool: "bash" };
        const [binding, warrant] = [nodeCrypto.hash(title), { by: "default" } as const];
        due = [
          { kind: "intent", ctl: { ...ctl, boundaries: ["read"], binding, warrant }, body: { title } },
          { kind: "receipt", ctl: { ...ctl, outcome: "ok", exit: 0 }, body: { title, output: `step ${step}\n` } },
        ];
      }
      await write(...due, { kind: "halt", ctl: { as: "done" }, body: {} });
    });
  }
  await Bun.sleep(SETTLE_MS);
  process.exit();
}
