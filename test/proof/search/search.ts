/**
 * Visits every situation within the bounds, nearest first, so that a fault comes with a shortest way to it.
 *
 * A record can reach any device at any time after it is written, or never, and lanes overtake each other. What a device
 * has heard matters only when it moves, so a step here is "hear any amount, then move". Of two steps with the same move,
 * one that heard more is left out: its device can hear the rest later.
 */
import { mayExecute } from "../../../src/task/ownership";
import type { Draft, Rec } from "../../../src/task/records";
import { type Bounds, draft, type Move, memoryOf, type Node, type Revocation, Turn } from "./moves";
import type { Rules } from "./rules";
import { DEVICES, type View, Views } from "./views";

export type Fault =
  "two executors" | "runs on after a takeover" | "wrong files" | "false alarm" | "disagreement" | "stuck";

export interface Finding {
  states: number;
  /** How many had no move due once all was heard, and were checked for agreement and progress. */
  rests: number;
  fault?: Fault;
  trace?: string[];
}

interface Situation {
  nodes: Node[];
  left: Bounds;
  revoked?: Revocation;
  last?: { what: string; before: Situation };
}

/** With `wanted`, other faults are passed over. */
export const search = (rules: Rules, bounds: Bounds, wanted?: Fault): Finding => new Search(rules).run(bounds, wanted);

class Search {
  private readonly views: Views;
  private readonly turns = new Map<string, Map<View, Turn>>();
  private rests = 0;

  constructor(private readonly rules: Rules) {
    this.views = new Views(rules);
  }

  run(bounds: Bounds, wanted?: Fault): Finding {
    const first = this.first(bounds);
    const seen = new Set([keyOf(first)]);
    const queue = [first];
    for (const now of queue) {
      const turns = now.nodes.map((_, device) => this.turnsOf(now, device));
      const fault = [...this.dangers(now, turns), ...this.shortfalls(now, turns)].find(
        (one) => one === (wanted ?? one),
      );
      if (fault) return { states: seen.size, rests: this.rests, fault, trace: traceOf(now) };
      for (const [device, own] of turns.entries()) {
        for (const { what, node, cost, revoked = now.revoked } of leastInformed(own)) {
          const left = cost ? { ...now.left, [cost]: (now.left[cost] ?? 0) - 1 } : now.left;
          const next = { nodes: now.nodes.with(device, node), left, revoked, last: { what, before: now } };
          if (seen.size < seen.add(keyOf(next)).size) queue.push(next);
        }
      }
    }
    return { states: seen.size, rests: this.rests };
  }

  /** A owns an active task, whose model has asked for more calls than the bounds allow. All three know of it. */
  private first(left: Bounds): Situation {
    const records: Rec[] = [];
    const write = (what: Draft) => records.push(this.views.record(records, 0, records.at(-1)?.hash ?? null, what));
    write(draft("create", { owner: "A", forbid: [], allow: [] }, { goal: "" }));
    write(draft("cite", { request: records[0].hash }));
    write(draft("reply", { calls: (left.steps ?? 0) + 1 }));
    const view = this.views.of(records);
    return { nodes: DEVICES.map((_, device) => ({ view, files: device === 0 ? 0 : -1 })), left };
  }

  /** A device's turn for each set of records that it could hold by now, the smaller sets first. */
  private turnsOf({ nodes, left, revoked }: Situation, device: number): Turn[] {
    const node = nodes[device];
    const refuses = this.rules.revokedRecordsAre === "refused" && node.knowsOfRevocation;
    const lanes = nodes.map(({ view, unsaved }, author) => {
      if (author === device || (refuses && author === revoked?.device)) return [];
      return unsaved ? [...view.lanes[author], unsaved] : view.lanes[author];
    });
    const views = new Set([node.view]);
    for (const view of views) {
      for (const [author, lane] of view.lanes.entries()) {
        const record = lanes[author][lane.length];
        if (record && record.prev === lane.at(-1)?.hash) views.add(this.views.add(view, record));
      }
    }
    const key = `${device} ${memoryOf(node)} ${Object.values(left).map(Boolean)} ${revoked?.device} ${revoked?.seen}`;
    const known = this.turns.get(key) ?? new Map<View, Turn>();
    this.turns.set(key, known);
    return [...views].map((view) => {
      const turn = known.get(view) ?? new Turn(this.rules, this.views, device, { ...node, view }, left, revoked);
      known.set(view, turn);
      return turn;
    });
  }

