/** Sends each new alert of this device's tasks, once, to the subscribed phones and to ntfy. */

import * as z from "zod/mini";
import { base64 } from "../../../sync/bytes";
import type { Mesh } from "../../../sync/mesh";
import { messageOf, Refusal, type RefusalCode, refusalCodeOf } from "../../../sync/refusal";
import { SerialQueue } from "../../../sync/serial-queue";
import type { Device } from "../../agent/device/device";
import type { Task } from "../../agent/device/loaded-task";
import { Delivery, type PushStatus, PushTarget, Subscription, taskPath } from "../../task/messages/peer-calls";
import { type Alert, alertsOf } from "../../task/view/alerts";
import { sendNtfy, sendPush } from "./delivery";
import { NotifyTurns } from "./notify-turns";

/** An older alert, such as one that arrives after a night offline, is not sent. */
export const FRESH_MS = 10 * 60_000;
const RETRY_MS = [2000, 15_000, 60_000];
const NTFY = "ntfy";
const PUBLIC_NTFY = "https://ntfy.sh";

/** `to` is an ntfy topic's address or a push subscription; null once the push service has ended it. */
const Destination = z.object({
  to: z.nullable(z.union([z.string(), PushTarget, Subscription])),
  since: z.number(),
  last: z.nullable(Delivery),
});

const Saved = z.object({
  /** For a subscription that has no `sender`, as before groups. */
  keys: z.optional(z.object({ publicKey: z.string(), privateKey: z.string() })),
  /** By device key, or under `NTFY`. */
  outlets: z.record(z.string(), Destination),
  /** The time of each fresh alert that has been sent. */
  told: z.record(z.string(), z.number()),
});
type Saved = z.infer<typeof Saved>;

type Message = Pick<Alert, "headline" | "detail"> & { task: string };

type NotifyingDevice = Pick<Device, "self" | "roster" | "platform" | "taskCache" | "list">;

/** Somewhere that notifications go. */
export interface Outlet {
  by: string;
  to: string;
  last: Delivery | null;
  /** Notes how it went, for the next `last`. */
  send(headline: string, detail: string): Promise<unknown>;
}

export class Notifier {
  /** The chats, which show an alert by sending the task's own message anew. */
  otherOutlets: () => Outlet[] = () => [];
  private readonly serial = new SerialQueue();
  private readonly turns: NotifyTurns;

  private constructor(
    private readonly device: NotifyingDevice,
    mesh: Mesh,
    private readonly saved: Saved,
    private readonly ownUrl: () => string | undefined,
  ) {
    this.turns = new NotifyTurns(mesh, () => Object.keys(saved.outlets).filter((key) => saved.outlets[key]?.to));
    this.turns.announce();
  }

  static async open(device: NotifyingDevice, mesh: Mesh, ownUrl: () => string | undefined): Promise<Notifier> {
    const json = await device.platform.store.get("notify");
    const saved = json ? Saved.parse(JSON.parse(json)) : { outlets: {}, told: {} };
    const notifier = new Notifier(device, mesh, saved, ownUrl);
    device.taskCache.touched.on((task) => notifier.sendFreshAlerts(task));
    device.roster.changed.on(() => notifier.dropUnpaired());
    // Recovery from a crash may have found an unknown outcome before this was listening.
    for (const { id, needsUser, updatedAt } of device.list())
      if (needsUser && updatedAt > notifier.now() - FRESH_MS)
        await device.taskCache
          .with(id, (t) => notifier.sendFreshAlerts(t))
          .catch((error) => device.platform.report(`notifying of task ${id}`, error));
    return notifier;
  }

  async subscribe(key: string, to: PushTarget | null): Promise<PushStatus> {
    await this.setDestination(key, to);
    return this.pushStatus(key);
  }

  /** Whether this computer, or another that it has heard from, can notify the user. */
  hasOutlets(): boolean {
    const { roster } = this.device;
    return (
      this.status().length > 0 || this.turns.othersHaveChannels() || roster.members.some((key) => roster.isChat(key))
    );
  }

  pushStatus(key: string): PushStatus {
    const destination = this.saved.outlets[key];
    return { subscribed: !!destination?.to, last: destination?.last ?? null };
  }

  /** A topic's name is its only secret, so a server given without one gets a name that cannot be guessed. */
  async useNtfy(address: string | null = PUBLIC_NTFY): Promise<void> {
    if (address === null) return this.setDestination(NTFY, null);
    const url = URL.parse(address);
    if (!url || !/^https?:$/.test(url.protocol) || url.username)
      throw new Refusal(`"${address}" is not an ntfy server or topic. Give an address such as ${PUBLIC_NTFY}.`);
    const current = this.saved.outlets[NTFY]?.to;
    if (url.pathname === "/" && typeof current === "string" && new URL(current).origin === url.origin) return;
    if (url.pathname === "/") url.pathname = `baton-${base64(this.device.platform.crypto.random(16))}`;
    await this.setDestination(NTFY, url.href);
  }

