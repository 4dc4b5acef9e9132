/** Taking a task from a device that cannot be reached, by force or under a lease, and continuing one that is frozen. */

import { may } from "../../../sync/group/roles";
import { Refusal, type RefusalCode } from "../../../sync/refusal";
import { SerialQueue } from "../../../sync/serial-queue";
import { shortId } from "../../task/commands";
import { successionOf } from "../../task/lease";
import { isReleased } from "../../task/ownership";
import type { Body } from "../../task/records";
import { effortOf, modelOf, routeOf } from "../../task/route";
import { attachmentsOf, isCommand, isForgotten, type TaskState, textOf, titleOf } from "../../task/state";
import { usageOf } from "../../task/usage";
import { isReachable } from "../../task/view/status-lines";
import { filesOn, rivalOf, type StandbyCopy, type TakeoverFiles, takeoverLines } from "../../task/view/takeover";
import { WORDING } from "../../task/wording";
import { FOLLOWING_WORDING } from "../../task/wording/following";
import { type Observer, waitFor } from "../device/await-owner";
import type { Device, RoutedTask } from "../device/device";
import type { Task } from "../device/loaded-task";
import type { Host } from "../ports";
import { type ChainDraft, routeDrafts, routeOn } from "../term";
import { copyOf, forgetCopy } from "./standby-receive";

/** A daemon that has just started needs this long to find its peers, and a live target to claim. */
const LAST_CHANCE_MS = 2000;
const URGENT_MS = 30 * 86_400_000;
const MAX_STEPS_LISTED = 200;
const REJECTIONS: RefusalCode[] = ["revoked", "expired", "unpaired", "version"];

type Taker = Observer & Pick<Device, "roster" | "network">;
type TakerHost = Pick<Host, "mover" | "route" | "preview" | "toolbox" | "handoffChecks">;

/** Throws if this device may not take the task over now. */
function check(device: Taker, state: TaskState): void {
  const { roster } = device;
  const words = WORDING[state.language];
  const { cannot } = words.move;
  const holder = rivalOf(state, device.key);
  const name = roster.name(holder);
  if (state.frozen) throw new Refusal(words.frozen(shortId(state.id)));
  if (isForgotten(state)) throw new Refusal(words.refused.erased);
  if (isCommand(state)) throw new Refusal(words.refused.unmovable);
  if (holder === device.key && !isReleased(state)) throw new Refusal(words.refused.here);

  const isPaired = roster.allowed[holder] !== undefined;
  // A revoked owner's word on this device's role is gone, and the others refuse a worker's or a viewer's takeover.
  const earlier = state.terms.flatMap(({ owner }) => (roster.allowed[owner] ? owner : []));
  const judges = isPaired ? [holder] : earlier.length > 0 ? earlier : Object.keys(roster.allowed);
  if (judges.some((key) => !roster.mayThere(key, "steer"))) throw new Refusal(words.refused.role);
  if (roster.standing(holder) === "unpaired") throw new Refusal(cannot.unpaired(name));
  // A device that is turned away, as when revoked, has reached its peer.
  const trouble = device.network?.mesh.troubles.get(holder);
  if (isPaired && trouble && REJECTIONS.includes(trouble.code)) throw new Refusal(trouble.message);
  if (!isReleased(state) && isReachable(device.presence(), holder))
    throw new Refusal(cannot.reachable(name, `baton handoff ${shortId(state.id)} --to ${roster.self.name}`));
  if (state.phase === "new") throw new Refusal(cannot.unstarted(name));
}

/** A device that has just fallen asleep still has a link. This returns once it has answered, or has no link left. */
async function ping(device: Pick<Device, "network">, key: string): Promise<void> {
  const link = device.network?.mesh.linkTo(key);
  await link?.call("ping", {}).catch((error) => (link.isOpen ? Promise.reject(error) : ping(device, key)));
}

