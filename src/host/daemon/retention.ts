/**
 * Once a task has been over for `keep_days`, its owner asks for what `baton forget --artifacts` does. That is a record
 * like any other, so every device deletes its copies, and the task's history says that it happened and why.
 */
import * as z from "zod/mini";
import type { Device } from "../../agent/device/device";
import type { Task } from "../../agent/device/loaded-task";
import { artifactsOf, hasEnded, statusOf, type TaskState } from "../../task/state";
import { mayHaveWritten } from "../../task/view/takeover";

const KEY = "retention";
const USUAL_DAYS = 90;
const DAY_MS = 24 * 3_600_000;
/** Late enough to stay out of the way of the command that started the daemon. */
const FIRST_LOOK_MS = 3000;
const LOOK_MS = 3_600_000;

/** When the last sweep was, the user's `keep_days` then, and the time up to which ended tasks have been dealt with. */
const Swept = z.object({ at: z.number(), chosen: z.optional(z.number()), through: z.number() });

type Sweeper = Pick<Device, "key" | "platform" | "taskCache" | "list" | "request">;

const keepsCopies = (state: TaskState): boolean =>
  !state.redactions.some(({ ctl, at }) => ctl.days && at >= state.updatedAt) &&
  (artifactsOf(state).length > 0 || state.standby !== undefined || state.steps.some(mayHaveWritten));

export async function expireArtifacts(device: Sweeper, chosen: number | undefined): Promise<void> {
  const { taskCache, platform, key } = device;
  const [now, days] = [platform.clock.now(), chosen ?? USUAL_DAYS];
  const stored = Swept.parse(JSON.parse((await platform.store.get(KEY)) ?? '{"at":0,"through":0}'));
  const last = stored.chosen === chosen ? stored : { at: 0, through: 0 };
  if (days === 0 || Math.abs(now - last.at) < Math.min(1, days) * DAY_MS) return;
  await taskCache.loadList();
  const through = now - days * DAY_MS;
  for (const { id } of device.list().filter(({ updatedAt }) => last.through < updatedAt && updatedAt <= through)) {
    if (taskCache.summaries.get(id)?.owner !== key) continue;
    // Judged on the task as it is now, since the user may have gone on with it during a long sweep.
    const isDue = ({ state }: Task) =>
      hasEnded({ status: statusOf(state) }) &&
      state.updatedAt <= through &&
      (chosen !== undefined || state.root.ctl.ages) &&
      keepsCopies(state);
    if (await taskCache.with(id, isDue)) await device.request(id, { kind: "forget", what: "artifacts", days });
  }
  await platform.store.set(KEY, JSON.stringify({ at: now, chosen, through }));
}

/** `days` is the user's choice, if any, and is asked afresh each time. 0 keeps everything. `sweepMore` runs after each sweep. */
export function keepRetention(device: Sweeper, days: () => number | undefined, sweepMore: () => Promise<void>): void {
  const { clock, report } = device.platform;
  const look = () =>
    void Promise.try(() => expireArtifacts(device, days()))
      .then(sweepMore)
      .catch((error) => report("deleting old artifacts", error))
      .finally(() => clock.after(LOOK_MS, look));
  clock.after(FIRST_LOOK_MS, look);
}
