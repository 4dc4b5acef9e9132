/** Keeps this computer from going to sleep while one of its tasks is under way. */
import type { Device } from "../../agent/device/device";
import type { Summary } from "../../task/view/summary";
import type { Variables } from "../os/variables";

/** A short task is over before anything is started for it. */
const DELAY_MS = 1000;
/** The computer is long idle when a task asks, and would otherwise sleep before another device could answer. */
const ANSWER_MS = 15 * 60_000;

/** For how long from now a task keeps its owner awake. */
export function keepAwakeMs({ status, follows }: Pick<Summary, "status" | "follows">, isPaired: boolean): number {
  // A block would refuse the very sleep at which the task is to move.
  if (follows) return 0;
  if (status === "running" || status === "queued" || status === "moving") return Infinity;
  return status === "waiting" && isPaired ? ANSWER_MS : 0;
}

export function keepAwake(
  device: Pick<Device, "key" | "platform" | "roster" | "taskCache">,
  variables: Variables,
): void {
  const ends = new Map<string, number>();
  let holding: AbortController | undefined;
  let timer: Timer | undefined;
  let hasFailed = false;

  async function hold(until: AbortSignal): Promise<void> {
    await device.taskCache.loadList();
    const workspaces = [...device.taskCache.summaries.values()].flatMap(({ workspace }) => workspace ?? []);
    await (await import("../os/sleep-inhibitor")).inhibitSleep(variables, workspaces, until);
  }

  function review(): void {
    for (const [id, end] of ends) if (end <= Date.now()) ends.delete(id);
    timer = ends.size > 0 ? setTimeout(review, DELAY_MS) : undefined;
    if (ends.size === 0) {
      holding?.abort();
      holding = undefined;
    } else if (!holding) {
      holding = new AbortController();
      hold(holding.signal).catch((error) => {
        if (!hasFailed) device.platform.report("keeping the computer awake", error);
        hasFailed = true;
      });
    }
  }

  device.taskCache.touched.on(({ id }) => {
    const summary = device.taskCache.summaries.get(id);
    const ms = summary?.owner === device.key ? keepAwakeMs(summary, Object.keys(device.roster.allowed).length > 0) : 0;
    if (ms === 0) return void ends.delete(id);
    ends.set(id, Date.now() + ms);
    if (!timer) timer = setTimeout(review, DELAY_MS);
  });
}
