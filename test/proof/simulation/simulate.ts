/** One seed: start a task, break things, heal them, then demand that every device agrees and the task ends. */
// What the product imports lazily is loaded first, since a load takes real time, and a seed would then not replay.
import "diff";
import "../../../src/agent/device/network";
import "../../../src/agent/device/shared-texts";
import "../../../src/agent/history/edits";
import "../../../src/agent/loop/compaction";
import { statusOf } from "../../../src/task/state";
import { holderOf } from "../../../src/task/view/takeover";
import { WORKSPACE } from "./host";
import type { Machine } from "./machine";
import { storm } from "./storm";
import { attend, takeOver } from "./user";
import { World } from "./world";

/** How long the healed devices get, with a user who answers whatever is asked. */
const PATIENCE_MS = 300_000;
const GLANCE_MS = 700;

export interface Outcome {
  failure: string | undefined;
  story(): string[];
  tally: Record<string, number>;
}

export async function simulate(seed: number): Promise<Outcome> {
  const world = new World(seed);
  const { timeline, machines, tally } = world;
  try {
    await begin(world);
    await storm(world);
    await finish(world, await heal(world));
  } catch (error) {
    timeline.require(false, `a timer threw ${error instanceof Error ? error.stack : error}`);
  }
  for (const machine of machines) machine.halt();
  return { failure: timeline.failure, story: () => timeline.story(), tally };
}

async function begin(world: World): Promise<void> {
  const { chance, timeline, machines, isPrivate } = world;
  const [laptop] = machines;
  for (const machine of machines) void machine.start();
  await timeline.pass(100);
  laptop.disk.files.script = "first";
  const author = isPrivate ? laptop : chance.pick(machines.filter(({ role }) => role === "admin" || role === "steer"));
  const spec = { goal: "do the job", folder: WORKSPACE, user: "ann", owner: laptop.key, private: isPrivate };
  void author.device?.start({ ...spec, allow: chance.oneIn(2) || world.follows ? world.grants() : [] }, (id) => {
    world.task = id;
  });
  await timeline.pass(20 + chance.span(3000));
}

/** Returns the devices that must now agree. */
async function heal(world: World): Promise<Machine[]> {
  const { timeline, machines, wires, revoked, computers } = world;
  timeline.tell("* all is healed");
  world.isStormy = false;
  wires.mend();
  for (const machine of machines) {
    machine.process.fuse = Infinity;
    machine.disk.isFull = false;
    machine.wake();
    void machine.start();
  }
  await timeline.pass(100);
  // The revocation may have died with a crash or a full disk, so the user makes sure of it: in a group, on one admin.
  for (const machine of computers)
    if (revoked && (world.isGroup ? machine === world.revoker : machine !== revoked))
      void machine.device?.roster.revoke([revoked.key]);
  await timeline.pass(100);
  revoked?.halt();
  return machines.filter(
    (machine) => machine !== revoked && ((!world.isPrivate && machine.role !== "worker") || machine.state),
  );
}

async function finish(world: World, survivors: Machine[]): Promise<void> {
  const { timeline, witness, revoked } = world;
  const deadline = timeline.now + PATIENCE_MS;
  const desk = () => survivors.find(({ role, state }) => role === "admin" && state);
  let unmet = unmetBy(world, survivors);
  while (unmet && timeline.now < deadline && !timeline.failure) {
    const machine = desk();
    const state = machine?.state;
    const isOrphaned = !state || holderOf(state) === revoked?.key;
    // The revoked device took with it the only copy, or a task that had not begun.
    if (revoked && isOrphaned && (!state || state.phase === "new")) return;
    if (machine && isOrphaned) takeOver(machine);
    else if (revoked && state?.lease?.standby === revoked.key && statusOf(state) !== "done")
      takeOver(world.machineOf(state.term.owner));
    else if (machine && state?.pending.size === 0) attend(machine);
    await timeline.pass(GLANCE_MS);
    witness.inspect();
    unmet = unmetBy(world, survivors);
  }
  timeline.require(!unmet, unmet ?? "");
  const state = desk()?.state;
  witness.checkCloseOuts(state?.head);
  const shown = new Set([
    ...(state?.steps.map(({ id }) => id) ?? []),
    ...(state?.abandoned.map(({ hash }) => hash) ?? []),
  ]);
  for (const intent of witness.runs.keys()) {
    timeline.require(shown.has(intent) || revoked, "honest screens: a step that ran is shown nowhere");
  }
}

function unmetBy(world: World, survivors: Machine[]): string | undefined {
  const [first] = survivors;
  for (const { name, state, disk, device } of survivors) {
    if (!state || disk.records.size !== first.disk.records.size) return `agreement: ${name} holds other records`;
    if (world.isGroup && world.revoked && !device?.roster.revoked.includes(world.revoked.key))
      return `membership: ${name} has not heard of the revocation`;
    if (state.head !== first.state?.head) return `agreement: ${name} has another head`;
    if (statusOf(state) !== "done") return `progress: the task is ${statusOf(state)} on ${name}`;
    if (state.pending.size > 0) return "progress: a request was never answered";
    if (device?.taskCache.summaries.get(world.task)?.status !== "done")
      return `agreement: the list on ${name} is stale`;
  }
  return undefined;
}
