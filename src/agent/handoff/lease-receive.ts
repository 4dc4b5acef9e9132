/** A standby's side of a lease: it promises not to take a task for a while, and takes it when no promise is left. */
import * as z from "zod/mini";
import type { Link } from "../../../sync/link";
import type { Mesh } from "../../../sync/mesh";
import { Hash, TaskId } from "../../../sync/record";
import { messageOf, Refusal } from "../../../sync/refusal";
import { LEASE_MS, promiseEnd } from "../../task/lease";
import { toolObjection } from "../../task/view/environment-change";
import { waitFor } from "../device/await-owner";
import type { Device } from "../device/device";
import type { Task } from "../device/loaded-task";
import type { Host } from "../ports";
import { routeOn } from "../term";

/** A timer that is this late shows that the standby was the one away, so the owner gets a whole period to renew. */
const OVERSLEPT_MS = 5000;
const RETRY_MS = 5000;

const Renewal = z.object({ task: TaskId, term: Hash, head: z.optional(Hash) });

interface Watch {
  /** No promise outlasts this. After a restart it counts from when the task was first seen. */
  end: number;
  cancelTimer?: () => void;
  /** While it is set, no promise is given. */
  taking?: Promise<void>;
  /** The promise ran out when the task could not be taken. News of it gives the owner a new period. */
  isIdle?: boolean;
  /** Why it last could not be taken. */
  lastFault?: string;
}

export class Lessor {
  private readonly watches = new Map<string, Watch>();
  /** For each task, the term that this device has found itself fit to go on from. */
  private readonly vetted = new Map<string, string>();

  constructor(
    private readonly device: Device,
    private readonly host: Host,
  ) {
    device.taskCache.touched.on((task) => this.review(task));
    device.taskCache.unloaded.on((id) => this.vetted.delete(id));
  }

  serve(mesh: Mesh): void {
    mesh.handle("lease", Renewal, (link, renewal) =>
      this.device.taskCache.with(renewal.task, (task) => this.promise(link, task, renewal)),
    );
  }

  /** A handoff to this device must not stage files while a takeover writes them. */
  async idle(id: string): Promise<void> {
    await this.watches.get(id)?.taking;
  }

  private get now(): number {
    return this.host.uptime?.() ?? 0;
  }

  private async promise(link: Link, task: Task, { term, head }: z.infer<typeof Renewal>): Promise<undefined> {
    const { device, watches } = this;
    const { key, name } = link.peer;
    const self = device.roster.self.name;
    if (!this.host.uptime) throw new Refusal(`${self} cannot be a standby.`);
    const hasTerm = () => task.exists && task.state.terms.some(({ opened }) => opened.hash === term);
    const isOver = () => hasTerm() && task.state.term.opened.hash !== term;
    const isHere = () => isOver() || (hasTerm() && (!head || hasApplied(task, key, head))) || undefined;
    if (!(await waitFor(device, task, isHere, LEASE_MS))) throw new Refusal(`${self} lacks that task's records.`);
    if (!isOver() && task.state.standby === device.key && !task.state.lease) await this.vet(link, task, term);

    const { state } = task;
    const watch = watches.get(task.id);
    if (state.term.opened.hash !== term || watch?.taking) throw new Refusal(`${name} no longer has that task.`);
    if (state.term.owner !== key || (state.lease?.standby ?? state.standby) !== device.key)
      throw new Refusal(`${self} is not that task's standby.`);
    if (watch) watch.end = promiseEnd(this.now);
    this.review(task);
    return undefined;
  }

  /** Nobody will be there to overrule an objection, so what a handoff would decline for is refused before the lease begins. */
  private async vet({ peer }: Link, { id, state }: Task, term: string): Promise<void> {
    const { host, device } = this;
    if (!device.roster.may(peer.key, "steer")) throw new Refusal(`${peer.name} may not steer there.`);
    const checks = await host.handoffChecks?.();
    checks?.admit(peer.name);
    if (this.vetted.get(id) === term) return;
    try {
      const environment = await host.preview(state, "", (await routeOn(host, state))?.model);
      const objection = toolObjection(state, environment) ?? (await checks?.examine(state, environment, []))?.join(" ");
      if (objection) throw new Refusal(objection);
    } catch (error) {
      throw new Refusal(host.masker.text(messageOf(error)));
    }
    this.vetted.set(id, term);
  }

  private review(task: Task): void {
    const { id, state } = task;
    const known = this.watches.get(id);
    if (known?.taking) return;
    if (state.lease?.standby !== this.device.key) {
      known?.cancelTimer?.();
      this.watches.delete(id);
      return;
    }
    const watch = known ?? { end: promiseEnd(this.now) };
    this.watches.set(id, watch);
    if (watch.isIdle) Object.assign(watch, { isIdle: false, end: promiseEnd(this.now) });
    if (state.lease.phase !== "released" && this.now < watch.end) this.wait(id, watch, watch.end - this.now);
    else if (!watch.cancelTimer || (state.lease.phase === "released" && !watch.lastFault)) this.take(task, watch);
  }

  private wait(id: string, watch: Watch, ms: number): void {
    const { platform, taskCache } = this.device;
    const due = this.now + ms;
    watch.cancelTimer ??= platform.clock.after(ms, () => {
      watch.cancelTimer = undefined;
      if (this.now - due > OVERSLEPT_MS) watch.end = promiseEnd(this.now);
      taskCache.with(id, (task) => this.review(task)).catch((error) => this.retry(id, watch, error));
    });
  }

  private take(task: Task, watch: Watch): void {
    const { device, host } = this;
    watch.cancelTimer?.();
    watch.cancelTimer = undefined;
    const attempt = async (held: Task) => {
      const { succeed } = await import("./takeover");
      // Records that come meanwhile may change where it goes on from, or whether it may.
      for (let head = ""; head !== held.state.head; await succeed(device, host, held)) head = held.state.head;
      watch.taking = undefined;
      if (held.state.lease?.standby === device.key) watch.isIdle = true;
      else this.review(held);
    };
    watch.taking = device.taskCache.with(task.id, attempt).catch((error) => {
      watch.taking = undefined;
      this.retry(task.id, watch, error);
    });
  }

  private retry(id: string, watch: Watch, error: unknown): void {
    if (watch.lastFault !== messageOf(error)) this.device.platform.report(`going on with task ${id}`, error);
    watch.lastFault = messageOf(error);
    this.wait(id, watch, RETRY_MS);
  }
}

/** A record can be stored and yet wait for another, such as the request that it cites. */
function hasApplied({ replica, state }: Task, owner: string, record: string): boolean {
  const placeOf = (wanted: string) => replica.lanes.get(owner)?.findLast(({ hash }) => hash === wanted)?.seq;
  return (placeOf(record) ?? Infinity) <= (placeOf(state.head) ?? -1);
}
