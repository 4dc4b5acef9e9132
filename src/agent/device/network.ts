/** A device's side of its links: replication, blobs and live output. Loaded only once the device is paired. */

import * as z from "zod/mini";
import { fetchBlob, serveBlobs } from "../../../sync/blobs";
import type { Identity } from "../../../sync/identity";
import type { Link } from "../../../sync/link";
import { Mesh } from "../../../sync/mesh";
import type { BlobRef, Platform } from "../../../sync/ports";
import { Count, Hash, TaskId } from "../../../sync/record";
import { Replication } from "../../../sync/replication";
import type { Roster } from "../../../sync/roster";
import type { Signal } from "../../../sync/signal";
import { extendLive, type Live, type LivePiece } from "../../task/messages/live";
import { ModelWaits } from "../../task/messages/model-wait";
import type { Queue } from "../../task/view/resource-queues";
import type { Host } from "../ports";
import { erases } from "./erasure";
import { LiveFeed } from "./live-feed";
import type { WaitingRuns } from "./model-waits";
import { serveReferrals } from "./referrals";
import type { Resources } from "./resources";
import { serveRevocations } from "./revocation";
import type { TaskCache } from "./task-cache";

/** A peer further behind than this misses live output. The receipt still reaches it. */
const LIVE_BACKLOG_BYTES = 256 * 1024;
const LIVE_CHARS_PER_SECOND = 256 * 1024;

const Piece = z.object({
  task: TaskId,
  after: Hash,
  source: z.enum(["model", "reasoning", "stdout", "stderr", "progress"]),
  offset: Count,
  text: z.string(),
});

const QueueEntry = z.object({ task: z.nullable(TaskId), since: Count });
const Queues = z.array(z.object({ name: z.string(), holder: z.nullable(QueueEntry), waiters: z.array(QueueEntry) }));
const Ports = z.record(TaskId, z.array(Count));

/** The parts of a `Device` that its links serve. */
interface Local {
  readonly key: string;
  readonly self: Identity;
  readonly platform: Platform;
  readonly roster: Roster;
  readonly taskCache: TaskCache;
  readonly resources: Resources;
  readonly modelWaits: WaitingRuns;
  readonly host: Pick<Host, "servers"> | undefined;
  readonly presenceChanged: Signal;
  readonly streamed: Signal<LivePiece>;
  readonly live: ReadonlyMap<string, Live>;
  stream(piece: LivePiece): Promise<void>;
}

export class Network {
  readonly mesh: Mesh;
  readonly replication: Replication;
  /** The ports on this computer's loopback that lead to the servers of tasks that run elsewhere. */
  readonly forwarded: z.infer<typeof Ports> = {};
  private readonly peerQueues = new WeakMap<Link, Queue[]>();
  private readonly peerWaits = new WeakMap<Link, ModelWaits>();
  private readonly peerServers = new WeakMap<Link, z.infer<typeof Ports>>();

  constructor(private readonly device: Local) {
    const { platform, taskCache } = device;
    const mesh = new Mesh(platform, device.self, device.roster, () => taskCache.loadList());
    this.mesh = mesh;
    this.replication = new Replication(platform, mesh, taskCache);
    serveBlobs(mesh, platform.blobs, (task, peer) => taskCache.shares(task, peer));
    mesh.changed.on(() => device.presenceChanged.emit());

    mesh.linked.on((link) => this.feed(link));
    mesh.handle(
      "live",
      Piece,
      (link, piece) => {
        // A task's output can reach a peer before the records that say who owns it.
        const owner = taskCache.summaries.get(piece.task)?.owner ?? link.peer.key;
        if (owner === link.peer.key) void device.stream(piece);
        return undefined;
      },
      "link",
    );
    device.resources.changed.on(() => {
      for (const link of mesh.links) this.sendQueues(link);
    });
    mesh.linked.on((link) => this.sendQueues(link));
    mesh.handle(
      "queues",
      Queues,
      (link, queues) => {
        this.peerQueues.set(link, queues);
        return void device.presenceChanged.emit();
      },
      "link",
    );
    device.modelWaits.changed.on(() => {
      for (const link of mesh.links) this.sendModelWaits(link);
    });
    mesh.linked.on((link) => this.sendModelWaits(link));
    mesh.handle(
      "model-waits",
      ModelWaits,
      (link, waits) => {
        this.peerWaits.set(link, waits);
        return void device.presenceChanged.emit();
      },
      "link",
    );
    device.host?.servers?.changed.on(() => {
      for (const link of mesh.links) this.sendServers(link);
    });
    mesh.linked.on((link) => this.sendServers(link));
    mesh.handle(
      "servers",
      Ports,
      (link, ports) => {
        this.peerServers.set(link, ports);
        return void device.presenceChanged.emit();
      },
      "link",
    );
    serveReferrals(mesh, platform);
    serveRevocations(mesh);
    mesh.connect();
  }

