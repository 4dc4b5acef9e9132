/** Gives each task that needs this device a worker, and releases the task when it is idle. */

import { Hash } from "../../../sync/record";
import { messageOf } from "../../../sync/refusal";
import { until } from "../../../sync/signal";
import { currentStream } from "../../task/messages/live";
import { holds, nextMove } from "../../task/ownership";
import { GRANT_IDLE_MS } from "../../task/policy/policy";
import { isBusy, openChildren, runningSteps } from "../../task/state";
import { waitFor } from "../device/await-owner";
import type { Device } from "../device/device";
import { serveFileCalls } from "../device/file-calls";
import type { Task } from "../device/loaded-task";
import type { Network } from "../device/network";
import { taskOfRunPath } from "../device/resources";
import { DISMISSAL_MS } from "../device/revocation";
import type { TaskHandle } from "../device/task-cache";
import { receiveHandoff } from "../handoff/handoff";
import { Lessor } from "../handoff/lease-receive";
import { serveStandby } from "../handoff/standby-receive";
import { Standby, type StandbyTerms } from "../handoff/standby-send";
import type { Host } from "../ports";
import { type ChainDraft, OwnedTerm } from "../term";
import { distrusted, distrustedIn } from "./distrust";
import { Owner } from "./owner";
import { WakeCheck } from "./wake-check";
import { WorkLoop } from "./work-loop";

interface Work {
  task: Task;
  held: Promise<TaskHandle>;
  /** This device's side of a handoff to it. */
  receiver: WorkLoop;
  owner?: Owner;
  lastFault?: string;
}

export class Supervisor {
  readonly standby: Standby;
  readonly wakeCheck: WakeCheck;
  private readonly lessor: Lessor;
  private readonly all = new Map<string, Work>();
  private distrusted: string[];

  constructor(
    private readonly device: Device,
    private readonly host: Host,
  ) {
    this.wakeCheck = new WakeCheck(device);
    this.standby = new Standby(device, host);
    this.lessor = new Lessor(device, host);
    const serve = ({ mesh }: Network) => {
      serveStandby(mesh, device, host);
      this.lessor.serve(mesh);
      serveFileCalls(mesh, device);
      mesh.handle("dismiss", Hash, async (_, key) => ({ value: await this.dismissStandby(key) }), "manage");
    };
    if (device.network) serve(device.network);
    device.networkOpened.on(serve);
    this.distrusted = distrusted(device.roster);
    device.roster.changed.on(() => this.reviewTrust().catch((error) => device.platform.report("ending grants", error)));
    device.taskCache.touched.on((task) => this.wake(task));
    device.resources.available.on((runPath) => this.all.get(taskOfRunPath(runPath))?.owner?.wake());
    for (const signal of [device.presenceChanged, this.wakeCheck.changed, this.standby.changed])
      signal.on(() => {
        for (const { task } of this.all.values()) this.wake(task);
      });
  }

  /** Returns once each unfinished task of this device's names the new standby. */
  async chooseStandby(key: string | null, terms?: StandbyTerms): Promise<void> {
    const { device, standby } = this;
    await standby.choose(key, terms);
    for (const { id, owner, status } of device.list()) {
      if (owner !== device.key || status === "done" || status === "failed") continue;
      await device.taskCache.with(id, (task) => {
        this.wake(task);
        return waitFor(device, task, () => !holds(task.state, owner) || !standby.needsNaming(task.state) || undefined);
      });
    }
  }

  /**
   * Before a device is revoked: it stops being the standby, and its leases end while it can still confirm that. Returns
   * the tasks that it may yet take.
   */
  async dismissStandby(key: string): Promise<string[]> {
    const { device, standby } = this;
    const leased = () =>
      [...this.all.values()].flatMap(({ task: { id, state } }) =>
        holds(state, device.key) && state.lease?.standby === key ? id : [],
      );
    await standby.load();
    if (standby.chosen === key) await standby.choose(null);
    const isSettled = () => leased().length === 0 || !device.network?.mesh.linkTo(key) || undefined;
    await until([device.taskCache.touched, device.presenceChanged], isSettled, {
      clock: device.platform.clock,
      ms: DISMISSAL_MS,
    });
    return leased();
  }

  /** Before a sleep: gives each leased task to its standby. */
  async releaseLeased(): Promise<void> {
    const { report } = this.device.platform;
    const releases = [...this.all.values()].map(({ owner, task }) =>
      owner?.release().catch((error) => report(`releasing task ${task.id}`, error)),
    );
    await Promise.all(releases);
  }

