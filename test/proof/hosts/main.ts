/** Runs one trial on three hosts. test/proof/hosts.test.ts starts it in fresh namespaces. */
import { deepEqual, equal, ok } from "node:assert/strict";
import { openAsks } from "../../../src/task/state";
import { until, world } from "../../support/world";
import { Count, FILES } from "./count";
import { type Host, openLab } from "./lab";

const HANDOFFS = 200;
/** Each record of a handoff, and the side that writes it. */
const PROTOCOL = [
  ["handoff", "from"],
  ["offer", "from"],
  ["accept", "to"],
  ["release", "from"],
  ["claim", "to"],
] as const;

await using w = await world();
const hosts = await openLab(w);
const count = new Count(w, hosts);
const [laptop, desk, server] = hosts;
const after = (host: Host) => hosts[(hosts.indexOf(host) + 1) % hosts.length];

async function seesOffline(host: Host, lost: Host): Promise<void> {
  const watched = await count.watch(host);
  await until(() => watched.presence.devices.some(({ name, online }) => name === lost.name && !online));
}

/** One step and one handoff, in which `strike` hits one side as soon as a record is stored. Returns the owner. */
async function struckHandoff(
  from: Host,
  [kind, writer]: (typeof PROTOCOL)[number],
  strike: (sides: { from: Host; to: Host }) => unknown,
): Promise<Host> {
  const sides = { from, to: after(from) };
  await count.step(from);
  const { happened } = await count.upon(sides[writer], kind, () => strike(sides));
  // A kill can take the answer to the request with it, so the request is read from the history.
  const { entries } = await count.watch(from);
  await Promise.allSettled([count.request(from, sides.to)]);
  await happened;
  const request = entries.findLast((entry) => entry.kind === "handoff")?.hash ?? "";
  const moved = await count.settled(from, sides.to, request);
  // Before the release a handoff may be called off. After it, never.
  ok(moved || (kind !== "release" && kind !== "claim"), `a handoff was undone after its ${kind}`);
  return moved ? sides.to : from;
}

const TRIALS: Record<string, () => Promise<void>> = {
  async kills() {
    count.id = await laptop.start("count", { cwd: w.repo(FILES) });
    let owner = laptop;
    for (const step of PROTOCOL) {
      for (const side of ["from", "to"] as const) {
        owner = await struckHandoff(owner, step, (sides) => {
          sides[side].signal("SIGKILL");
          return sides[side].restart();
        });
      }
    }
    const letGo = await count.holdStep(owner);
    const request = await count.request(owner, after(owner));
    await count.when(owner, ({ handoff }) => handoff);
    owner.signal("SIGKILL");
    await owner.restart();
    equal(await count.settled(owner, after(owner), request), false, "a task moved with a step's outcome unknown");
    await letGo();
    await count.confirmStep(owner);
    deepEqual((await count.finish(owner)).abandoned, []);
  },

  async outages() {
    count.id = await laptop.start("count", { cwd: w.folder(FILES) });
    const [, offer, accept, release] = PROTOCOL;
    let owner = await struckHandoff(laptop, offer, async ({ from, to }) => {
      to.signal("SIGSTOP");
      await seesOffline(from, to);
      to.signal("SIGCONT");
    });
    owner = await struckHandoff(owner, release, async ({ from, to }) => {
      from.signal("SIGSTOP");
      await seesOffline(to, from);
      from.signal("SIGCONT");
    });
    owner = await struckHandoff(owner, accept, async ({ from, to }) => {
      // The owner is held still meanwhile, so that its release does not outrun the cut.
      from.signal("SIGSTOP");
      to.isolate();
      from.signal("SIGCONT");
      await seesOffline(from, to);
      to.rejoin();
    });
    deepEqual((await count.finish(owner)).abandoned, []);
  },

  async takeover() {
    await laptop.ok(["standby", "desk"]);
    count.id = await laptop.start("count", { cwd: w.folder(FILES) });
    await count.step(laptop);
    await count.step(laptop);
    const ask = await count.when(laptop, (state) => openAsks(state)[0]);
    await count.when(server, ({ asks }) => asks.has(ask.id));
    await count.when(desk, ({ asks }) => asks.has(ask.id));
    laptop.isolate();
    // The approval is for the laptop, and reaches it only along with the news of the takeover.
    await count.say(server, { kind: "decide", ask: ask.id, verdict: "once" });
    await seesOffline(desk, laptop);
    await desk.ok(["takeover", count.id, "--yes"]);
    equal((await desk.show(count.id)).status, "paused");
    await desk.ok(["resume", count.id]);
    await count.step(desk);
    await count.when(server, ({ steps }) => steps.length === 3);
    laptop.rejoin();
    await count.when(laptop, ({ terms }) => terms.length === 2);
    equal((await count.finish(desk)).steps.length, 4);
  },

  async handoffs() {
    count.id = await laptop.start("count", { cwd: w.folder(FILES) });
    let [from, to] = [laptop, desk];
    for (let made = 0; made < HANDOFFS; made++) {
      await count.step(from, false);
      ok(await count.settled(from, to, await count.request(from, to)), `handoff ${made + 1} failed`);
      [from, to] = [to, from];
    }
    const { terms, steps, abandoned } = await count.finish(from);
    deepEqual([terms.length, steps.length, abandoned.length], [HANDOFFS + 1, HANDOFFS + 1, 0]);
    ok(steps.every(({ device }, n) => device === terms[n].owner));
  },
};

await TRIALS[process.argv[2]]();
console.log("passed");
