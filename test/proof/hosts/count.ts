/**
 * A task that counts. Step n adds n to `counter`, which travels, and notes n and the count that it found in `ran.log`,
 * which is ignored and so stays on the device that ran it.
 */
import { deepEqual, equal } from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { watchTask } from "../../../src/client/watch";
import type { Command } from "../../../src/task/commands";
import type { Kind } from "../../../src/task/records";
import { openAsks, runningSteps, type TaskState, unknownSteps } from "../../../src/task/state";
import { call } from "../../support/model";
import { until, type World } from "../../support/world";
import type { Host } from "./lab";

const MAX_STEPS = 5000;
export const FILES = { counter: "", ".gitignore": "ran.log\nhold\n" };

const linesOf = (file: string) => (existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : []);

export class Count {
  private readonly watches = new WeakMap<object, ReturnType<typeof watchTask>>();
  private isOver = false;
  id = "";

  constructor(
    w: World,
    private readonly hosts: Host[],
  ) {
    // While `hold` exists a step stays running, with its work done.
    const command = (n: number) =>
      `echo ${n} $(wc -l < counter) >> ran.log; echo ${n} >> counter; while [ -e hold ]; do sleep 0.05; done`;
    const turn = (n: number) => () => (this.isOver ? "Counted." : call("bash", { command: command(n) }));
    w.model.script(...Array.from({ length: MAX_STEPS }, (_, n) => turn(n)));
  }

  watch({ connection }: Host) {
    const watched = this.watches.get(connection) ?? until(() => watchTask(connection, this.id));
    this.watches.set(connection, watched);
    return watched;
  }

  /** Returns what `check` gave, once it gives anything. */
  async when<T>(host: Host, check: (state: TaskState) => T): Promise<NonNullable<T>> {
    const watched = await this.watch(host);
    const { promise, resolve, reject } = Promise.withResolvers<NonNullable<T>>();
    const look = () => {
      const found = check(watched.state);
      if (found) resolve(found);
    };
    const lastKinds = () => watched.entries.slice(-15).map(({ kind }) => kind);
    const timer = setTimeout(
      () => reject(new Error(`${host.name} never saw ${check} after ${lastKinds()}\n${host.log}`)),
      60_000,
    );
    const stop = watched.changed.on(look);
    look();
    return promise.finally(() => [stop(), clearTimeout(timer)]);
  }

  /** Calls `act` as soon as `host` has stored its next record of this kind. */
  async upon(host: Host, kind: Kind, act: () => unknown): Promise<{ happened: Promise<unknown> }> {
    const { entries } = await this.watch(host);
    const known = entries.length;
    return { happened: this.when(host, () => entries.slice(known).some((entry) => entry.kind === kind)).then(act) };
  }

  async say(host: Host, command: Command): Promise<string> {
    return (await host.connection.call("request", { task: this.id, command })).request;
  }

  async workspace(host: Host): Promise<string> {
    return this.when(host, ({ term }) => term.environment?.body?.workspace);
  }

  /** Approves the next step once, and returns when it has begun, or with `toItsEnd` when the one after it is asked. */
  async step(owner: Host, toItsEnd = true): Promise<void> {
    const ask = await this.when(owner, (state) => openAsks(state)[0]);
    await this.say(owner, { kind: "decide", ask: ask.id, verdict: "once" });
    await this.when(owner, (state) => ask.call.step?.intent && (!toItsEnd || openAsks(state)[0]));
  }

  /** Leaves a step running on the owner, with its work done. Returns the function that lets it end. */
  async holdStep(owner: Host): Promise<() => Promise<void>> {
    const folder = await this.workspace(owner);
    const before = linesOf(join(folder, "counter")).length;
    await Bun.write(join(folder, "hold"), "");
    await this.step(owner, false);
    await until(() => linesOf(join(folder, "counter")).length > before);
    equal(runningSteps((await this.watch(owner)).state).length, 1);
    return () => Bun.file(join(folder, "hold")).delete();
  }

  async confirmStep(owner: Host): Promise<void> {
    const { id } = await this.when(owner, (state) => unknownSteps(state)[0]);
    await this.say(owner, { kind: "resolve", step: id, how: "done" });
  }

  /** Waits for a link between the two, then asks for the handoff. */
  async request(from: Host, to: Host): Promise<string> {
    const watched = await this.watch(from);
    const peer = await until(() => watched.presence.devices.find(({ name, online }) => name === to.name && online));
    return this.say(from, { kind: "handoff", to: peer.key });
  }

  /** Waits until both have seen the end of the latest handoff, and returns whether the task moved. */
  async settled(from: Host, to: Host, request: string): Promise<boolean> {
    const isOver = (state: TaskState) => state.answers.has(request) && !state.handoff && state;
    const [here, there] = [await this.when(from, isOver), await this.when(to, isOver)];
    equal(here.term.owner, there.term.owner);
    return here.handoffs.some((handoff) => handoff.request.hash === request && handoff.phase === "claimed");
  }

  /** Ends the task, and checks that each step ran once, on the files that the step before it left. */
  async finish(owner: Host): Promise<TaskState> {
    await this.when(owner, (state) => openAsks(state)[0]);
    this.isOver = true;
    await this.step(owner, false);
    const state = await this.when(owner, (now) => now.phase === "done" && now);
    const numbers = state.steps.map((_, n) => n);
    const folders = new Set(state.terms.map(({ environment }) => environment?.body?.workspace ?? ""));
    const ran = [...folders].flatMap((folder) => linesOf(join(folder, "ran.log")));
    deepEqual(ran.sort(), numbers.map((n) => `${n} ${n}`).sort());
    deepEqual(linesOf(join(await this.workspace(owner), "counter")), numbers.map(String));
    for (const host of this.hosts) {
      await this.when(host, ({ head, frozen }) => head === state.head && !frozen);
      await until(async () => Bun.deepEquals(await host.json(["verify"]), await owner.json(["verify"])));
    }
    return state;
  }
}