  private dangers({ nodes }: Situation, turns: Turn[][]): Fault[] {
    const faults: Fault[] = [];
    /** A takeover is the user's word that two may run, so only those after the same one are compared. */
    const executors = new Map<Rec | undefined, number>();
    const executes = (device: number, [takeover]: Rec[]) => {
      if ((executors.get(takeover) ?? device) !== device) faults.push("two executors");
      executors.set(takeover, device);
    };
    for (const [device, { command, view, unsaved }] of nodes.entries()) {
      if (command) executes(device, this.views.takeoversBefore(command.hash));
      if (new Set(view.lanes[device].map(({ seq }) => seq)).size < view.lanes[device].length)
        faults.push("false alarm");
      for (const { state, node } of turns[device]) {
        if (unsaved || !mayExecute(state, DEVICES[device])) continue;
        const takeovers = this.views.takeoversBefore(state.head);
        executes(device, takeovers);
        if (takeovers.length < node.view.takeoversKnown) faults.push("runs on after a takeover");
        if (node.files !== state.steps.length) faults.push("wrong files");
      }
    }
    return faults;
  }

  /**
   * Each due move adds to what is stored, so any fair schedule ends with all heard and none due. The devices that are
   * not revoked must then agree, and one go on. They may have heard any amount from the revoked one.
   */
  private *shortfalls({ nodes, revoked }: Situation, turns: Turn[][]): Generator<Fault> {
    const survivors = turns.filter((_, device) => device !== revoked?.device);
    const heard = ({ node }: Turn) => (revoked ? node.view.lanes[revoked.device].length : 0);
    const least = Math.max(...survivors.map(([turn]) => heard(turn)));
    const most = revoked ? nodes[revoked.device].view.lanes[revoked.device].length : 0;
    for (let amount = least; amount <= most; amount++) {
      const ends = survivors.flatMap((own) => own.findLast((turn) => heard(turn) <= amount) ?? []);
      if (ends.some(({ moves }) => moves.some(({ cost }) => !cost))) continue;
      this.rests++;
      const [{ state }] = ends;
      if (ends.some((turn) => turn.state.head !== state.head)) yield "disagreement";
      const holder = state.handoff?.phase === "released" ? state.handoff.request.ctl.to : state.term.owner;
      // A task left with a revoked device waits for a takeover.
      if (DEVICES.indexOf(holder) === revoked?.device) continue;
      if (!mayExecute(state, holder) || state.pending.size > 0) yield "stuck";
    }
  }
}

function leastInformed(turns: Turn[]): Move[] {
  const kept = new Map<string, Move[]>();
  const heardLess = (a: Move, b: Move) =>
    a.node.view.lanes.every((lane, at) => lane.length <= b.node.view.lanes[at].length);
  for (const { moves } of turns) {
    for (const move of moves) {
      const rivals = kept.get(move.id) ?? [];
      if (!rivals.some((rival) => heardLess(rival, move))) kept.set(move.id, [...rivals, move]);
    }
  }
  return [...kept.values()].flat();
}

const keyOf = ({ nodes, left, revoked }: Situation): string =>
  [
    Object.values(left),
    revoked?.device,
    revoked?.seen,
    nodes.map((node) => `${node.view.id} ${memoryOf(node)}`),
  ].join();

const traceOf = ({ last }: Situation): string[] => (last ? [...traceOf(last.before), last.what] : []);
