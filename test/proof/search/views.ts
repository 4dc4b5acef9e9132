/** A set of records that a device can hold, and what the real fold makes of it. Each set is folded once. */
import type { Draft, Rec } from "../../../src/task/records";
import type { TaskState } from "../../../src/task/state";
import type { Entry } from "../../../sync/record";
import type { Rules } from "./rules";

export const DEVICES = ["A", "B", "C"];

export interface View {
  id: number;
  /** One for each device. */
  lanes: Rec[][];
  /** In one order in which they can arrive. */
  records: Rec[];
  state: TaskState;
  /** The most takeovers in the ancestry of any record here whose ancestry is whole. */
  takeoversKnown: number;
  next: Map<Rec, View>;
}

export class Views {
  private readonly records = new Map<string, Rec>();
  private readonly views = new Map<string, View>();

  constructor(private readonly rules: Rules) {}

  /** `lead` is the first digit of its hash. Nothing is signed: the replica checks that before the fold sees it. */
  record(lane: Rec[], device: number, parent: string | null, draft: Draft, lead = "8"): Rec {
    const place = this.rules.numbersByPlace && parent ? -this.chainTo(parent).length : lane.length;
    const fields = {
      task: "task",
      author: DEVICES[device],
      seq: place,
      prev: lane.at(-1)?.hash,
      parent,
      at: 0,
      ...draft,
    };
    const hash = lead + Bun.hash(JSON.stringify(fields)).toString(16).padStart(16, "0");
    const record = this.records.get(hash) ?? ({ ...fields, hash } as unknown as Rec);
    this.records.set(hash, record);
    return record;
  }

  /** Throws if the order in which the records came changes what they mean. */
  of(records: Rec[]): View {
    const lanes = DEVICES.map((name) => records.filter(({ author }) => author === name));
    const key = lanes.map((lane) => lane.at(-1)?.hash).join();
    const fold = new this.rules.Fold();
    for (const record of records) fold.add([record as unknown as Entry]);
    const state = fold.state as TaskState;
    const known = this.views.get(key);
    if (known && gist(known.state) !== gist(state)) throw new Error("the fold depends on the order of arrival");
    if (known) return known;
    const view = { id: this.views.size, lanes, records, state, takeoversKnown: this.known(records), next: new Map() };
    this.views.set(key, view);
    return view;
  }

  add(view: View, record: Rec): View {
    const next = view.next.get(record) ?? this.of([...view.records, record]);
    view.next.set(record, next);
    return next;
  }

  /** A record and its ancestors, the latest first. */
  chainTo(hash: string): Rec[] {
    const chain: Rec[] = [];
    for (let record = this.records.get(hash); record; record = this.records.get(record.parent ?? ""))
      chain.push(record);
    return chain;
  }

  takeoversBefore(hash: string): Rec[] {
    return this.chainTo(hash).filter(({ kind }) => kind === "seize");
  }

  private known(records: Rec[]): number {
    const held = new Set(records.map(({ hash }) => hash));
    const isHeld = (record: Rec) => held.has(record.hash) && (record.kind !== "cite" || held.has(record.ctl.request));
    const whole = records.filter(({ kind, hash }) => kind === "seize" && this.chainTo(hash).every(isHeld));
    return Math.max(0, ...whole.map(({ hash }) => this.takeoversBefore(hash).length));
  }
}

const gist = ({ head, phase, term, handoff, steps, pending, abandoned }: TaskState): string =>
  JSON.stringify([
    [head, phase, term.opened.hash, handoff?.phase, [...pending.keys()].sort()],
    [steps.map(({ outcome }) => outcome), abandoned.map(({ hash }) => hash)],
  ]);
