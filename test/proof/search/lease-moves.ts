/**
 * What can happen next to a leased task. A owns it, B is its standby, and C is a third device.
 *
 * Times are true milliseconds that are left, for the worst pair of clocks: A's runs slow and B's fast. Time passes from
 * one deadline to the next, so a call, a record or a sleep can take no time, or outlast either deadline or both.
 */
import type { Draft, Rec } from "../../../src/task/records";
import { runningSteps, unknownSteps } from "../../../src/task/state";
import { draft } from "./moves";
import type { Rules } from "./rules";
import type { View, Views } from "./views";

const DRIFT = 0.05;
/** The system's uptime moves in whole seconds. */
const TICK_MS = 1000;
const KILL_MS = 1000;

/** How often each thing may still happen. `online` steps have an effect beyond the workspace. */
export type LeaseBounds = Partial<
  Record<"renewals" | "steps" | "online" | "sleeps" | "releases" | "endings" | "handoffs" | "restarts", number>
>;

export interface Scene {
  views: [View, View, View];
  left: LeaseBounds;
  /** Until A has stopped executing, and until B may take the task. */
  leaseMs: number;
  promiseMs: number;
  /** A's call, with the lease that its answer would leave. */
  call?: { head: Rec; leaseMs: number; isAnswered?: boolean };
  /** The latest of A's records that B has confirmed. */
  confirmed?: Rec;
  isAsleep?: boolean;
  /** The intent of A's command that is alive, and those of its online commands that have started. */
  command?: Rec;
  effects: Rec[];
  /** B's copy is from after this many steps. */
  copied: number;
  /** Whether B paused the task when it took it. */
  isStale?: boolean;
}

