/** Visits every situation of a leased task within the bounds, nearest first. No takeover here is forced. */
import type { Draft, Rec } from "../../../src/task/records";
import { type LeaseBounds, leaseMoves, type Scene } from "./lease-moves";
import { draft } from "./moves";
import type { Rules } from "./rules";
import { DEVICES, Views } from "./views";

export type LeaseFault = "two executors" | "wrong files" | "repeats an effect" | "loses the task";

export interface LeaseFinding {
  states: number;
  /** In how many the standby had taken the task. */
  successions: number;
  fault?: LeaseFault;
  trace?: string[];
}

/** With `wanted`, other faults are passed over. */
export function searchLeases(rules: Rules, bounds: LeaseBounds, wanted?: LeaseFault): LeaseFinding {
  const views = new Views(rules);
  const queue = [{ scene: firstScene(rules, views, bounds), trace: (): string[] => [] }];
  const seen = new Set([keyOf(queue[0].scene)]);
  let successions = 0;
  for (const { scene, trace } of queue) {
    if (scene.views[1].lanes[1].length > 0) successions++;
    const fault = [...dangers(rules, scene)].find((one) => one === (wanted ?? one));
    if (fault) return { states: seen.size, successions, fault, trace: trace() };
    for (const [what, next] of leaseMoves(rules, views, scene))
      if (seen.size < seen.add(keyOf(next)).size) queue.push({ scene: next, trace: () => [...trace(), what] });
  }
  return { states: seen.size, successions };
}

/** A has begun a lease, with a promise that B has just given. B has a copy, but not yet the `lease` record. */
function firstScene(rules: Rules, views: Views, left: LeaseBounds): Scene {
  const records: Rec[] = [];
  const write = (what: Draft) => records.push(views.record(records, 0, records.at(-1)?.hash ?? null, what));
  write(draft("create", { owner: "A", forbid: [], allow: [] }, { goal: "" }));
  write(draft("cite", { request: records[0].hash }));
  write(draft("reply", { calls: (left.steps ?? 0) + (left.online ?? 0) + 1 }));
  write(draft("standby", { device: "B", auto: true }));
  const named = views.of([...records]);
  let scene: Scene = {
    views: [named, named, named],
    left: { renewals: 1 },
    leaseMs: 0,
    promiseMs: 0,
    effects: [],
    copied: 0,
  };
  for (const wanted of ["A asks for a lease", "B promises", "A gets the answer"])
    scene = new Map(leaseMoves(rules, views, scene)).get(wanted) as Scene;
  write(draft("lease", { standby: "B", phase: "begun" }));
  return { ...scene, left, views: [views.of(records), named, named] };
}

function* dangers(
  rules: Rules,
  { views, isAsleep, leaseMs, command, effects, copied, isStale }: Scene,
): Generator<LeaseFault> {
  const [a, b] = views.map(({ state }) => state);
  const may = views.map(({ state }, device) => rules.mayExecute(state, DEVICES[device]));
  // A command that is alive with no lease is killed before any time passes.
  may[0] = !isAsleep && (may[0] || !!command) && (!a.lease || leaseMs > 0);
  if (may.filter(Boolean).length > 1) yield "two executors";
  if (views[1].lanes[1].length === 0) return;
  if (b.term.owner !== "B") return yield "loses the task";
  const isKnown = ({ hash }: Rec) => b.steps.some(({ id, outcome }) => id === hash && outcome !== "cancelled");
  if (!effects.every(isKnown)) yield "repeats an effect";
  if (!isStale && b.steps.slice(copied).some(({ outcome }) => outcome === "ok")) yield "wrong files";
}

const keyOf = ({ views, left, call, confirmed, command, effects, ...rest }: Scene): string =>
  [
    views.map(({ id }) => id),
    Object.values(left),
    [call?.head.seq, call && Math.round(call.leaseMs), call?.isAnswered, confirmed?.seq, command?.seq],
    effects.map(({ seq }) => seq),
    [Math.round(rest.leaseMs), Math.round(rest.promiseMs), !!rest.isAsleep, rest.copied, rest.isStale],
  ].join("|");
