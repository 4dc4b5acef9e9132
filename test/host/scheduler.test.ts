/** The scheduler on a simulated clock, with crashes at every write, sleeps, and a clock that is set back. */
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { POLL_MS, type Runs, Scheduler } from "../../src/host/schedules/scheduler";
import { dueAfter, type When } from "../../src/task/schedule/calendar";
import { GRACE_MS, MAX_COUNTED, type Schedule, turnedOn } from "../../src/task/schedule/schedule";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
/** Two hours before New York's clocks go back. */
const START = Date.parse("2027-11-07T04:00:00Z");
const HOURLY: When = { is: "interval", from: START, ms: HOUR };

async function simulation(when: When, catchUp = true) {
  const sim = {
    now: START,
    saved: "",
    /** The process dies just before or just after a write, when this has counted down to 0. */
    crashIn: Infinity,
    isFolderGone: false,
    maySteer: true,
    tasks: new Map<string, { due: number; at: number; isOver: boolean }>(),
    notices: new Set<string>(),
    wrongs: [] as string[],
    timerMs: 0,
    scheduler: undefined as unknown as Scheduler,
    /** Runs one check, and starts a new process if this one died in it. */
    async check() {
      await sim.scheduler.check();
      while (sim.crashIn <= 0) await restart();
    },
    async pass(ms: number) {
      sim.now += ms;
      await sim.check();
    },
    endRuns() {
      for (const task of sim.tasks.values()) task.isOver = true;
    },
    dues: () => [...sim.tasks.values()].map(({ due }) => due),
  };
  function write(effect: () => unknown) {
    if (--sim.crashIn <= 0) throw new Error("killed");
    effect();
    if (--sim.crashIn <= 0) throw new Error("killed");
  }
  const runs: Runs = {
    copiedAt: undefined,
    maySteer: () => sim.maySteer,
    idOf: (_, due) => String(due),
    look: async (id) => sim.tasks.get(id) && { ...sim.tasks.get(id), needsUser: true },
    async start(_, due) {
      if (sim.isFolderGone) throw new Error("no folder");
      write(() => {
        if (sim.tasks.has(String(due))) sim.wrongs.push("twice");
        if ([...sim.tasks.values()].some(({ isOver }) => !isOver)) sim.wrongs.push("overlap");
        if (sim.now < due) sim.wrongs.push("early");
        if (!catchUp && sim.now - due > GRACE_MS) sim.wrongs.push("late");
        sim.tasks.set(String(due), { due, at: sim.now, isOver: false });
      });
    },
    notify: async (_, outcome) => write(() => sim.notices.add(outcome ? `${outcome.is} ${outcome.due}` : "void")),
  };
  const store = {
    get: async () => sim.saved,
    set: async (_: string, json: string) =>
      write(() => {
        sim.saved = json;
      }),
  };
  const after = (ms: number) => {
    sim.timerMs = ms;
    return () => {};
  };
  async function restart() {
    sim.crashIn = Infinity;
    sim.scheduler = await Scheduler.open({ clock: { now: () => sim.now, after }, store, report() {} }, runs);
    await sim.scheduler.check();
  }
  await restart();
  const terms = { when, zone: "UTC", goal: "g", folder: "/", standing: [], catchUp };
  const proposal = { by: "me", at: START, isRelayed: false };
  const proposed: Schedule = { id: "s", terms, state: "proposed", proposal, through: START, history: [] };
  await sim.scheduler.change("s", () => turnedOn(proposed, "me", START));
  return sim;
}

const whens = fc.constantFrom<When>(
  HOURLY,
  { is: "interval", from: START, ms: 7 * MINUTE },
  { is: "cron", pattern: "30 1 * * *", zone: "America/New_York" },
  { is: "cron", pattern: "*/30 * * * *", zone: "America/New_York" },
  { is: "once", at: START + 90 * MINUTE },
);
const calendars = new Map<When, number[]>();
const duesOf = (when: When) => calendars.getOrInsertComputed(when, () => [...dueAfter(when, START, 700)]);
const events = (setBacks: number[]) =>
  fc.array(
    fc.record({
      ms: fc.constantFrom(1, MINUTE, 7 * MINUTE, 30 * MINUTE, HOUR, 90 * MINUTE, 3 * HOUR, ...setBacks),
      crashIn: fc.oneof(fc.constant(Infinity), fc.integer({ min: 1, max: 8 })),
      ends: fc.boolean(),
      isFolderGone: fc.constantFrom(false, false, false, true),
    }),
    { minLength: 4, maxLength: 9 },
  );

