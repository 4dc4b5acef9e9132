/** The witness's rules for a takeover by lease, which unlike a forced one must never give two executors. */
import type { Rec } from "../../../src/task/records";
import type { Machine } from "./machine";
import type { Run, Witness } from "./witness";
import type { World } from "./world";

/** A daemon notices a sleep at its next tick, and a kill takes a moment. */
const KILL_AFTER_WAKING_MS = 2300;

export const isForced = (record: Rec): boolean => record.kind === "seize" && !record.ctl.lease;

interface Succession {
  seize: Rec<"seize">;
  /** The latest forced takeover before it. Only what differs in this may overlap with it. */
  forced: Rec | undefined;
  ancestors: Set<string>;
}

export class LeaseRules {
  private readonly successions: Succession[] = [];

  constructor(
    private readonly world: World,
    private readonly witness: Witness,
  ) {}

  succeeded({ disk, role }: Machine, seize: Rec<"seize">): void {
    const { world, witness } = this;
    const chain = witness.chainTo(seize.hash);
    const succession = { seize, forced: chain.find(isForced), ancestors: new Set(chain.map(({ hash }) => hash)) };
    this.successions.push(succession);
    world.saw(`succession ${seize.ctl.lease}`);
    if (role === "worker") world.saw("succession by a worker");
    if (seize.ctl.again?.length) world.saw("runs again");
    const era = chain.slice(1).find(({ kind }) => kind === "seize")?.hash;
    const present = Object.values(disk.files);
    for (const run of witness.runs.values()) {
      if (run.takeover !== era) continue;
      if (run.isOnline) this.requireKnown(succession, run);
      const counts = succession.ancestors.has(run.intent) && !seize.ctl.again?.includes(run.intent);
      world.timeline.require(counts || !present.includes(run.intent), "no repeat: the copy holds a cut step's work");
    }
  }

  /** A step begins at the head of `chain`. */
  began(chain: Rec[]): void {
    const forced = chain.find(isForced);
    const isOvertaken = this.successions.some((one) => one.forced === forced && !chain.includes(one.seize));
    this.world.timeline.require(!isOvertaken, "one owner: a step began after the standby had taken the task");
  }

  reachedOut(run: Run): void {
    for (const succession of this.after(run)) this.requireKnown(succession, run);
  }

  /** A step that was under way when its computer fell asleep may go on for a moment after that wakes. */
  ended({ upSince }: Machine, run: Run): void {
    const { timeline } = this.world;
    const isJustAwake = timeline.now - upSince <= KILL_AFTER_WAKING_MS;
    timeline.require(isJustAwake || this.after(run).length === 0, "one owner: a step ran on after its lease");
  }

  wasCut(intent: Rec, chain: Rec[]): boolean {
    return chain.some((record) => record.kind === "seize" && record.ctl.again?.includes(intent.hash));
  }

  /** A forced takeover, and one whose files lack a step that its history shows as finished. */
  mustPause(opened: Rec): boolean {
    if (opened.kind !== "seize" || isForced(opened)) return isForced(opened);
    const chain = this.witness.chainTo(opened.hash);
    return chain.some(
      (record) =>
        record.kind === "receipt" &&
        record.ctl.outcome === "ok" &&
        opened.body?.lacking?.includes(record.body?.title ?? ""),
    );
  }

  /** The successions that have ended the term in which a run began, or a later one. */
  private after(run: Run): Succession[] {
    if (this.successions.length === 0) return [];
    const chain = this.witness.chainTo(run.intent);
    const forced = chain.find(isForced);
    return this.successions.filter((one) => one.forced === forced && !chain.includes(one.seize));
  }

  private requireKnown({ seize, ancestors }: Succession, { intent }: Run): void {
    const isKnown = ancestors.has(intent) && !seize.ctl.again?.includes(intent);
    this.world.timeline.require(isKnown, "no repeat: the standby went on as if an outside effect had not happened");
  }
}