  status() {
    return this.outlets().map(({ by, to, last }) => ({ by, to, last }));
  }

  private outlets(only?: string): Outlet[] {
    const own = Object.entries(this.saved.outlets).filter(([key]) => key === (only ?? key));
    const outlets = own.map(
      ([key, { to, last }]): Outlet => ({
        by: key === NTFY ? "ntfy" : "push",
        to: typeof to === "string" ? to : this.device.roster.name(key),
        last,
        send: (headline, detail) => this.deliver(key, { task: "", headline, detail }),
      }),
    );
    return only ? outlets : [...outlets, ...this.otherOutlets()];
  }

  /** Resolves when the services have answered. The result is in the status. */
  async test(only?: string): Promise<void> {
    const outlets = this.outlets(only);
    if (outlets.length === 0)
      throw new Refusal("No notifications are set up. Turn them on in the phone's settings, or run: baton notify ntfy");
    await Promise.all(outlets.map(({ send }) => send("Notifications work.", this.device.self.card.name)));
  }

  private sendFreshAlerts({ id, state }: Task): void {
    const { outlets, told } = this.saved;
    if (Object.keys(outlets).length === 0) return;
    const oldest = this.now() - FRESH_MS;
    for (const alert of alertsOf(state)) {
      if (alert.at < oldest || alert.id in told) continue;
      for (const [old, at] of Object.entries(told)) if (at < oldest) delete told[old];
      told[alert.id] = alert.at;
      const keys = Object.keys(outlets).filter(
        (key) => alert.at >= (outlets[key]?.since ?? Infinity) && this.turns.isOurs(key, state.term.owner),
      );
      this.inBackground(
        this.save().then(() => Promise.all(keys.map((key) => this.deliverWithRetries(key, id, alert, 0)))),
      );
    }
  }

  /** Tries again while the failure may pass and the alert still stands. */
  private async deliverWithRetries(key: string, task: string, alert: Alert, attempt: number): Promise<void> {
    const { taskCache, roster, platform } = this.device;
    const mayReceive = key === NTFY || (roster.may(key, "link") && taskCache.shares(task, key));
    const isCurrent = await taskCache.with(task, ({ state }) => alertsOf(state).some(({ id }) => id === alert.id));
    if (!mayReceive || (attempt > 0 && !isCurrent)) return;
    const wait = RETRY_MS[attempt];
    if ((await this.deliver(key, { ...alert, task })) !== "passing" || wait === undefined) return;
    platform.clock.after(wait, () => this.inBackground(this.deliverWithRetries(key, task, alert, attempt + 1)));
  }

  /** Notes how it went, and returns the code of a failure. */
  private async deliver(key: string, message: Message): Promise<RefusalCode | undefined> {
    const destination = this.saved.outlets[key];
    if (!destination?.to) return undefined;
    let code: RefusalCode | undefined;
    try {
      await this.send(destination.to, message);
      destination.last = { at: this.now(), error: null };
    } catch (error) {
      this.device.platform.report("sending a notification", error);
      destination.last = { at: this.now(), error: messageOf(error) };
      code = refusalCodeOf(error);
      if (code === "gone" && key !== NTFY) destination.to = null;
    }
    await this.save();
    return code;
  }

  private async send(to: string | PushTarget | Subscription, { task, headline, detail }: Message): Promise<void> {
    const page = this.turns.page() ?? this.ownUrl();
    if (typeof to === "string") return sendNtfy(to, headline, page && page + (task && taskPath(task)));
    const keys = "sender" in to ? to.sender : this.saved.keys;
    if (!keys) throw new Refusal("That subscription is for another computer. Turn notifications on again.");
    return sendPush(to, keys, { task, title: headline, body: detail }, page);
  }

  private setDestination(key: string, to: string | PushTarget | null): Promise<void> {
    const { outlets } = this.saved;
    if (to === null) delete outlets[key];
    else if (!Bun.deepEquals(outlets[key]?.to, to)) outlets[key] = { to, since: this.now(), last: null };
    return this.save();
  }

  private dropUnpaired(): void {
    for (const key of Object.keys(this.saved.outlets))
      if (key !== NTFY && !this.device.roster.allowed[key]) this.inBackground(this.setDestination(key, null));
  }

  private save(): Promise<void> {
    this.turns.announce();
    return this.serial.run(() => this.device.platform.store.set("notify", JSON.stringify(this.saved)));
  }

  private inBackground(work: Promise<unknown>): void {
    work.catch((error) => this.device.platform.report("notifying", error));
  }

  private now(): number {
    return this.device.platform.clock.now();
  }
}