  /** A peer's resources, as long as it is linked. */
  queuesOf(key: string): Queue[] | undefined {
    const link = this.mesh.linkTo(key);
    return link && this.peerQueues.get(link);
  }

  modelWaitsOf(key: string): ModelWaits | undefined {
    const link = this.mesh.linkTo(key);
    return link && this.peerWaits.get(link);
  }

  /** The ports of a peer's tasks' servers, as long as it is linked. */
  serversOf(key: string): Record<string, number[]> | undefined {
    const link = this.mesh.linkTo(key);
    return link && this.peerServers.get(link);
  }

  /** Makes sure that this device holds a blob, trying the device `from` first. */
  async fetch(task: string, blob: BlobRef, from?: string): Promise<void> {
    const links = [...this.mesh.links].filter(({ peer }) => this.device.taskCache.shares(task, peer.key));
    links.sort((a, b) => Number(b.peer.key === from) - Number(a.peer.key === from));
    const { blobs } = this.device.platform;
    await this.device.taskCache.with(task, async (held) => {
      const before = held.state.redactions.length;
      await fetchBlob(blobs, links, task, blob);
      // An erasure that overtook the download found nothing to remove.
      if (held.state.redactions.slice(before).some((redact) => erases(redact, blob)))
        await blobs.remove(task, [blob.hash]);
    });
  }

  private sendQueues(link: Link): void {
    const { resources, taskCache, roster } = this.device;
    if (!roster.may(link.peer.key, "view")) return;
    const shown = (entry: z.infer<typeof QueueEntry>) =>
      taskCache.shares(entry.task ?? "", link.peer.key) ? entry : { ...entry, task: null };
    const value = resources
      .queues()
      .map(({ name, holder, waiters }) => ({ name, holder: holder && shown(holder), waiters: waiters.map(shown) }));
    link.send("queues", { value });
  }

  private sendModelWaits(link: Link): void {
    const { modelWaits, taskCache } = this.device;
    const shared = Object.entries(modelWaits.byTask()).filter(([task]) => taskCache.shares(task, link.peer.key));
    link.send("model-waits", { value: Object.fromEntries(shared) });
  }

  private sendServers(link: Link): void {
    const { host, taskCache } = this.device;
    const all = Object.entries(host?.servers?.ports() ?? {});
    const value = Object.fromEntries(all.filter(([task]) => taskCache.shares(task, link.peer.key)));
    if (host?.servers) link.send("servers", { value });
  }

  private feed(link: Link): void {
    const { taskCache, key, platform, streamed, live } = this.device;
    const mayHear = ({ task }: LivePiece) =>
      taskCache.summaries.get(task)?.owner === key && taskCache.shares(task, link.peer.key);
    const feed = new LiveFeed(platform.clock, live, {
      charsPerSecond: LIVE_CHARS_PER_SECOND,
      isBehind: () => link.buffered >= LIVE_BACKLOG_BYTES,
      send: (piece) => link.send("live", { value: extendLive(undefined, piece, 0) }),
    });
    const forward = (piece: LivePiece) => mayHear(piece) && feed.push(piece);
    link.closed.on(streamed.on(forward));
    link.closed.on(() => feed.close());
    for (const piece of live.values()) forward(piece);
  }
}
