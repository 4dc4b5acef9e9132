/** Taking a task by force from a device that cannot be reached, and continuing one that is frozen. */

import { Refusal, type RefusalCode } from "../../../sync/refusal";
import { shortId } from "../../task/commands";
import { effortOf, modelOf, routeOf } from "../../task/route";
import { attachmentsOf, isCommand, isForgotten, type TaskState, textOf, titleOf } from "../../task/state";
import { usageOf } from "../../task/usage";
import { isReachable } from "../../task/view/status-lines";
import { filesOn, holderOf, takeoverLines } from "../../task/view/takeover";
import { WORDING } from "../../task/wording";
import { type Observer, waitFor } from "../device/await-owner";
import type { Device, RoutedTask } from "../device/device";
import type { Task } from "../device/loaded-task";
import type { Host } from "../ports";
import { type ChainDraft, routeDrafts, routeOn } from "../term";
import { copyOf } from "./standby-receive";

/** A daemon that has just started needs this long to find its peers, and a live target to claim. */
const LAST_CHANCE_MS = 2000;
const URGENT_MS = 30 * 86_400_000;
const MAX_STEPS_LISTED = 200;
const REJECTIONS: RefusalCode[] = ["revoked", "expired", "unpaired", "version"];

type Taker = Observer & Pick<Device, "roster" | "network">;

/** Throws if this device may not take the task over now. */
function check(device: Taker, state: TaskState): void {
  const { roster } = device;
  const words = WORDING[state.language];
  const { cannot } = words.move;
  const holder = holderOf(state);
  const name = roster.name(holder);
  const isReleased = state.handoff?.phase === "released";
  if (state.frozen) throw new Refusal(words.frozen(shortId(state.id)));
  if (isForgotten(state)) throw new Refusal(words.refused.erased);
  if (isCommand(state)) throw new Refusal(words.refused.unmovable);
  if (holder === device.key && !isReleased) throw new Refusal(words.refused.here);

  const isPaired = roster.allowed[holder] !== undefined;
  const judges = isPaired ? [holder] : state.terms.map(({ owner }) => owner);
  if (judges.some((key) => !roster.mayThere(key, "steer"))) throw new Refusal(words.refused.role);
  if (roster.standing(holder) === "unpaired") throw new Refusal(cannot.unpaired(name));
  // A device that is turned away, as when revoked, has reached its peer.
  const trouble = device.network?.mesh.troubles.get(holder);
  if (isPaired && trouble && REJECTIONS.includes(trouble.code)) throw new Refusal(trouble.message);
  if (!isReleased && isReachable(device.presence(), holder))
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
  await device.network?.mesh.reach([holderOf(task.state)]);
  await ping(device, holderOf(task.state));
  check(device, task.state);
  const { head } = task.state;
  const isReleased = task.state.handoff?.phase === "released";
  const hasNews = () =>
    task.state.head !== head || (!isReleased && isReachable(device.presence(), holderOf(task.state)));
  await waitFor(device, task, () => hasNews() || undefined, LAST_CHANCE_MS);
  const [copy, mover] = await Promise.all([copyOf(device, task.id), host.mover()]);
  const { state } = task;
  check(device, state);
  const files = filesOn(state, device.key, copy, mover.hasFolder(state));
  const lines = takeoverLines(state, device.roster.name(holderOf(state)), files, device.platform.clock.now());
  return { task: task.id, head: state.head, language: state.language, files, lines };
}

/** Puts the files in place, and only then seizes the task, provided that `head` is still its head. */
export async function takeOver(
  device: Taker,
  host: Pick<Host, "mover" | "route" | "preview" | "toolbox">,
  task: Task,
  head: string,
): Promise<void> {
  const words = WORDING[task.state.language];
  const checkAgain = () => {
    check(device, task.state);
    if (task.state.head !== head) throw new Refusal(words.refused.outdated);
  };
  const [copy, mover] = await Promise.all([copyOf(device, task.id), host.mover()]);
  checkAgain();
  const files = filesOn(task.state, device.key, copy, mover.hasFolder(task.state));
  const { workspace, isPartial } = await mover.restore(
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
  await device.roster.amend(holderOf(task.state), { urgentUntil: device.platform.clock.now() + URGENT_MS });
  device.network?.mesh.connect();
  await task.replica.write(() => {
    checkAgain();
    const drafts: ChainDraft[] = [
      {
        kind: "seize",
        ctl: {},
        body: {
          filesAt: files.at,
          lacking: files.lacking.slice(-MAX_STEPS_LISTED),
          // With no origin, no later handoff takes what the folder lacks for a deletion.
          ...(isPartial ? { partial: true } : { origin: files.origin }),
        },
      },
      ...routeDrafts(task.state, route),
      { kind: "environment", ctl: {}, body: environment },
    ];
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
