/**
 * Once a task has been over for `keep_days`, its owner asks for what `baton forget --artifacts` does. That is a record
 * like any other, so every device deletes its copies, and the task's history says that it happened and why.
 */
import * as z from "zod/mini";
import type { Device } from "../agent/device";
import { artifactsOf, hasEnded, type TaskState } from "../task/state";
import { mayHaveWritten } from "../task/takeover";

const KEY = "retention";
const DAY_MS = 24 * 3_600_000;
/** Late enough to stay out of the way of the command that started the daemon. */
const FIRST_LOOK_MS = 3000;
const LOOK_MS = 3_600_000;

/** When the last sweep was, and the time up to which ended tasks have been dealt with. */
const Swept = z.object({ at: z.number(), through: z.number() });

const keepsCopies = (state: TaskState): boolean =>
  artifactsOf(state).length > 0 || state.standby !== undefined || state.steps.some(mayHaveWritten);

async function sweep(device: Device, days: number): Promise<void> {
  const { shelf, platform, key } = device;
  const now = platform.clock.now();
  const last = Swept.parse(JSON.parse((await platform.store.get(KEY)) ?? '{"at":0,"through":0}'));
  if (days === 0 || Math.abs(now - last.at) < Math.min(1, days) * DAY_MS) return;
  await shelf.whole();
  const through = now - days * DAY_MS;
  for (const { id, owner, status, updatedAt } of device.list()) {
    if (owner !== key || !hasEnded({ status }) || updatedAt <= last.through || updatedAt > through) continue;
    if (await shelf.with(id, ({ state }) => keepsCopies(state)))
      await device.request(id, { kind: "forget", what: "artifacts", days });
  }
  await platform.store.set(KEY, JSON.stringify({ at: now, through }));
}

/** `days` is asked afresh each time, and 0 keeps everything. */
export function keepRetention(device: Device, days: () => number): void {
  const { clock, report } = device.platform;
  const look = () =>
    void Promise.try(() => sweep(device, days()))
      .catch((error) => report("deleting old artifacts", error))
      .finally(() => clock.after(LOOK_MS, look));
  clock.after(FIRST_LOOK_MS, look);
}
