/** Records in, task state out. Any order of arrival gives the same state, and each record is applied once. */
import type { Entry } from "../../../sync/record";
import { firstOwnership, follow, outranks, type Tip } from "../ownership";
import { type ChainKind, isKnownKind, type Rec, type RequestKind } from "../records";
import type { TaskState } from "../state";
import { applyOwnerRecord, firstState } from "./apply-owner-record";

interface Node extends Tip {
  /** Both unset for the root. */
  record?: Rec<ChainKind>;
  parent?: Node;
}

type Unchained = Rec<RequestKind | "erased">;

const inChain = (record: Rec): record is Rec<ChainKind> => record.parent !== null;

export class Fold {
  /** Undefined until the task's first record has arrived. A takeover may replace the object. */
  state: TaskState | undefined;
  private readonly unchained = new Map<string, Unchained>();
  private readonly nodes = new Map<string, Node>();
  /** Owner records, by the hash of the record that each still lacks. */
  private readonly waiting = new Map<string, Rec<ChainKind>[]>();
  private best: Node | undefined;
  private applied: Node | undefined;
  private parties: string[] = [];
  private updatedAt = 0;
  private frozen = false;

  /** The entries must have passed `flawIn`. */
  add(entries: readonly Entry[]): void {
    const fresh: Unchained[] = [];
    const known = this.nodes.size;
    for (const record of entries as readonly unknown[] as readonly Rec[]) {
      if (inChain(record)) {
        this.attach([record]);
        continue;
      }
      this.unchained.set(record.hash, record);
      fresh.push(record);
      this.touch(record);
      if (record.kind === "create" && !this.best) this.setRoot(record);
      this.attach(this.release(record.hash));
    }
    this.advance(fresh, this.nodes.size - known);
  }

  freeze(): void {
    this.frozen = true;
    if (this.state) this.state.frozen = true;
  }

  /** Deleting what has grown old does not make a task new. */
  private touch(record: Rec): void {
    const cause = record.kind === "cite" ? this.unchained.get(record.ctl.request) : record;
    const isUpkeep =
      cause?.kind === "erased" || ((cause?.kind === "forget" || cause?.kind === "redact") && cause.ctl.days);
    if (!isUpkeep) this.updatedAt = Math.max(this.updatedAt, record.at);
  }

  private setRoot(root: Rec<"create">): void {
    this.best = { hash: root.hash, length: 0, ownership: firstOwnership(root) };
    this.nodes.set(root.hash, this.best);
    this.addParty(root.author);
    this.addParty(root.ctl.owner);
  }

  /** On any branch: a worker is sent only its own tasks, and has to learn that the branch which named it has lost. */
  private noteParties(record: Rec<ChainKind>): void {
    const cited = record.kind === "cite" && !record.ctl.refused ? this.unchained.get(record.ctl.request) : undefined;
    if (cited?.kind === "handoff") this.addParty(cited.ctl.to);
    if (record.kind === "standby" && record.ctl.auto && record.ctl.device) this.addParty(record.ctl.device);
    this.addParty(record.author);
  }

  private addParty(device: string): void {
    if (!this.parties.includes(device)) this.parties = [...this.parties, device].sort();
  }

  private release(hash: string): Rec<ChainKind>[] {
    const records = this.waiting.get(hash) ?? [];
    this.waiting.delete(hash);
    return records;
  }

  private attach(queue: Rec<ChainKind>[]): void {
    for (let record = queue.pop(); record; record = queue.pop()) {
      const parent = record.parent === this.best?.hash ? this.best : this.nodes.get(record.parent ?? "");
      const cited = record.kind === "cite" && !this.unchained.has(record.ctl.request) ? record.ctl.request : undefined;
      if (!parent || cited) {
        const lacks = cited ?? record.parent ?? "";
        this.waiting.set(lacks, [...(this.waiting.get(lacks) ?? []), record]);
        continue;
      }
      this.touch(record);
      const ownership = follow(parent.ownership, record);
      if (!ownership) continue;
      const node = { hash: record.hash, length: parent.length + 1, ownership, record, parent };
      this.nodes.set(node.hash, node);
      this.noteParties(record);
      if (this.best && outranks(node, this.best)) this.best = node;
      if (this.waiting.size > 0) queue.push(...this.release(node.hash));
    }
  }

  /** Applies the records from the last head to the best one, starting again from the root if the branch changed. */
  private advance(fresh: Unchained[], newNodes: number): void {
    const path: Rec<ChainKind>[] = [];
    let node = this.best;
    for (; node?.record && node !== this.applied; node = node.parent) path.push(node.record);
    const root = node && this.unchained.get(node.hash);
    const restarts = node !== this.applied && root?.kind === "create";
    if (restarts) this.state = firstState(root);
    const { state } = this;
    if (!state) return;
    for (const record of restarts ? this.unchained.values() : fresh) applyUnchained(state, record);
    for (const record of path.reverse()) applyOwnerRecord(state, record);
    this.applied = this.best;
    state.updatedAt = this.updatedAt;
    state.parties = this.parties;
    state.frozen = this.frozen;
    if (restarts || newNodes > path.length) state.abandoned = this.abandoned();
  }

  private abandoned(): Rec<ChainKind>[] {
    if (this.nodes.size === (this.best?.length ?? 0) + 1) return [];
    const kept = new Set<Node>();
    for (let node = this.best; node; node = node.parent) kept.add(node);
    const lost = [...this.nodes.values()].filter((node) => !kept.has(node));
    return lost.sort((a, b) => a.length - b.length || (a.hash < b.hash ? -1 : 1)).flatMap((node) => node.record ?? []);
  }
}

function applyUnchained(state: TaskState, record: Unchained): void {
  if (record.kind === "erased") {
    const devices = state.erasedOn.get(record.ctl.redact) ?? new Set();
    state.erasedOn.set(record.ctl.redact, devices.add(record.author));
    return;
  }
  if (!isKnownKind(record.kind)) return;
  state.pending.set(record.hash, record);
  if (record.kind === "input")
    state.inputs.set(record.hash, { id: record.hash, source: record, latest: record, state: "queued" });
}
