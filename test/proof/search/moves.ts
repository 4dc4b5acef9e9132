/** What one device can do next, given what it holds. Each move is one write, and the product's own rules allow it. */
import { type Command, draftOf } from "../../../src/task/commands";
import { objection, tightens } from "../../../src/task/fold/apply-request";
import { holds, mayExecute } from "../../../src/task/ownership";
import type { Draft, Rec } from "../../../src/task/records";
import { runningSteps, unknownSteps } from "../../../src/task/state";
import type { Rules } from "./rules";
import { DEVICES, type View, type Views } from "./views";

/** How often each thing may still happen. A setback is a decline, a `stay`, a stop or an offer that times out. */
export type Bounds = Partial<
  Record<"steps" | "handoffs" | "setbacks" | "crashes" | "takeovers" | "revocations", number>
>;

export interface Node {
  view: View;
  /** How many steps its files reflect. */
  files: number;
  /** The intent whose command is alive. */
  command?: Rec;
  /** The command's daemon is dead. */
  isOrphan?: boolean;
  /** The head at which it was allowed to execute, before it began to wait. */
  cleared?: string;
  /** A record that peers can get, though it is not stored. */
  unsaved?: Rec;
  /** The files of a claim that it has yet to apply. */
  owed?: number;
  knowsOfRevocation?: boolean;
}

/** `seen` is how much of the device's lane its revoker held. */
export interface Revocation {
  device: number;
  seen: number;
}

export interface Move {
  what: string;
  /** The same for moves that differ only in what else their device had heard. */
  id: string;
  node: Node;
  /** A move with no cost is due: healthy devices and a helpful user make it sooner or later. */
  cost?: keyof Bounds;
  revoked?: Revocation;
}

export const draft = (kind: string, ctl = {}, body = {}) => ({ kind, ctl, body }) as Draft;

export class Turn {
  readonly moves: Move[] = [];
  /** What the device acts on. The product's fold never reads revocations. */
  readonly state: View["state"];
  private readonly name: string;

  constructor(
    private readonly rules: Rules,
    private readonly views: Views,
    private readonly device: number,
    readonly node: Node,
    private readonly left: Bounds,
    private readonly revoked: Revocation | undefined,
  ) {
    const { view, knowsOfRevocation } = node;
    const how = rules.revokedRecordsAre;
    this.name = DEVICES[device];
    this.state = view.state;
    if (revoked && knowsOfRevocation && (how === "void" || how === "cut off")) {
      const dropped = view.lanes[revoked.device].slice(how === "void" ? 0 : revoked.seen);
      this.state = views.of(view.records.filter((record, index) => index < 3 || !dropped.includes(record))).state;
    }
    this.fail();
    if (node.unsaved) return;
    this.steer();
    this.cite();
    this.execute();
    this.handOver();
  }

  /** A crash loses only what is not stored, so where nothing is held in memory it is the same as a delay. */
  private fail(): void {
    const { node, revoked } = this;
    if (node.unsaved) this.move("stores it", { unsaved: undefined }, undefined, node.unsaved);
    if (node.isOrphan) this.move("sees its orphan end", { command: undefined, isOrphan: undefined });
    const lost = { unsaved: undefined, cleared: undefined, owed: undefined };
    const ending = node.command && this.rules.commandsOutliveCrashes ? { isOrphan: true } : { command: undefined };
    if (node.command || node.unsaved || node.owed !== undefined)
      this.move("crashes", { ...lost, ...ending }, "crashes");
    if (revoked && revoked.device !== this.device && !node.knowsOfRevocation)
      this.move("hears of the revocation", { knowsOfRevocation: true });
    for (const [device, name] of DEVICES.entries()) {
      if (device === this.device || !this.left.revocations || revoked) continue;
      const what = `${this.name} revokes ${name}`;
      const revocation = { device, seen: node.view.lanes[device].length };
      this.moves.push({
        what,
        id: what,
        node: { ...node, knowsOfRevocation: true },
        cost: "revocations",
        revoked: revocation,
      });
    }
  }

  /** The user, at this device. They resume and resolve only at the owner, which keeps the search small. */
  private steer(): void {
    const { state, name, node } = this;
    const say = (command: Command, cost?: keyof Bounds) => this.write(draftOf(state, name, command), {}, cost, null);
    for (const to of DEVICES) if (to !== state.term.owner) say({ kind: "handoff", to }, "handoffs");
    if (state.handoff) say({ kind: "stay" }, "setbacks");
    if (state.handoff) say({ kind: "stop" }, "setbacks");
    // Either of two racing takeovers can have the lower hash, and so can the old owner's next record.
    if (!holds(state, name) && !node.command)
      for (const lead of ["0", "f"])
        this.write(draft("seize"), { files: state.steps.length }, "takeovers", state.head, lead);
    if (!holds(state, name) || state.pending.size > 0) return;
    const [unknown] = unknownSteps(state);
    if (unknown) say({ kind: "resolve", step: unknown.id, how: "done" });
    else if (state.phase === "paused" || state.phase === "stopped") say({ kind: "resume" });
  }

