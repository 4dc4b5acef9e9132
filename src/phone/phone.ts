/** This browser as a baton device: its key, its replica and its links. */

import { putBlob } from "../../sync/blobs";
import { hex, unhex } from "../../sync/bytes";
import { identityFrom } from "../../sync/identity";
import { type Bytes, type Clock, type Platform, systemClock } from "../../sync/ports";
import { Refusal } from "../../sync/refusal";
import { Signal } from "../../sync/signal";
import { Device, type NewTask } from "../agent/device/device";
import "../agent/device/network";
import type { Network } from "../agent/device/network";
import type { Command } from "../task/commands";
import { PEER_CALLS, type PeerCall, type PeerParams, type PeerResult } from "../task/messages/peer-calls";
import { type Artifact, type Attachment, MAX_ATTACHMENT_BYTES } from "../task/records";
import { Owning } from "./owning";
import { Passes } from "./passes";
import { nobleCrypto } from "./platform/crypto";
import type { Database } from "./platform/database";
import { dialFromPage } from "./platform/dial";
import { redrawn } from "./platform/photo";
import { blobsIn, storeIn } from "./platform/store";
import { modelSettings } from "./preferences";
import { loadLanguage, say } from "./wording";

/** How often times and passes are looked at again. */
const TICK_MS = 15_000;

/** A file that the user picked, read but not yet stored. */
export interface Picked {
  attachment: Attachment;
  bytes: Bytes;
}

export async function pick(chosen: File): Promise<Picked> {
  const file = await redrawn(chosen);
  if (file.size > MAX_ATTACHMENT_BYTES) throw new Refusal(say.tooLarge(file.name, MAX_ATTACHMENT_BYTES >> 20));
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
  private readonly ticker = setInterval(() => this.changed.emit(), TICK_MS);

  private constructor(
    readonly database: Database,
    readonly device: Device,
    readonly network: Network,
    readonly passes: Passes,
    readonly owning: Owning,
    private readonly life: AbortController,
  ) {
    device.presenceChanged.on(() => {
      passes.note().catch((error) => device.platform.report("noting a pass", error));
      this.changed.emit();
      if ([...network.mesh.troubles.values()].some(({ code }) => code === "version")) void fetchUpgrade();
    });
    owning.changed.on(() => this.changed.emit());
    const learnAndShow = (task: string) =>
      loadLanguage(device.taskCache.summaries.get(task)?.language ?? "en").then(
        (isNew) => isNew && this.changed.emit(),
      );
    for (const task of device.taskCache.summaries.keys()) void learnAndShow(task);
    device.taskCache.changed.on((task) => {
      void learnAndShow(task);
      if (!device.taskCache.summaries.get(task)?.forgotten) return;
      closeNotifications(task).catch((error) => device.platform.report("closing a notification", error));
    });
  }

  static async open(database: Database, report: Platform["report"]): Promise<Phone> {
    const crypto = nobleCrypto;
    const store = storeIn(database);
    const life = new AbortController();
    // Whatever a closed phone would have tried again, such as a call to the model, never comes due.
    const after: Clock["after"] = (ms, action) => systemClock.after(ms, () => life.signal.aborted || action());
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
    const owning = new Owning(database, life.signal);
    owning.host.masker.learn([(await modelSettings(store)).key]);
    const device = await Device.create(platform, identityFrom(crypto, secret, name, "phone"), owning.host);
    await owning.open(device);
    const network = await device.connect();
    return new Phone(database, device, network, await Passes.load(platform, network.mesh), owning, life);
  }

  /** The computers that this phone is paired with. */
  get computers(): string[] {
    return Object.keys(this.device.roster.allowed);
  }

  /** Whether that device is this one, or in reach. */
  isLinked(key: string): boolean {
    return key === this.device.key || this.network.mesh.linkTo(key) !== undefined;
  }

  /** For showing controls only: the computer enforces the role. */
  maySteer(key: string): boolean {
    return this.device.roster.allowed[key]?.granted?.role !== "view";
  }

  async call<C extends PeerCall>(key: string, topic: C, value?: PeerParams<C>): Promise<PeerResult<C>> {
    const link = this.network.mesh.linkTo(key);
    if (!link) throw new Refusal(say.outOfReach(this.device.roster.name(key)), "unreachable");
    return PEER_CALLS[topic].result.parse((await link.call(topic, { value })).value) as PeerResult<C>;
  }

  start(spec: Omit<NewTask, "user" | "attachments">, files: Picked[]): Promise<string> {
    const attachments = files.length > 0 ? files.map(({ attachment }) => attachment) : undefined;
    return this.device.start({ ...spec, user: this.device.self.card.name, attachments }, (id) => this.keep(id, files));
  }

  async send(task: string, command: Command, files: Picked[] = []): Promise<void> {
    await this.keep(task, files);
    await this.device.request(task, command);
  }

  async read(task: string, file: Artifact): Promise<Bytes> {
    await this.network.fetch(task, file, this.device.taskCache.summaries.get(task)?.owner);
    const bytes = await this.device.platform.blobs.read(task, file.hash);
    if (!bytes) throw new Refusal(say.fileGone);
    return bytes;
  }

  /** Ends every pairing and deletes the key. The tasks stay. This object is then spent: open another. */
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
  relink(): void {
    const { mesh } = this.network;
    for (const link of [...mesh.links]) link.close();
    mesh.connect();
    this.changed.emit();
  }

  close(): void {
    clearInterval(this.ticker);
    this.life.abort();
    this.network.mesh.close();
  }

  private async leaveAll(): Promise<void> {
    for (const key of this.computers) await this.network.mesh.leave(key);
    this.close();
  }

  private async keep(task: string, files: Picked[]): Promise<void> {
    for (const { bytes } of files) await putBlob(this.device.platform.blobs, task, bytes);
  }
}
