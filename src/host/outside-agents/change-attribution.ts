/**
 * Attributes each changed file to one of an agent's steps. The agent does not wait for receipts, so by the time that a step's files
 * are compared it may have gone on to others.
 */
import { resolve } from "node:path";
import { SerialQueue } from "../../../sync/serial-queue";
import { type Change, canWrite, listChanges } from "../../task/changes";
import { isWithin } from "../../task/policy/paths";
import type { Changes } from "../../task/records";
import { type Tracker, tracker } from "../history/tracker";
import type { Footprint } from "../history/watch/attribution";
import type { ToolContext } from "../home/tool-context";
import { realPathOf } from "../os/fs";
import type { SandboxedProcess } from "../shell/shell";
import { type Claim, footprintOfCalls } from "./call-footprint";
import { boundaryOf } from "./permission-plan";

export class ChangeAttribution {
  /** Unset for an agent with no sandbox. */
  program: SandboxedProcess | undefined;
  /** The call whose step is running. */
  running: Claim | undefined;
  private readonly tracker: Tracker;
  private readonly footprint: Footprint;
  private readonly serial = new SerialQueue();
  private isAgentRunning = false;
  /** Changes that no step has claimed yet. Those marked `shared` are in another step's receipt already. */
  private readonly pending = new Map<string, Change>();
  /** Those of them that were there before the running step began. */
  private earlier = new Set<string>();
  private isWhole = true;

  /** `calls` gives those of the agent's calls that have begun, and have no step yet. */
  constructor(
    private readonly place: ToolContext,
    calls: () => Claim[],
  ) {
    this.tracker = tracker(place);
    this.footprint = footprintOfCalls(
      place.workspace,
      () => [...(this.running ? [this.running] : []), ...calls()],
      () => !!this.program,
    );
  }

  /** Lets the agent's processes run. Changes from now on are attributed to it. */
  resumeAgent(): Promise<void> {
    return this.serial.run(async () => {
      if (this.isAgentRunning) return;
      await this.tracker.trackProgram(this.footprint);
      this.isAgentRunning = true;
      await this.program?.resume();
    });
  }

  /** Suspends the agent's processes. Changes from now on are the user's, and must survive an undo. */
  suspendAgent(): Promise<void> {
    return this.serial.run(async () => {
      if (!this.isAgentRunning) return;
      this.isAgentRunning = false;
      await this.program?.suspend();
      await this.tracker.untrackProgram();
    });
  }

  /** Quarantines the project settings that the agent created. Returns a note that names them, if there were any. */
  async quarantine(): Promise<string> {
    const note = await this.serial.run(() => this.program?.quarantineNew());
    return note ? `\n[${note}]` : "";
  }

  /** The paths that have changed and that no step accounts for. */
  async unattributed(): Promise<string[]> {
    await this.scan();
    this.earlier.clear();
    for (const { path, shared } of this.pending.values()) if (shared) this.pending.delete(path);
    return [...this.pending.keys()];
  }

  /** Takes one step's changes. `inFlight` gives the other calls that have begun, and have no receipt yet. */
  async claim(step: Claim | undefined, inFlight: () => Claim[]): Promise<Changes> {
    await this.scan();
    const others = inFlight().filter(({ tool }) => canWrite(boundaryOf(tool)));
    const [own, theirs] = [this.namedBy(step ? [step] : []), this.namedBy(others)];
    const hasUnnamedWriter = others.some((other) => !this.namedBy([other]));
    const changes: Changes = { added: [], changed: [], deleted: [], isWhole: this.isWhole };
    const [uncertain, doubted]: [string[], string[]] = [[], []];
    for (const change of [...this.pending.values()]) {
      const { path, how } = change;
      if (this.earlier.has(path) || (own ? !own(path) : theirs?.(path))) continue;
      const isContested = own ? theirs?.(path) : hasUnnamedWriter;
      changes[how].push(path);
      if (isContested || change.shared) uncertain.push(path);
      if (change.doubted && !own) doubted.push(path);
      if (isContested) change.shared = true;
      else this.pending.delete(path);
    }
    this.isWhole = true;
    this.earlier.clear();
    return { ...changes, ...(uncertain.length > 0 && { shared: uncertain }), ...(doubted.length > 0 && { doubted }) };
  }

  /** Call it before a step that had to wait for approval. What has changed by then is not that step's. */
  async markStepStart(): Promise<void> {
    await this.scan();
    this.earlier = new Set(this.pending.keys());
  }

  private async scan(): Promise<void> {
    const changes = await this.tracker.collect();
    this.isWhole &&= changes.isWhole;
    for (const change of listChanges(changes)) {
      this.earlier.delete(change.path);
      const old = this.pending.get(change.path);
      if (old?.how !== "added" || old.shared) this.pending.set(change.path, change);
      else if (change.how === "deleted") this.pending.delete(change.path);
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