  /** Requests that tighten come first. Any of the others could have arrived first. */
  private cite(): void {
    const { state, name } = this;
    if (!holds(state, name)) return;
    const pending = [...state.pending.values()];
    for (const request of pending.some(tightens) ? pending.filter(tightens) : pending) {
      const refused = this.isRevokedHere(DEVICES.indexOf(request.author)) ? "revoked" : objection(state, request, 0);
      this.write(draft("cite", { request: request.hash, refused }));
    }
  }

  private execute(): void {
    const { state, name, node, rules } = this;
    const [running] = runningSteps(state);
    if (node.command?.kind === "intent" && !node.isOrphan) {
      const own = node.view.lanes[this.device].findLast(({ parent }) => parent !== null);
      const receipt = draft("receipt", { call: node.command.ctl.call, outcome: "ok" });
      const isSameTerm = holds(state, name) && running?.id === node.command.hash;
      this.write(receipt, { command: undefined }, undefined, isSameTerm ? state.head : own?.hash);
      return;
    }
    if (running && holds(state, name)) this.write(draft("interrupted", { call: running.call.id, again: false }));
    else if (state.phase === "stopping" && holds(state, name)) this.write(draft("halt", { as: "stopped" }));
    if (running || node.command || unknownSteps(state).length > 0) return;
    if (rules.checksBeforeWaiting && !node.cleared) {
      if (mayExecute(state, name)) this.move("passes the check, and waits", { cleared: state.head }, "steps");
      return;
    }
    if (!node.cleared && !mayExecute(state, name)) return;
    const intent = this.record(draft("intent", { call: state.main.calls[0].id }), state.head);
    const change = { command: intent, files: node.files + 1, cleared: undefined };
    this.move("writes intent, and runs it", change, node.cleared ? undefined : "steps", intent);
  }

  private handOver(): void {
    const { state, name, node, rules } = this;
    const { handoff } = state;
    if (node.owed !== undefined) this.move("applies the files", { files: node.owed, owed: undefined });
    if (!handoff || (node.command && !node.isOrphan)) return;
    const { to } = handoff.request.ctl;
    const [offer, files] = [handoff.offer?.hash, handoff.offer?.body?.manifest.size];
    switch (rules.nextMove(state, name)) {
      case "offer":
        return this.write(draft("offer", { to }, { manifest: { size: node.files } }));
      case "answer":
        this.write(draft("accept", { offer }), {}, undefined, null);
        return this.write(draft("decline", { offer }), {}, "setbacks", null);
      case "withdraw":
        return this.write(draft("withdraw"));
      case "release":
        if (!rules.sendsBeforeStoring) return this.write(draft("release", { offer }));
        return this.move("sends release", { unsaved: this.record(draft("release", { offer }), state.head) });
      case "claim":
        if (rules.claimsBeforeApplying) return this.write(draft("claim"), { owed: files });
        return node.files === files ? this.write(draft("claim")) : this.move("applies the files", { files });
      default:
        // The owner's patience can run out at any time, and is sure to if the target is gone for good.
        if (holds(state, name) && handoff.phase === "offered")
          this.write(draft("withdraw"), {}, this.isRevokedHere(DEVICES.indexOf(to)) ? undefined : "setbacks");
    }
  }

  private isRevokedHere(other: number): boolean {
    return !!this.node.knowsOfRevocation && this.revoked?.device === other;
  }

  private record(what: Draft, parent: string | null, lead?: string): Rec {
    return this.views.record(this.node.view.lanes[this.device], this.device, parent, what, lead);
  }

  private write(what: Draft, change = {}, cost?: keyof Bounds, parent: string | null = this.state.head, lead?: string) {
    if (cost && !this.left[cost]) return;
    const target = "to" in what.ctl ? ` to ${what.ctl.to}` : "";
    this.move(`writes ${what.kind}${target}`, change, cost, this.record(what, parent, lead));
  }

  private move(what: string, change: Partial<Node>, cost?: keyof Bounds, record?: Rec): void {
    if (cost && !this.left[cost]) return;
    const node = { ...this.node, ...change, view: record ? this.views.add(this.node.view, record) : this.node.view };
    this.moves.push({ what: `${this.name} ${what}`, id: `${what} ${record?.hash} ${memoryOf(node)}`, node, cost });
  }
}

/** All that a device has beside its records. */
export const memoryOf = ({ files, command, isOrphan, cleared, unsaved, owed, knowsOfRevocation }: Node): string =>
  [files, command?.hash, isOrphan, cleared, unsaved?.hash, owed, knowsOfRevocation].join();
