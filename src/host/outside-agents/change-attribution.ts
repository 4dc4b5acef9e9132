/**
 * Which of an agent's steps made which change. The agent does not wait for receipts, so by the time that a step's files
 * are compared it may have gone on to others.
 */
import { resolve } from "node:path";
import { SerialQueue } from "../../../sync/serial-queue";
import { type Change, canWrite, listChanges } from "../../task/changes";
import { isWithin } from "../../task/policy/paths";
import type { Changes } from "../../task/records";
import type { ToolContext } from "../home/tool-context";
import { realPathOf } from "../os/fs";
import { undoneMessage } from "../sandbox/blocked";
import type { SandboxedProcess } from "../shell/shell";
import { type Tracker, tracker } from "../undo/tracker";
import { boundaryOf } from "./need";
import type { Report } from "./report";

/** What a call says of itself. */
type Claim = Pick<Report, "paths"> & { tool: string };

export class Footprints {
  /** Unset for an agent with no sandbox. */
  program: SandboxedProcess | undefined;
  private readonly tracker: Tracker;
  private readonly serial = new SerialQueue();
  private isAttending = false;
  /** Seen, and waiting for the step that made them. Those marked `shared` are in another step's receipt already. */
  private readonly held = new Map<string, Change>();
  /** Those of them that were there before the running step began. */
  private earlier = new Set<string>();
  private isWhole = true;

  constructor(private readonly place: ToolContext) {
    this.tracker = tracker(place);
  }

  /** From now on, what changes is the agent's doing. */
  attend(): Promise<void> {
    return this.serial.run(async () => {
      if (this.isAttending) return;
      await this.tracker.trackProgram();
      this.isAttending = true;
      await this.program?.resume();
    });
  }

  /** The agent is held still, so what changes from now on is the user's doing, and must survive an undo. */
  leave(): Promise<void> {
    return this.serial.run(async () => {
      if (!this.isAttending) return;
      this.isAttending = false;
      await this.program?.suspend();
      await this.tracker.untrackProgram();
    });
  }

  /** Tells of the settings that it made and that were set aside, if there were any. */
  async disarm(): Promise<string> {
    const paths = (await this.serial.run(() => this.program?.quarantineNew())) ?? [];
    return paths.length > 0 ? `\n[${undoneMessage(paths)}]` : "";
  }

  /** The paths that have changed and that no step accounts for. */
  async unclaimed(): Promise<string[]> {
    await this.look();
    this.earlier.clear();
    for (const { path, shared } of this.held.values()) if (shared) this.held.delete(path);
    return [...this.held.keys()];
  }

  /** Takes one step's changes. `ahead` gives the other calls that have begun, and have no receipt yet. */
  async claim(step: Claim | undefined, ahead: () => Claim[]): Promise<Changes> {
    await this.look();
    const others = ahead().filter(({ tool }) => canWrite(boundaryOf(tool)));
    const [own, theirs] = [this.namedBy(step ? [step] : []), this.namedBy(others)];
    const isAnyones = others.some((other) => !this.namedBy([other]));
    const changes: Changes = { added: [], changed: [], deleted: [], isWhole: this.isWhole };
    const doubtful: string[] = [];
    for (const change of [...this.held.values()]) {
      const { path, how } = change;
      if (this.earlier.has(path) || (own ? !own(path) : theirs?.(path))) continue;
      const isContested = own ? theirs?.(path) : isAnyones;
      changes[how].push(path);
      if (isContested || change.shared) doubtful.push(path);
      if (isContested) change.shared = true;
      else this.held.delete(path);
    }
    this.isWhole = true;
    this.earlier.clear();
    return doubtful.length > 0 ? { ...changes, shared: doubtful } : changes;
  }

  /** Call it before a step that the agent has waited with. What has changed by then is not that step's. */
  async begin(): Promise<void> {
    await this.look();
    this.earlier = new Set(this.held.keys());
  }

  private async look(): Promise<void> {
    const changes = await this.tracker.collect();
    this.isWhole &&= changes.isWhole;
    for (const change of listChanges(changes)) {
      this.earlier.delete(change.path);
      const old = this.held.get(change.path);
      if (old?.how !== "added" || old.shared) this.held.set(change.path, change);
      else if (change.how === "deleted") this.held.delete(change.path);
    }
  }

  /** A test for the files that these calls say they edit. Undefined if they name none. */
  private namedBy(claims: Claim[]): ((path: string) => boolean) | undefined {
    const { workspace } = this.place;
    const named = claims.flatMap(({ tool, paths }) => (tool === "edit" ? paths : []));
    const real = named.map((path) => realPathOf(resolve(workspace, path)));
    return real.length > 0 ? (path) => real.some((each) => isWithin(each, resolve(workspace, path))) : undefined;
  }
}