/** What the user must see first. `head` binds their confirmation to it. */
export async function planTakeover(device: Taker, host: Pick<Host, "mover">, task: Task) {
  const rival = () => rivalOf(task.state, device.key);
  await device.network?.mesh.reach([rival()]);
  await ping(device, rival());
  check(device, task.state);
  const { head } = task.state;
  const hasNews = () =>
    task.state.head !== head || (!isReleased(task.state) && isReachable(device.presence(), rival()));
  await waitFor(device, task, () => hasNews() || undefined, LAST_CHANCE_MS);
  const [copy, mover] = await Promise.all([copyOf(device, task.id), host.mover()]);
  const { state } = task;
  check(device, state);
  const files = filesOn(state, device.key, copy, mover.hasFolder(state));
  const name = device.roster.name(rival());
  const lines =
    state.lease && state.term.owner === device.key && state.handoff?.phase !== "released"
      ? [FOLLOWING_WORDING[state.language].mayRunThere(name), WORDING[state.language].move.startsPaused]
      : takeoverLines(state, name, files, device.platform.clock.now());
  return { task: task.id, head: state.head, language: state.language, files, lines };
}

/** Puts the files in place. Returns the body of the `seize`, and the records that follow it. */
async function settleIn(device: Taker, host: TakerHost, task: Task, files: TakeoverFiles, copy?: StandbyCopy) {
  const { workspace, isPartial, notes } = await (await host.mover()).restore(
    task.state,
    files.from === "copy" ? copy?.manifest : undefined,
    copy?.term,
  );
  // A device with no key can still rescue the task. On resuming, the task says what it lacks.
  const route = await routeOn(host, task.state).catch(() => undefined);
  const environment = await host
    .preview(task.state, workspace, route?.model ?? modelOf(task.state))
    .catch(async () => (await host.toolbox(task.state, workspace, task.state.main)).environment());
  // When it wakes, the former owner waits only a few seconds for news.
  const former = [rivalOf(task.state, device.key), task.state.term.owner].find((key) => key !== device.key);
  const urgentUntil = device.platform.clock.now() + URGENT_MS;
  if (former) await device.roster.amend(former, { urgentUntil });
  device.network?.mesh.connect();
  const body: Body<"seize"> = {
    notes,
    leftBehind: files.from === "copy" ? copy?.leftBehind : undefined,
    filesAt: files.at,
    lacking: files.lacking.slice(-MAX_STEPS_LISTED),
    // With no origin, no later handoff takes what the folder lacks for a deletion.
    ...(isPartial ? { partial: true } : { origin: files.origin }),
  };
  const rest: ChainDraft[] = [...routeDrafts(task.state, route), { kind: "environment", ctl: {}, body: environment }];
  return { body, rest };
}

/** Whether the owner, or an admin of the group that both are in, has turned this device away as revoked. */
function isRevokedFor({ roster, network }: Taker, owner: string): boolean {
  const admins = roster.allowed[owner]?.member ? roster.members.filter((key) => roster.may(key, "manage")) : [];
  return [owner, ...admins].some((key) => network?.mesh.troubles.get(key)?.code === "revoked");
}

/** Whether this device may run the owner's tasks, as far as it has been told. */
function mayRunFor({ roster, network }: Taker, owner: string): boolean {
  const code = network?.mesh.troubles.get(owner)?.code;
  const role = roster.allowed[owner]?.member && roster.ownRole;
  if (code === "revoked" || code === "expired" || code === "unpaired") return false;
  return roster.mayThere(owner, "execute") && (!role || may(role, "execute"));
}

const queues = new WeakMap<Task, SerialQueue>();

/** One takeover of a task at a time, or one that loses would still be writing the files that the winner works on. */
function inTurn(task: Task, takeover: () => Promise<void>): Promise<void> {
  const queue = queues.get(task) ?? new SerialQueue();
  queues.set(task, queue);
  return queue.run(takeover);
}

/** A standby's takeover, once it has no promise left. It does nothing if it may not, or if records arrive meanwhile. */
export const succeed = (device: Taker, host: TakerHost, task: Task): Promise<void> =>
  inTurn(task, () => seizeUnderLease(device, host, task));