  /** After a sleep: ends at once what has lost its lease, which the next timer would do a little later. */
  checkAfterSleep(): void {
    this.wakeCheck.noticeSleep();
    for (const { task } of this.all.values()) this.wake(task);
  }

  /** Why the standby will not go on with a task, if it has said so. */
  leaseRefusal(task: string): string | undefined {
    return this.all.get(task)?.owner?.lease.refusal;
  }

  /** Whether any step is between its intent and its receipt, or any sub-agent at work. */
  get isExecuting(): boolean {
    return [...this.all.values()].some(
      ({ owner, task }) => owner && runningSteps(task.state).length + openChildren(task.state).length > 0,
    );
  }

  /** A device that was revoked and took a new key takes over the tasks that its former keys owned. */
  async inherit(formerKeys: string[]): Promise<void> {
    const { taskCache } = this.device;
    if (formerKeys.length > 0) await taskCache.loadList();
    for (const { id, owner } of taskCache.summaries.values()) {
      if (!formerKeys.includes(owner)) continue;
      await taskCache.with(id, (task) =>
        task.replica.write(() => {
          const { head, term } = task.state;
          const body = term.environment?.body;
          const drafts: ChainDraft[] = [{ kind: "seize", ctl: {}, body: { origin: { term: term.opened.hash } } }];
          if (body) drafts.push({ kind: "environment", ctl: {}, body });
          return holds(task.state, owner) ? { parent: head, drafts } : undefined;
        }),
      );
    }
  }

  private wake(task: Task): void {
    const work = this.all.get(task.id) ?? (this.isNeeded(task) ? this.begin(task) : undefined);
    if (!work) return;
    if (!work.owner && holds(task.state, this.device.key)) {
      const owned = new OwnedTerm(this.device, this.host, task);
      work.owner = new Owner(
        owned,
        this.wakeCheck,
        this.standby,
        (error) => this.fault(work, error),
        () => this.rest(work),
      );
    }
    work.owner?.wake();
    if (work.owner === undefined) work.receiver.wake();
  }

  private isNeeded({ state }: Task): boolean {
    const { key } = this.device;
    if (!holds(state, key)) return nextMove(state, key) !== undefined;
    return isBusy(state) || this.standby.needsNaming(state) || !!distrustedIn(this.device.roster, state);
  }

  /** Wakes the idle tasks that may still hold a grant or input from a device that has just lost the right to steer. */
  private async reviewTrust(): Promise<void> {
    const { roster, taskCache, platform, key } = this.device;
    const known = this.distrusted;
    this.distrusted = distrusted(roster);
    if (this.distrusted.every((device) => known.includes(device))) return;
    await taskCache.loadList();
    for (const { id, owner, status, updatedAt } of this.device.list())
      if (owner === key && (status !== "done" || platform.clock.now() - updatedAt < GRANT_IDLE_MS))
        await taskCache.with(id, (task) => this.wake(task));
  }

  private begin(task: Task): Work {
    const { device, host } = this;
    const move = () => this.lessor.idle(task.id).then(() => receiveHandoff(device, host, task));
    const receiver = new WorkLoop(
      device.platform.clock,
      move,
      (error) => this.fault(work, error),
      () => this.rest(work),
    );
    const work: Work = { task, held: device.taskCache.hold(task.id), receiver };
    this.all.set(task.id, work);
    return work;
  }

  private rest(work: Work): void {
    const { task, owner, receiver } = work;
    if (this.all.get(task.id) !== work || owner?.isBusy || receiver.isBusy) return;
    if (this.isNeeded(task) && (!owner || owner.owned.holds)) return;
    this.all.delete(task.id);
    Promise.all([work.held, owner?.close()]).then(
      ([held]) => held.release(),
      (error) => this.fault(work, error),
    );
    // The task may have left and come back, in a new term.
    this.wake(task);
  }

  /** What failed is usually the store, so the user hears of it as live output, which is not stored. */
  private fault(work: Work, error: unknown): void {
    const { id, state } = work.task;
    const text = `\n${this.device.self.card.name} cannot go on yet, and keeps trying: ${messageOf(error)}\n`;
    if (work.lastFault !== text) this.device.platform.report(`task ${id}`, error);
    work.lastFault = text;
    const after = currentStream(state) ?? state.head;
    void this.device.stream({ task: id, after, source: "stderr", offset: 0, text, fault: true });
  }
}
