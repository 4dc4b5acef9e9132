/** This browser as a baton device: its key, its replica and its links. */

import { putBlob } from "../../sync/blobs";
import { hex, unhex } from "../../sync/bytes";
import { identityFrom } from "../../sync/identity";
import { type Bytes, type Clock, type Platform, systemClock } from "../../sync/ports";
import { Refusal } from "../../sync/refusal";
import { Signal } from "../../sync/signal";
import { Device, type NewTask } from "../agent/device/device";
import "../agent/device/network";
import "../agent/device/shared-texts";
import type { Link } from "../../sync/link";
import type { Network } from "../agent/device/network";
import type { Command } from "../task/commands";
import {
  PEER_CALLS,
  type PeerCall,
  type PeerParams,
  type PeerResult,
  type PushTarget,
} from "../task/messages/peer-calls";
import { type Artifact, MAX_ATTACHMENT_BYTES } from "../task/records";
import { HostLoader } from "./host-loader";
import { Passes } from "./passes";
import { nobleCrypto } from "./platform/crypto";
import { type Database, draftKey } from "./platform/database";
import { dialFromPage } from "./platform/dial";
import { reencoded } from "./platform/photo";
import { blobsIn, storeIn } from "./platform/store";
import { modelSettings } from "./preferences";
import { introducePage } from "./push";
import { type PickedFile, SavedInput } from "./saved-input";
import { labels, loadLanguage } from "./wording";

/** How often relative times and the expiry of passes are refreshed. */
const TICK_MS = 15_000;

export async function pick(chosen: File): Promise<PickedFile> {
  const file = await reencoded(chosen);
  if (file.size > MAX_ATTACHMENT_BYTES) throw new Refusal(labels.tooLarge(file.name, MAX_ATTACHMENT_BYTES >> 20));
  const bytes = new Uint8Array(await file.arrayBuffer());
  const type = file.type || "application/octet-stream";
  return { bytes, attachment: { name: file.name, type, size: bytes.length, hash: nobleCrypto.hash(bytes) } };
}

/** A notification quotes its task, so it goes when the task's history does. */
async function closeNotifications(task: string): Promise<void> {
  if (!isSecureContext || !("Notification" in window)) return;
  const worker = await navigator.serviceWorker.getRegistration();
  for (const shown of (await worker?.getNotifications({ tag: task })) ?? []) shown.close();
}

/** A browser looks for a new version only when the page loads, and a phone's app may stay open for weeks. */
async function fetchUpgrade(): Promise<void> {
  const worker = await navigator.serviceWorker?.getRegistration();
  await worker?.update().catch((error) => console.error("fetching the new version", error));
}

export class Phone {
  /** Fires for anything but a task's own records: links, passes, the passing of time. */
  readonly changed = new Signal();
  readonly saved: SavedInput;
  private readonly ticker = setInterval(() => this.changed.emit(), TICK_MS);

  private constructor(
    readonly database: Database,
    readonly device: Device,
    readonly network: Network,
    readonly passes: Passes,
    readonly hostLoader: HostLoader,
    private readonly lifetime: AbortController,
  ) {
    this.saved = new SavedInput(device.platform);
    device.presenceChanged.on(() => {
      passes.update().catch((error) => device.platform.report("noting a pass", error));
      this.changed.emit();
      if ([...network.mesh.troubles.values()].some(({ code }) => code === "version")) void fetchUpgrade();
      if (network.mesh.links.size > 0) void loadLanguage().then((isNew) => isNew && this.changed.emit());
    });
    network.mesh.linked.on((link) => this.greet(link));
    for (const link of network.mesh.links) void this.greet(link);
    hostLoader.changed.on(() => this.changed.emit());

    device.taskCache.changed.on((task) => {
      if (!device.taskCache.summaries.get(task)?.forgotten) return;
      this.saved.forget(draftKey(task));
      closeNotifications(task).catch((error) => device.platform.report("closing a notification", error));
    });
  }