async function seizeUnderLease(device: Taker, host: TakerHost, task: Task): Promise<void> {
  const [copy, mover] = await Promise.all([copyOf(device, task.id), host.mover()]);
  const { head, lease, term, language } = task.state;
  const plan = successionOf(task.state, device.key, copy);
  if (!plan) return;
  // A revocation is final, and with no copy the task is not taken later either, when the owner is out of reach.
  if (isRevokedFor(device, term.owner)) return forgetCopy(device, task.id);
  if (!mayRunFor(device, term.owner)) return;
  (await host.handoffChecks?.())?.admit(device.roster.name(term.owner));
  const files = {
    ...filesOn(task.state, device.key, copy, mover.hasFolder(task.state)),
    lacking: plan.lacking.map(titleOf),
  };
  const { body, rest } = await settleIn(device, host, task, files, copy);
  const ctl = {
    lease: lease?.phase === "released" && !lease.lapse ? "released" : "lapsed",
    again: plan.again,
  } as const;
  const reason = FOLLOWING_WORDING[language].stale(device.roster.name(term.owner));
  if (plan.isStale || body.partial) rest.push({ kind: "halt", ctl: { as: "paused" }, body: { reason } });
  await task.replica.write(() =>
    task.state.head === head && !task.state.frozen && mayRunFor(device, term.owner)
      ? { parent: plan.parent, drafts: [{ kind: "seize", ctl, body }, ...rest] }
      : undefined,
  );
}

/** Puts the files in place, and only then seizes the task, provided that `head` is still its head. */
export const takeOver = (device: Taker, host: TakerHost, task: Task, head: string): Promise<void> =>
  inTurn(task, () => seizeByForce(device, host, task, head));

async function seizeByForce(device: Taker, host: TakerHost, task: Task, head: string): Promise<void> {
  const words = WORDING[task.state.language];
  const checkAgain = () => {
    check(device, task.state);
    if (task.state.head !== head) throw new Refusal(words.refused.outdated);
  };
  const [copy, mover] = await Promise.all([copyOf(device, task.id), host.mover()]);
  checkAgain();
  const files = filesOn(task.state, device.key, copy, mover.hasFolder(task.state));
  const { body, rest } = await settleIn(device, host, task, files, copy);
  await task.replica.write(() => {
    checkAgain();
    const drafts: ChainDraft[] = [{ kind: "seize", ctl: {}, body }, ...rest];
    // A finished task stays finished, unless queued input would set it going on files that nobody has checked.
    const { phase, pending } = task.state;
    if ((phase === "done" || phase === "failed") && [...pending.values()].some(({ kind }) => kind === "input"))
      drafts.push({ kind: "halt", ctl: { as: "paused" }, body: { reason: words.tookOver } });
    return { parent: head, drafts };
  });
}

/** A new task with a frozen one's goal, input, constraints, model and budget. It is told of the old steps. No grant carries over. */
export function successorOf(state: TaskState): Omit<RoutedTask, "folder" | "user"> {
  const { root, trust } = state;
  const words = WORDING[state.language];
  if (!state.frozen) throw new Refusal(words.move.cannot.notFrozen(`baton resume ${shortId(state.id)}`));
  if (!root.body) throw new Refusal(words.refused.erased);
  if (isCommand(state)) throw new Refusal(words.refused.modelless);
  const inputs = [...state.inputs.values()].filter((input) => input.state === "used" || input.state === "received");
  const steps = state.steps.map((step) => `${step.tool} ${titleOf(step)}: ${step.outcome}`);
  const attachments = [root, ...inputs.map(({ source }) => source)].flatMap(attachmentsOf);
  return {
    goal: [root.body.goal, ...inputs.map(textOf)].join("\n\n"),
    expect: root.body.expect,
    safe: trust.safe,
    readOnly: trust.readOnly,
    plan: trust.planning,
    forbid: trust.forbid,
    attachments: attachments.length > 0 ? attachments : undefined,
    budget: usageOf(state).budget,
    model: root.body.agent ? undefined : modelOf(state),
    route: routeOf(state),
    effort: effortOf(state),
    agent: root.body.agent,
    found: root.body.found,
    continues: { task: state.id, steps: steps.slice(-MAX_STEPS_LISTED) },
  };
}
