/** The user, who acts on what one device shows, however old that is. */
import type { Device } from "../../../src/agent/device/device";
import * as takeover from "../../../src/agent/handoff/takeover";
import type { Command } from "../../../src/task/commands";
import { hasExpired } from "../../../src/task/fold/apply-request";
import { needsComputer, openAsks, unknownSteps } from "../../../src/task/state";
import { Refusal } from "../../../sync/refusal";
import type { Machine } from "./machine";

/** A refusal is an answer. Any other error is a fault. */
export function at(machine: Machine, what: string, act: (device: Device) => Promise<unknown>): void {
  const { device, process, world, name } = machine;
  if (!device || !process.isAwake || !machine.state) return;
  act(device).catch((error) => {
    world.timeline.tell(`${name} refuses ${what}: ${error.message}`);
    world.timeline.require(error instanceof Refusal, `${what} on ${name} threw ${error.stack}`);
  });
}

export function say(machine: Machine, command: Command): void {
  const { task, timeline } = machine.world;
  at(machine, command.kind, async (device) => {
    const hash = await device.request(task, command);
    timeline.require(machine.disk.records.has(hash), "stored first: a request was confirmed before it was stored");
  });
}

/** Reads the warning, and confirms a little later. */
export function takeOver(machine: Machine): void {
  at(machine, "takeover", (device) =>
    device.taskCache.with(machine.world.task, async (task) => {
      if (!device.host || machine.isPhone) return;
      const { head } = await takeover.planTakeover(device, device.host, task);
      await machine.process.work(2000);
      await takeover.takeOver(device, device.host, task, head);
    }),
  );
}

export function chooseStandby(machine: Machine, standby: Machine): void {
  const { world } = machine;
  const terms = world.standbyTerms(world.follows && !world.chance.oneIn(3));
  const key = standby === machine ? null : standby.key;
  if (!machine.isPhone) at(machine, "standby", async () => machine.supervisor?.chooseStandby(key, terms));
}

export function handBack(machine: Machine): void {
  const { state, world } = machine;
  if (state?.term.owner !== machine.key) return;
  at(machine, "hand back", async () => machine.handBack?.request(state, world.chance.pick(world.computers).key));
}

/** Gives the task whatever it is waiting for. */
export function attend(machine: Machine): void {
  const { state, world, process } = machine;
  if (!state) return;
  const { chance } = world;
  const [[ask], [unknown]] = [openAsks(state), unknownSteps(state)];
  if (unknown) say(machine, { kind: "resolve", step: unknown.id, how: chance.pick(["done", "retry", "skip"]) });
  else if (ask && needsComputer(ask) && machine.isPhone && chance.oneIn(2)) handBack(machine);
  else if (ask?.record.ctl.boundary === null) say(machine, { kind: "send", text: "yes" });
  else if (ask && hasExpired(ask, process.now()) && chance.oneIn(2)) say(machine, { kind: "renew", ask: ask.id });
  else if (ask)
    say(machine, {
      kind: "decide",
      ask: ask.id,
      verdict: chance.pick(["once", world.follows ? "task" : "once", "task", "deny"]),
    });
  else if (["paused", "stopped", "failed"].includes(state.phase)) say(machine, { kind: "resume" });
}