export function* leaseMoves(rules: Rules, views: Views, now: Scene): Generator<[what: string, next: Scene]> {
  const { left, call, command, confirmed } = now;
  const [a, b, c] = now.views;
  const wholeLease = (rules.lease.leaseEnd(0) + TICK_MS) / (1 - DRIFT) + KILL_MS;
  const wholePromise = (rules.lease.promiseEnd(0) - TICK_MS) / (1 + DRIFT);
  const at = (device: number, view: View) => ({ ...now, views: now.views.with(device, view) as Scene["views"] });
  const pay = (cost: keyof LeaseBounds, scene = now): Scene => ({
    ...scene,
    left: { ...left, [cost]: (left[cost] ?? 0) - 1 },
  });
  const add = (view: View, device: number, what: Draft, parent: string | null = view.state.head) =>
    views.add(view, views.record(view.lanes[device], device, parent, what));
  const own = (what: Draft) => at(0, add(a, 0, what));
  const phase = (phase: string) => own(draft("lease", { standby: "B", phase }));
  const hearing = (view: View, author: number, count = Infinity) =>
    now.views[author].lanes[author]
      .slice(view.lanes[author].length, view.lanes[author].length + count)
      .reduce((heard, record) => views.add(heard, record), view);

  const stands = now.isAsleep && rules.leaseStandsInSleep;
  const ms = Math.min(...[stands ? 0 : now.leaseMs, now.promiseMs, stands ? 0 : (call?.leaseMs ?? 0)].filter(Boolean));
  const isKillDue = !now.isAsleep && command && a.state.lease && now.leaseMs === 0;
  if (ms < Infinity && !isKillDue) {
    const less = (of: number) => (stands ? of : Math.max(0, of - ms));
    const times = { leaseMs: less(now.leaseMs), promiseMs: Math.max(0, now.promiseMs - ms) };
    yield [`${Math.round(ms)} ms pass`, { ...now, ...times, call: call && { ...call, leaseMs: less(call.leaseMs) } }];
  }
  if (call) yield ["the call or its answer is lost", { ...now, call: undefined }];

  // B
  const heard = hearing(hearing(b, 2), 0, 1);
  if (heard !== b) yield ["B hears a record", at(1, heard)];
  if (call && !call.isAnswered && b.state.term.owner === "A" && views.chainTo(b.state.head).includes(call.head))
    yield ["B promises", { ...now, promiseMs: wholePromise, call: { ...call, isAnswered: true } }];
  if (left.restarts)
    yield ["B restarts", pay("restarts", { ...now, promiseMs: rules.forgetsPromises ? 0 : wholePromise })];
  const step = a.state.steps[now.copied - 1]?.id ?? null;
  const copy = { manifest: { name: "", hash: "", size: 0 }, term: a.state.root.hash, step, at: 0 };
  const plan = rules.lease.successionOf(b.state, "B", copy);
  if (plan && b.state.term.owner === "A" && (now.promiseMs === 0 || b.state.lease?.phase === "released")) {
    const seize = draft("seize", { lease: "lapsed", again: plan.again });
    yield ["B takes the task", { ...at(1, add(b, 1, seize, plan.parent)), isStale: plan.isStale }];
  }

  // C
  const informed = hearing(c, 0);
  const move = rules.nextMove(informed.state, "C");
  const offer = informed.state.handoff?.offer?.hash;
  if (move === "answer") yield ["C accepts", at(2, add(informed, 2, draft("accept", { offer }), null))];
  if (move === "claim") yield ["C claims", at(2, add(informed, 2, draft("claim")))];

  // A
  if (now.isAsleep) return yield ["A wakes", { ...now, isAsleep: false }];
  if (left.sleeps) yield ["A sleeps", pay("sleeps", { ...now, isAsleep: true })];
  const { state } = a;
  const [running] = runningSteps(state);
  const [head] = views.chainTo(state.head);
  if (!rules.holds(state, "A")) return;
  if (left.renewals && !call)
    yield ["A asks for a lease", pay("renewals", { ...now, call: { head, leaseMs: wholeLease } })];
  if (call?.isAnswered) {
    const leaseMs = Math.max(now.leaseMs, rules.countsFromAnswer ? wholeLease : call.leaseMs);
    yield ["A gets the answer", { ...now, leaseMs, confirmed: call.head, call: undefined }];
  }
  const hasLease = !state.lease || now.leaseMs > 0;
  const isConfirmed = (hash: string | undefined) =>
    views.chainTo(confirmed?.hash ?? "").some((one) => one.hash === hash);

  if (running) {
    const {
      intent,
      call: { id },
    } = running;
    const receipt = (outcome: string) => ({ ...own(draft("receipt", { call: id, outcome })), command: undefined });
    const isConfined = !!intent?.ctl.confined;
    if (command && hasLease) yield ["A's step ends", receipt("ok")];
    else if (command && isConfined) yield ["A kills its step", receipt("cancelled")];
    else if (!hasLease)
      yield [
        "A gives its step up",
        { ...own(draft("interrupted", { call: id, again: !command })), command: undefined },
      ];
    else if (intent && (!state.lease || isConfirmed(intent.hash) || rules.startsUnconfirmed))
      yield ["A starts its online step", { ...now, command: intent, effects: [...now.effects, intent] }];
    return;
  }
  if (now.copied < state.steps.length && b.state.head === state.head)
    yield ["B copies the files", { ...now, copied: state.steps.length }];
  if (state.lease?.ending && isConfirmed(state.lease.ending)) yield ["A ends the lease", phase("ended")];
  if (state.handoff) {
    const answered = hearing(a, 2);
    const [answer] = answered.state.pending.keys();
    if (answer) yield ["A cites the answer", at(0, add(answered, 0, draft("cite", { request: answer })))];
    const { hash } = state.handoff.offer ?? {};
    if (rules.nextMove(state, "A") === "release" && (!rules.needsStandbysWord(state) || isConfirmed(hash)))
      yield ["A releases to C", own(draft("release", { offer: hash }))];
    return yield ["A withdraws", own(draft("withdraw"))];
  }
  if (state.lease?.phase === "begun" && left.releases)
    yield ["A releases the lease", pay("releases", phase("released"))];
  if (state.lease?.phase === "begun" && left.endings)
    yield ["A asks to end the lease", pay("endings", phase("ending"))];
  if (unknownSteps(state).length > 0) return;
  if (left.handoffs) {
    const asked = add(a, 0, draft("handoff", { to: "C", term: state.root.hash }), null);
    const cited = add(asked, 0, draft("cite", { request: asked.lanes[0].at(-1)?.hash }));
    yield ["A offers the task to C", pay("handoffs", at(0, add(cited, 0, draft("offer", { to: "C" }))))];
  }
  for (const cost of hasLease ? (["steps", "online"] as const) : []) {
    if (!left[cost]) continue;
    const confined = cost === "steps";
    const next = own(draft("intent", { call: state.main.calls[0].id, boundaries: ["run"], confined }));
    const intent = next.views[0].lanes[0].at(-1);
    yield [
      confined ? "A starts a step" : "A writes an online intent",
      pay(cost, { ...next, command: confined ? intent : undefined }),
    ];
  }
}
