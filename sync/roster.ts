/** Which devices this one knows, which it lets in, and on what terms. */
import * as z from "zod/mini";
import { DeviceCard, isGenuine } from "./identity";
import type { Platform } from "./ports";
import { Hash } from "./record";
import { Refusal } from "./refusal";
import { SerialQueue } from "./serial-queue";
import { Signal } from "./signal";

const DAY_MS = 86_400_000;
export const PASS_IDLE_MS = 7 * DAY_MS;
export const PASS_MAX_MS = 90 * DAY_MS;
export const MAX_DEVICES = 1000;
/** How stale the stored time of a device's last visit may get. */
const SEEN_EVERY_MS = 60_000;

export const Role = z.enum(["view", "steer", "admin"]);
export type Role = z.infer<typeof Role>;

/** What one device lets another do. `expires` is null for the device that issued the invitation. */
export const PassTerms = z.object({ role: Role, expires: z.nullable(z.number()) });
export type PassTerms = z.infer<typeof PassTerms>;

const Pass = z.extend(PassTerms, {
  seen: z.number(),
  /** How long it was given for, and so how long a renewal lasts. */
  passMs: z.optional(z.number()),
  /** Where it reaches this device, if it is the one that dials. */
  via: z.optional(z.string()),
  /** Where to reach it, if this device is the one that dials. */
  url: z.optional(z.string()),
  /** What it last said this device may do there. */
  granted: z.optional(PassTerms),
});
export type Pass = z.infer<typeof Pass>;

const Saved = z.object({
  introduced: z.record(Hash, DeviceCard),
  allowed: z.record(Hash, Pass),
  revoked: z.array(Hash),
  parted: z.optional(z.record(Hash, z.number())),
});
type Saved = z.infer<typeof Saved>;

export type Standing = Role | "unpaired" | "revoked" | "expired";

export const hasLapsed = ({ expires, seen }: Pick<Pass, "expires" | "seen">, now: number): boolean =>
  expires !== null && (now >= expires || now - seen >= PASS_IDLE_MS);

export class Roster {
  readonly changed = new Signal();
  private readonly serial = new SerialQueue();

  private constructor(
    readonly self: DeviceCard,
    private saved: Saved,
    private readonly platform: Platform,
  ) {}

  static async load(self: DeviceCard, platform: Platform): Promise<Roster> {
    const json = await platform.store.get("roster");
    const saved = json ? Saved.parse(JSON.parse(json)) : { introduced: {}, allowed: {}, revoked: [] };
    saved.introduced[self.key] = self;
    return new Roster(self, saved, platform);
  }

  /** Every device whose records may appear in a history. It only grows, and gives no rights. */
  get introduced(): Readonly<Record<string, DeviceCard>> {
    return this.saved.introduced;
  }

  get allowed(): Readonly<Record<string, Pass>> {
    return this.saved.allowed;
  }

  get revoked(): readonly string[] {
    return this.saved.revoked;
  }

  /** When each former peer was revoked or forgotten. */
  get parted(): Readonly<Record<string, number>> {
    return this.saved.parted ?? {};
  }

  name(key: string): string {
    return this.introduced[key]?.name ?? key.slice(0, 8);
  }

  standing(key: string): Standing {
    if (key === this.self.key) return "admin";
    if (this.revoked.includes(key)) return "revoked";
    const pass = this.allowed[key];
    if (!pass) return "unpaired";
    return hasLapsed(pass, this.platform.clock.now()) ? "expired" : pass.role;
  }

  mayLink(key: string): boolean {
    return Role.safeParse(this.standing(key)).success;
  }

  /** The key of the device that a user means by a name or the start of a key. Paired devices come first. */
  find(wanted: string): string {
    const known = Object.values(this.introduced).filter(({ key }) => !this.revoked.includes(key));
    const named = known.filter(({ key, name }) => name === wanted || (wanted.length >= 6 && key.startsWith(wanted)));
    const paired = named.filter(({ key }) => this.standing(key) !== "unpaired");
    const [match, ...others] = paired.length > 0 ? paired : named;
    if (!match) throw new Refusal(`No device is called "${wanted}". See the list with: baton devices`);
    if (others.length === 0) return match.key;
    const ids = [match, ...others].map(({ key }) => key.slice(0, 8)).join(", ");
    throw new Refusal(`Several devices are called "${wanted}". Use one of their ids: ${ids}`);
  }

  async introduce(cards: DeviceCard[]): Promise<void> {
    const fresh = cards.filter((card) => !this.introduced[card.key]);
    if (fresh.length === 0) return;
    if (Object.keys(this.introduced).length + fresh.length > MAX_DEVICES)
      throw new Refusal(`More than ${MAX_DEVICES} devices were introduced.`);
    if (!fresh.every((card) => isGenuine(this.platform.crypto, card))) throw new Refusal("A device's card is forged.");
    await this.update((next) => {
      for (const card of fresh) next.introduced[card.key] = card;
    });
  }

  /** Lets an introduced device in, or changes its pass. Never undoes a revocation. */
  allow(key: string, terms: PassTerms & Partial<Pass>): Promise<void> {
    return this.update((next) => {
      if (next.revoked.includes(key))
        throw new Refusal(`${this.name(key)} was revoked. Run \`baton pair\` on this device, and join from that one.`);
      next.allowed[key] = { ...next.allowed[key], ...terms, seen: this.platform.clock.now() };
    });
  }

  /** Starts a pass afresh, lapsed or not. A short pass stays short unless `passMs` says otherwise. */
  renew(key: string, passMs?: number): Promise<void> {
    return this.update((next) => {
      const pass = next.allowed[key];
      if (!pass || pass.expires === null) return;
      pass.passMs = Math.min(passMs ?? pass.passMs ?? Infinity, PASS_MAX_MS);
      pass.seen = this.platform.clock.now();
      pass.expires = pass.seen + pass.passMs;
    });
  }

  /** Notes a visit, which keeps a pass from lapsing. */
  async visit(key: string): Promise<void> {
    const pass = this.allowed[key];
    const now = this.platform.clock.now();
    if (!pass || hasLapsed(pass, now) || now - pass.seen < SEEN_EVERY_MS) return;
    await this.amend(key, { seen: now });
  }

  amend(key: string, change: Partial<Pass>): Promise<void> {
    return this.update((next) => {
      if (next.allowed[key]) Object.assign(next.allowed[key], change);
    });
  }

  async revoke(keys: string[]): Promise<void> {
    const fresh = keys.filter((key) => this.introduced[key] && !this.revoked.includes(key));
    if (fresh.length === 0) return;
    await this.update((next) => {
      next.revoked = [...new Set([...next.revoked, ...fresh])];
      for (const key of fresh) this.part(next, key);
    });
  }

  /** Stops letting a device in, here only. */
  forget(key: string): Promise<void> {
    return this.update((next) => this.part(next, key));
  }

  private part(next: Saved, key: string): void {
    if (next.allowed[key]) next.parted = { ...next.parted, [key]: this.platform.clock.now() };
    delete next.allowed[key];
  }

  private update(change: (next: Saved) => void): Promise<void> {
    return this.serial.run(async () => {
      const next = structuredClone(this.saved);
      change(next);
      await this.platform.store.set("roster", JSON.stringify(next));
      this.saved = next;
      this.changed.emit();
    });
  }
}
