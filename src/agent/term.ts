/** One term of one task on this device: the only way to add to the owner's chain. */
import { memoizeIn } from "../../sync/memoize";
import type { Signer } from "../../sync/ports";
import { Refusal } from "../../sync/refusal";
import { holds } from "../task/ownership";
import type { Masker } from "../task/policy/secrets";
import { standingUpdate } from "../task/policy/standing";
import { type ChainKind, type Draft, Route } from "../task/records";
import { branchOf, folderOf, isCommand, type Run, type TaskState } from "../task/state";
import type { Device } from "./device/device";
import type { Task } from "./device/loaded-task";
import type { Host, ModelChoice, Toolbox } from "./ports";

export type ChainDraft = Draft<ChainKind>;

/** Undefined for a task that has no model of baton's. */
export const routeOn = async (host: Pick<Host, "route">, state: TaskState, choice?: ModelChoice) =>
  isCommand(state) || state.root.body?.agent ? undefined : host.route?.(state, choice);

/** The record of a route, unless it is the one on record. */
export const routeDrafts = ({ routes }: TaskState, route: Route | undefined): ChainDraft[] =>
  route && JSON.stringify(Route.parse(route)) !== JSON.stringify(routes.at(-1)?.body)
    ? [{ kind: "route", ctl: {}, body: route }]
    : [];

/** What the gate and a run need of the task's lease. A task with none on record never loses it. */
export interface StepLease {
  /** Nothing may run: the standby may take the task soon, or has. */
  readonly isLost: boolean;
  /** Waits until the standby holds the chain as it is now. False if the lease is lost or the signal aborts first. */
  confirm(signal?: AbortSignal): Promise<boolean>;
  /** A confined step has been cut. Only the standby has the files from before it, so the task must go on there. */
  noteCut(): void;
}

/** The reason with which a run is aborted when its lease is lost. */
export const LEASE_LOST = new Error("The task's lease has ended.");

export class OwnedTerm {
  readonly term: string;
  /** The `Owner` sets it. */
  lease: StepLease | undefined;
  /** The sub-agents' keys, by run. They are never stored, so a sub-agent does not outlive the term or the process. */
  readonly keys = new Map<string, Signer>();
  private readonly toolboxes = new Map<string, Promise<Toolbox>>();
  private lastWritten: string;

  constructor(
    readonly device: Device,
    readonly host: Host,
    readonly task: Task,
  ) {
    this.term = task.state.term.opened.hash;
    this.lastWritten = task.state.head;
  }

  get state(): TaskState {
    return this.task.state;
  }

  /** Knows the secrets of this task's folder, besides the device's. */
  get masker(): Masker {
    return this.host.masker.within(folderOf(this.state));
  }

  get now(): number {
    return this.device.platform.clock.now();
  }

  get holds(): boolean {
    return holds(this.state, this.device.key) && this.state.term.opened.hash === this.term;
  }

  /** `decide` runs inside the transaction, and only while this term lasts. Returns whether anything was written. */
  write(decide: (state: TaskState) => ChainDraft[] | undefined): Promise<boolean> {
    return this.append(() => (this.holds ? decide(this.state) : undefined));
  }

  /** For what has already happened. If the term has ended meanwhile, it goes on the branch that lost. */
  record(draft: ChainDraft): Promise<boolean> {
    return this.append(() => [draft]);
  }

  /** Opens the workspace for a run. For the main one, records the environment and the route if they are not those on record. */
  toolbox(run = this.state.main): Promise<Toolbox> {
    return memoizeIn(this.toolboxes, run.id, () => this.open(run));
  }

  /** Ends a run's processes. The next use looks at the environment afresh. */
  async closeToolbox(run = this.state.main): Promise<void> {
    const ending = this.endProcesses(run);
    this.toolboxes.delete(run.id);
    await ending;
  }

  /** Ends a turn. Of the main run's processes, only servers go on. */
  async rest(): Promise<void> {
    const { id } = this.state.main;
    const toolbox = await this.toolboxes.get(id)?.catch(() => undefined);
    this.toolboxes.delete(id);
    await (toolbox?.rest ? toolbox.rest() : toolbox?.quiet());
  }

  /** Keeps the toolbox, so it is safe while a call is being planned on it. */
  async endProcesses(run: Run): Promise<void> {
    await this.toolboxes.get(run.id)?.then(
      (toolbox) => toolbox.quiet(),
      () => undefined,
    );
    if (!run.parent) await this.host.servers?.end(this.task.id);
  }

  private async open(run: Run): Promise<Toolbox> {
    await this.finishLanding(folderOf(this.state));
    const toolbox = await this.host.toolbox(this.state, folderOf(this.state), run);
    if (run.parent) return toolbox;
    const { routes } = this.state;
    const known = routes.length;
    // With no route the environment is still recorded. The loop meets the refusal when it needs the model, and pauses.
    const route = await routeOn(this.host, this.state).catch(() => undefined);
    const body = { ...(await toolbox.environment()), ...(route && { model: route.model }) };
    const isNews = (state: TaskState) =>
      JSON.stringify(state.term.environment?.body) !== JSON.stringify(body) || branchOf(state) !== body.branch;
    await this.write((state) => {
      // The user may have chosen another model meanwhile.
      const drafts = state.routes.length === known ? routeDrafts(state, route) : [];
      const ctl = toolbox.standing && standingUpdate(state, toolbox.standing, this.now);
      if (ctl) drafts.push({ kind: "standing", ctl, body: {} });
      if (isNews(state)) drafts.push({ kind: "environment", ctl: {}, body });
      return drafts.length > 0 ? drafts : undefined;
    });
    return toolbox;
  }

  /** A task that was claimed before its files could be put in place does nothing until they are. */
  private async finishLanding(workspace: string): Promise<void> {
    const { term, handoffs } = this.state;
    const offer = handoffs.findLast(({ phase }) => phase === "claimed")?.offer?.body;
    if (term.opened.kind !== "claim" || !term.opened.body?.failure || !offer) return;
    const { failure } = await (await this.host.mover()).apply(this.state, offer.manifest, workspace);
    if (failure) throw new Refusal(failure);
  }

  private async append(decide: () => ChainDraft[] | undefined): Promise<boolean> {
    const entries = await this.task.replica.write(() => {
      const drafts = decide();
      return drafts && { drafts, parent: this.holds ? this.state.head : this.lastWritten };
    });
    this.lastWritten = entries.at(-1)?.hash ?? this.lastWritten;
    return entries.length > 0;
  }
}