test("each due time is run, missed, skipped or failed, and only one of those, whatever crashes", async () => {
  const holds = fc.asyncProperty(whens, fc.boolean(), events([-MINUTE, -10 * MINUTE]), async (when, catchUp, all) => {
    const sim = await simulation(when, catchUp);
    let latest = START;
    for (const { ms, crashIn, ends, isFolderGone } of all) {
      if (ends) sim.endRuns();
      const isFree = [...sim.tasks.values()].every(({ isOver }) => isOver) && !isFolderGone;
      const fresh = duesOf(when).findLast((due) => due > latest && due <= sim.now + ms);
      const before = sim.dues();
      Object.assign(sim, { crashIn, isFolderGone });
      await sim.pass(ms);
      latest = Math.max(latest, sim.now);
      const runs = fresh !== undefined && isFree && (catchUp || sim.now - fresh <= GRACE_MS);
      expect(sim.dues()).toEqual(runs ? [...before, fresh] : before);
    }
    expect(sim.wrongs).toEqual([]);
    const history = sim.scheduler.all[0]?.history ?? sim.dues().map((due) => ({ is: "started", due, count: 1 }));
    const dues = duesOf(when).filter((due) => due <= latest);
    if (history.every(({ count }) => count < MAX_COUNTED))
      expect(history.reduce((sum, { count }) => sum + count, 0)).toBe(dues.length);
    expect(history.flatMap(({ is, due }) => (is === "started" ? due : []))).toEqual(sim.dues());
  });
  await fc.assert(holds, { seed: 22, numRuns: 400 });
});

test("however far the clock is set back, no due time runs twice, early or beside another", async () => {
  const holds = fc.asyncProperty(whens, events([4 * HOUR, -4 * HOUR, -7 * HOUR]), async (when, all) => {
    const sim = await simulation(when);
    for (const { ms, crashIn, ends } of all) {
      if (ends) sim.endRuns();
      sim.crashIn = crashIn;
      await sim.pass(ms);
    }
    expect(sim.wrongs).toEqual([]);
  });
  await fc.assert(holds, { seed: 22, numRuns: 400 });
});

test("a clock that ran a year ahead costs one early run, and the schedule goes on once it is put right", async () => {
  const sim = await simulation(HOURLY);
  await sim.pass(365 * DAY);
  expect(sim.scheduler.all[0].history).toMatchObject([
    { is: "missed", count: MAX_COUNTED, due: START + 365 * DAY - HOUR },
    { is: "started" },
  ]);
  sim.endRuns();
  await sim.pass(-365 * DAY);
  await sim.pass(HOUR);
  expect(sim.dues()).toEqual([START + 365 * DAY, START + HOUR]);
});

test("the timer is set for the due time, and never for longer than a sleep may go unnoticed", async () => {
  const sim = await simulation(HOURLY);
  expect(sim.timerMs).toBe(POLL_MS);
  await sim.pass(HOUR - 1200);
  expect(sim.timerMs).toBe(1200);
});

test("times that pass during a pause are neither run nor missed", async () => {
  const sim = await simulation(HOURLY);
  await sim.scheduler.change("s", (schedule) => ({ ...schedule, state: "paused" }));
  await sim.pass(5.5 * HOUR);
  await sim.scheduler.change("s", (schedule) => turnedOn(schedule, "me", sim.now));
  await sim.pass(HOUR / 2);
  expect(sim.scheduler.all[0].history).toMatchObject([{ is: "started", due: START + 6 * HOUR }]);
});

test("the user is told once of each trouble, and a void approval starts nothing", async () => {
  const sim = await simulation(HOURLY);
  sim.isFolderGone = true;
  for (const ms of [HOUR, HOUR, 3 * HOUR]) await sim.pass(ms);
  sim.isFolderGone = false;
  for (const ms of [HOUR, HOUR, HOUR]) await sim.pass(ms);
  sim.endRuns();
  sim.maySteer = false;
  await sim.pass(HOUR);
  expect([...sim.notices]).toEqual([`failed ${START + HOUR}`, `skipped ${START + 7 * HOUR}`, "void"]);
  expect(sim.dues()).toEqual([START + 6 * HOUR]);
  expect(sim.scheduler.all).toMatchObject([{ state: "proposed", voided: "device" }]);
});