  static async open(database: Database, report: Platform["report"]): Promise<Phone> {
    const crypto = nobleCrypto;
    const store = storeIn(database);
    const lifetime = new AbortController();
    // A closed phone's timers never fire, so it retries nothing, such as a call to the model.
    const after: Clock["after"] = (ms, action) => systemClock.after(ms, () => lifetime.signal.aborted || action());
    const platform = {
      crypto,
      store,
      blobs: blobsIn(database, crypto),
      clock: { ...systemClock, after },
      dial: dialFromPage,
      report,
    };
    const saved = await store.get("key");
    const secret = saved ? unhex(saved) : crypto.random(32);
    if (!saved) await store.set("key", hex(secret));
    const name = /iPhone|iPad|Android/.exec(navigator.userAgent)?.[0] ?? "phone";
    const hostLoader = new HostLoader(database, lifetime.signal);
    hostLoader.host.masker.learn([(await modelSettings(store)).key]);
    const device = await Device.create(platform, identityFrom(crypto, secret, name, "phone"), hostLoader.host);
    await hostLoader.open(device);
    const network = await device.connect();
    return new Phone(database, device, network, await Passes.load(platform, network.mesh), hostLoader, lifetime);
  }

  /** The computers that this phone is paired with. */
  get computers(): string[] {
    return this.device.roster.computers;
  }

  /** Whether that device is this one, or in reach. */
  isLinked(key: string): boolean {
    return key === this.device.key || this.network.mesh.linkTo(key) !== undefined;
  }

  /** For showing controls only: the computer enforces the role. */
  maySteer(key: string): boolean {
    return this.device.roster.mayThere(key, "steer");
  }

  async call<C extends PeerCall>(key: string, topic: C, value?: PeerParams<C>): Promise<PeerResult<C>> {
    const link = this.network.mesh.linkTo(key);
    if (!link) throw new Refusal(labels.outOfReach(this.device.roster.name(key)), "unreachable");
    return PEER_CALLS[topic].result.parse((await link.call(topic, { value })).value) as PeerResult<C>;
  }

  async start(spec: Omit<NewTask, "user" | "attachments">, files: PickedFile[]): Promise<string> {
    await this.hostLoader.masking;
    const attachments = files.length > 0 ? files.map(({ attachment }) => attachment) : undefined;
    return this.device.start({ ...spec, user: this.device.self.card.name, attachments }, (id) =>
      this.storeFiles(id, files),
    );
  }

  async send(task: string, command: Command, files: PickedFile[] = []): Promise<void> {
    await Promise.all([this.storeFiles(task, files), this.hostLoader.masking]);
    await this.device.request(task, command);
  }

  async read(task: string, file: Artifact): Promise<Bytes> {
    await this.network.fetch(task, file, this.device.taskCache.summaries.get(task)?.owner);
    const bytes = await this.device.platform.blobs.read(task, file.hash);
    if (!bytes) throw new Refusal(labels.fileGone);
    return bytes;
  }

  /** Ends every pairing and deletes the key. The tasks stay. This object is then closed: open another. */
  async deleteKey(): Promise<void> {
    await this.leaveAll();
    await this.database.write((writing) => writing.objectStore("values").delete("key"));
  }

  /** The key goes with the tasks: a device that lost its own records could not be told from a clone. */
  async erase(): Promise<void> {
    await this.leaveAll();
    await this.database.erase();
  }

  /** After a sleep or a change of network a link can be dead with no sign of it, so it is made anew. */
  reconnect(): void {
    const { mesh } = this.network;
    for (const link of [...mesh.links]) link.close();
    mesh.connect();
    this.changed.emit();
  }

  close(): void {
    clearInterval(this.ticker);
    this.lifetime.abort();
    this.network.mesh.close();
  }

  /** Null ends the subscription. Computers that are out of reach are told when they next link. */
  async setPush(target: PushTarget | null): Promise<void> {
    await this.device.platform.store.set("push", JSON.stringify(target));
    await Promise.all([...this.network.mesh.links].map((link) => this.greet(link)));
  }

  private greet(link: Link): Promise<unknown> {
    const { store, report } = this.device.platform;
    return introducePage(link, store).catch((error) => link.isOpen && report(`greeting ${link.peer.name}`, error));
  }

  private async leaveAll(): Promise<void> {
    for (const key of this.computers) await this.network.mesh.leave(key);
    this.close();
  }

  private async storeFiles(task: string, files: PickedFile[]): Promise<void> {
    for (const { bytes } of files) await putBlob(this.device.platform.blobs, task, bytes);
  }
}
