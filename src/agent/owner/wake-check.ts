/**
 * A device that was off or asleep may have lost its tasks to a takeover. So after each start and each jump of the
 * clock it asks every paired computer for the heads that differ, and executes only once it has their records.
 */
import type { HeadsByTask } from "../../../sync/difference";
import type { Link } from "../../../sync/link";
import type { Heads } from "../../../sync/record";
import { Signal, until } from "../../../sync/signal";
import type { Device } from "../device/device";
import type { Task } from "../device/loaded-task";

const TICK_MS = 2000;
/** Shorter than the silence after which a peer counts this device as gone, and would let a takeover through. */
const SLEEP_MS = 5000;
/** Long enough for a peer to dial twice. */
const ANSWER_MS = 3000;
/** For the records of a peer that has answered. */
const CATCH_UP_MS = 30_000;

interface Poll {
  at: number;
  asked: WeakSet<Link>;
  answers: Map<string, HeadsByTask>;
  /** Each task as it was first seen after the wake-up. */
  seen: Map<string, { isNew: boolean; grants: Set<string> }>;
}

export class WakeCheck {
  /** Fires when a wait may have begun or ended. */
  readonly changed = new Signal();
  private poll: Poll;
  private lastTick: number | undefined;

  constructor(
    private readonly device: Pick<Device, "platform" | "roster" | "taskCache" | "network" | "presenceChanged" | "list">,
  ) {
    this.poll = this.begin();
    device.presenceChanged.on(() => this.ask());
    this.ask();
  }

  /** Call it before each effect: after a sleep, other work can be due before the next tick is. */
  isUpToDate(task: Task): boolean {
    this.noticeSleep();
    const { isNew } = this.stateAtWake(task);
    const { root, term } = task.state;
    const waited = this.now - this.poll.at;
    const beganAwake = term.opened.kind === "create" ? isNew : term.opened.at >= this.poll.at;
    if (beganAwake || root.ctl.private || root.body?.command || waited >= CATCH_UP_MS) return true;
    const awaited = this.peers().filter((peer) => waited < ANSWER_MS || this.poll.answers.has(peer));
    return awaited.every((peer) => this.hasSyncedWith(peer, task));
  }

  /** Whether the peers have had time to answer since the wake-up. */
  hasWaited(): boolean {
    this.noticeSleep();
    return this.now - this.poll.at >= ANSWER_MS;
  }

  /** Whether `peer` has answered since the wake-up, and all that it then held of the task is here. */
  hasSyncedWith(peer: string, { id, replica }: Task): boolean {
    const peerHeads = this.poll.answers.get(peer);
    const isHere = ([author, [count, hash]]: [string, Heads[string]]) =>
      replica.lanes.get(author)?.[count - 1]?.hash === hash;
    return !!peerHeads && Object.entries(peerHeads[id] ?? {}).every(isHere);
  }

  /** Just after a wake-up, resolves once the peers that are likely to have news have given it, or are out of reach. */
  async caughtUp(): Promise<void> {
    const { taskCache, presenceChanged } = this.device;
    const isWaiting = () => this.now - this.poll.at < ANSWER_MS && this.peers().some((peer) => this.mayHaveNews(peer));
    await until([this.changed, presenceChanged, taskCache.changed], () => !isWaiting() || undefined);
  }

  private mayHaveNews(peer: string): boolean {
    const { taskCache, network } = this.device;
    const peerHeads = this.poll.answers.get(peer);
    if (peerHeads)
      return Object.entries(peerHeads).some(([id, heads]) =>
        Object.entries(heads).some(([author, [count]]) => count > (taskCache.heads().get(id)?.[author]?.[0] ?? 0)),
      );
    if (!network || network.mesh.troubles.has(peer)) return false;
    if (network.mesh.linkTo(peer) || network.mesh.connector.addressesOf(peer).length > 0) return true;
    // This peer has to dial in, which is worth waiting for only if it owns an unfinished task.
    return this.device.list().some(({ owner, status }) => owner === peer && status !== "done" && status !== "failed");
  }

  /** The requests that gave the task's grants from before the wake-up. */
  earlierGrants(task: Task): Set<string> {
    return this.stateAtWake(task).grants;
  }

  private get now(): number {
    return this.device.platform.clock.now();
  }

  private stateAtWake({ id, state }: Task) {
    const seen = this.poll.seen.get(id) ?? {
      isNew: state.phase === "new",
      grants: new Set(state.trust.grants.map(({ from }) => from.hash)),
    };
    this.poll.seen.set(id, seen);
    return seen;
  }

  private peers(): string[] {
    const { roster } = this.device;
    return roster.computers.filter((key) => roster.may(key, "execute"));
  }

  private begin(): Poll {
    const { clock } = this.device.platform;
    // A timer may fire a little ahead of the clock that the wait is measured on.
    for (const ms of [ANSWER_MS, CATCH_UP_MS]) clock.after(ms + 20, () => this.changed.emit());
    return { at: this.now, asked: new WeakSet(), answers: new Map(), seen: new Map() };
  }

  private ask(): void {
    const { poll, device } = this;
    const peers = this.peers();
    if (peers.length > 0 && this.lastTick === undefined) this.tick();
    for (const link of device.network?.mesh.links ?? []) {
      const { key } = link.peer;
      if (!peers.includes(key) || poll.answers.has(key) || poll.asked.has(link)) continue;
      poll.asked.add(link);
      device.network?.replication
        .differences(link)
        .then((peerHeads) => {
          poll.answers.set(key, peerHeads);
          this.changed.emit();
        })
        .catch((error) => link.isOpen && device.platform.report(`asking ${link.peer.name} for news`, error));
    }
  }

  private tick(): void {
    this.noticeSleep();
    this.lastTick = this.now;
    this.device.platform.clock.after(TICK_MS, () => this.tick());
  }

  noticeSleep(): void {
    if (this.lastTick === undefined || Math.abs(this.now - this.lastTick) < SLEEP_MS) return;
    this.lastTick = this.now;
    this.poll = this.begin();
    this.device.network?.mesh.recheck();
    this.ask();
    this.device.platform.clock.after(0, () => this.changed.emit());
  }
}
