/** Waits for the owner's answer to a request, so that no view reports a success that it has not seen. */

import { Refusal } from "../../../sync/refusal";
import { until } from "../../../sync/signal";
import { shortId } from "../../task/commands";
import type { Rec } from "../../task/records";
import { compactsAtRest, type TaskState } from "../../task/state";
import { eventLine, isReachable, nameOf, stillHeldBy } from "../../task/view/status-lines";
import { WORDING } from "../../task/wording";
import type { Device } from "./device";
import type { Task } from "./loaded-task";

/** A daemon that has just started needs a moment to find its peers. */
const RECONNECT_MS = 1500;
const ARRIVAL_MS = 10_000;
const ERASURE_MS = 2000;

/** What it takes to follow who is online. */
export type Observer = Pick<Device, "key" | "platform" | "presence" | "presenceChanged" | "network">;

/** Resolves with the first value that `found` gives, or with undefined once `ms` have passed. */
export function waitFor<T>(
  device: Pick<Device, "platform" | "presenceChanged">,
  task: Pick<Task, "changed">,
  found: () => T | undefined,
  ms?: number,
): Promise<T | undefined> {
  const timeout = ms === undefined ? undefined : { clock: device.platform.clock, ms };
  return until([task.changed, device.presenceChanged], found, timeout);
}

/** Resolves once a task that another device has just created is here, or after a time-out. */
export async function awaitTask(
  { taskCache, platform }: Pick<Device, "taskCache" | "platform">,
  task: string,
): Promise<void> {
  await until([taskCache.touched], () => taskCache.summaries.get(task), { clock: platform.clock, ms: ARRIVAL_MS });
}

export async function reachOwner(device: Observer, task: Task): Promise<boolean> {
  void device.network?.mesh.reach([task.state.term.owner]);
  const isThere = () => isReachable(device.presence(), task.state.term.owner) || undefined;
  return (await waitFor(device, task, isThere, RECONNECT_MS)) ?? false;
}

/** Returns false if the owner is out of reach: the request is stored, and will be delivered. Throws if it refuses. */
export async function awaitOwner(device: Observer, task: Task, request: string): Promise<boolean> {
  const isAway = () => !isReachable(device.presence(), task.state.term.owner);
  if (!(await reachOwner(device, task))) return false;
  const outcome = await waitFor(
    device,
    task,
    () => outcomeOf(device, task.state, request) ?? (isAway() ? false : undefined),
  );
  if (typeof outcome === "string") throw new Refusal(outcome);
  const redact = task.state.redactions[task.state.forgets.findIndex(({ hash }) => hash === request)];
  if (outcome && redact) {
    const online = () => ({ ...device.presence(), devices: device.presence().devices.filter((peer) => peer.online) });
    await waitFor(device, task, () => task.state.erasedOn.get(redact.hash)?.has(device.key) || undefined, 60_000);
    await waitFor(device, task, () => stillHeldBy(task.state, redact, online()).length === 0 || undefined, ERASURE_MS);
  }
  return outcome ?? false;
}

/** True once all that the request asked for has happened, or the reason why it will not. */
function outcomeOf(device: Observer, state: TaskState, request: string): true | string | undefined {
  const words = WORDING[state.language];
  const answer = state.answers.get(request);
  if (state.frozen) return words.frozen(shortId(state.id));
  if (answer !== "taken") return answer && words.refused[answer];
  if (state.stop === request && state.phase === "stopping") return undefined;
  if (state.isInterrupting && !state.handoff) return undefined;
  if (state.compacting?.hash === request) return compactsAtRest(state) ? undefined : true;
  const reverted = state.reverts.find(({ ctl }) => ctl.request === request);
  if (reverted) return reverted.body?.failure ?? true;
  const compaction = compactionFor(state, request);
  if (compaction === null) return words.refused.outdated;
  if (compaction) return compaction.ctl.through ? true : eventLine(state, compaction, device.presence());
  if (state.forgets.length > state.redactions.length) return undefined;
  const handoff = state.handoffs.find((candidate) => candidate.request.hash === request);
  if (!handoff) return true;
  if (handoff.phase === "claimed")
    return (state.term.opened.kind === "claim" && state.term.opened.body?.failure) || true;
  if (handoff !== state.handoff) return handoff.withdrawal?.body?.reason ?? words.refused.idle;
  const { to } = handoff.request.ctl;
  const isTargetLost =
    handoff.phase === "released" && state.term.owner === device.key && !isReachable(device.presence(), to);
  return isTargetLost ? words.released(nameOf(device.presence(), to)) : undefined;
}

/** The record that answered a `/compact`. Null if a stop or another came first, and undefined for any other request. */
function compactionFor({ timeline }: TaskState, request: string): Rec<"compaction"> | null | undefined {
  const item = timeline.findLast((each) => {
    const record = each.kind === "event" ? each.record : undefined;
    return (record?.kind === "compaction" ? record.ctl.request : record?.hash) === request;
  });
  if (item?.kind !== "event") return undefined;
  return item.record.kind === "compaction" ? item.record : item.record.kind === "compact" ? null : undefined;
}
