/**
 * Which devices this one knows, which it lets in, and on what terms. A pass comes from the group's records, or from a
 * pairing with this device alone.
 */
import { Membership } from "./group/membership";
import { hasLapsed, type Pass, passFor } from "./group/passes";
import { type GroupDraft, type GroupRecord, isSignedByAuthor, openRecord, signRecord } from "./group/records";
import { type Action, may, type PassTerms, type Role, type Standing } from "./group/roles";
import { applyMembership, parseSaved, part, type Saved } from "./group/stored";
import { type DeviceCard, type Identity, isGenuine } from "./identity";
import type { Platform } from "./ports";
import { Refusal } from "./refusal";
import { SerialQueue } from "./serial-queue";
import { Signal } from "./signal";

export const MAX_DEVICES = 1000;
/** How stale the stored time of a device's last visit may get. */
const SEEN_EVERY_MS = 60_000;

/** A change in the making. */
interface Draft {
  saved: Saved;
  group: Membership;
}

type Terms = Pick<Pass, "role" | "expires" | "passMs">;

export class Roster {
  readonly changed = new Signal();
  readonly self: DeviceCard;
  group: Membership;
  private readonly serial = new SerialQueue();

  private constructor(
    private readonly identity: Identity,
    private saved: Saved,
    private readonly platform: Platform,
  ) {
    this.self = identity.card;
    const records = saved.group.records.map((signed) => openRecord(platform.crypto, signed));
    this.group = new Membership([this.self.key, ...saved.group.anchors], records);
  }

  static async load(self: Identity, platform: Platform): Promise<Roster> {
    return new Roster(self, parseSaved(await platform.store.get("roster"), self.card, platform.clock.now()), platform);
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
    return this.saved.parted;
  }

  /** The group's other devices. */
  get members(): string[] {
    return Object.keys(this.allowed).filter((key) => this.allowed[key]?.member);
  }

  /** The computers that this device lets in, in the group or not. */
  get computers(): string[] {
    return Object.keys(this.allowed).filter((key) => this.introduced[key]?.kind === "computer");
  }

  /** This device's role in its group. One that is alone may start a group. */
  get ownRole(): Role | undefined {
    return this.members.length === 0 ? "admin" : this.group.members.get(this.self.key)?.role;
  }

  get isAdmin(): boolean {
    return this.ownRole === "admin";
  }

  /** Phones are named for their make, so two that are let in under one name are told apart by the start of the key. */
  name(key: string): string {
    const card = this.introduced[key];
    if (!card) return key.slice(0, 8);
    const isIn = (one: string) => (one === this.self.key || one in this.allowed) && !this.revoked.includes(one);
    const isNamesake = (other: typeof card) => other.key !== key && other.name === card.name && isIn(other.key);
    const isShared = card.kind !== "computer" && isIn(key) && Object.values(this.introduced).some(isNamesake);
    return isShared ? `${card.name}-${key.slice(0, 4)}` : card.name;
  }

  isChat(key: string): boolean {
    return this.introduced[key]?.kind === "chat";
  }

  /** The computer that may sign in a chat account's name. */
  pollerFor(key: string): string | undefined {
    const account = this.introduced[key]?.account;
    return account && this.group.pollerOf(account.bot)?.by;
  }

  standing(key: string): Standing {
    if (key === this.self.key) return "admin";
    if (this.revoked.includes(key)) return "revoked";
    const pass = this.allowed[key];
    if (!pass) return "unpaired";
    return hasLapsed(pass, this.introduced[key]?.kind ?? "phone", this.now) ? "expired" : pass.role;
  }

  /** Whether that device may do this here. */
  may(key: string, action: Action): boolean {
    return may(this.standing(key), action);
  }

  /** Whether this device may do this there, as far as it has been told. That device decides. */
  mayThere(key: string, action: Action): boolean {
    return may(this.allowed[key]?.granted?.role ?? "admin", action);
  }

  /** The keys that a user may mean by a name, an ssh destination or the start of a key. Paired devices hide others. */
  matching(wanted: string, withRevoked = false): string[] {
    const named = Object.values(this.introduced).flatMap(({ key, name }) =>
      name === wanted ||
      this.name(key) === wanted ||
      this.allowed[key]?.url === `ssh:${wanted}` ||
      (wanted.length >= 6 && key.startsWith(wanted))
        ? key
        : [],
    );
    const paired = named.filter((key) => key === this.self.key || key in this.allowed);
    const known = named.filter((key) => !this.revoked.includes(key));
    return paired.length > 0 ? paired : known.length > 0 || !withRevoked ? known : named;
  }

  find(wanted: string, withRevoked = false): string {
    const [match, ...others] = this.matching(wanted, withRevoked);
    if (!match) throw new Refusal(`No device is called "${wanted}". See the list with: baton devices`, "stranger");
    if (others.length === 0) return match;
    const ids = [match, ...others].map((key) => key.slice(0, 8)).join(", ");
    throw new Refusal(`Several devices are called "${wanted}". Use one of their ids: ${ids}`);
  }

  async introduce(cards: DeviceCard[]): Promise<void> {
    const fresh = cards.filter((card) => !this.introduced[card.key]);
    if (fresh.length === 0) return;
    if (Object.keys(this.introduced).length + fresh.length > MAX_DEVICES)
      throw new Refusal(`More than ${MAX_DEVICES} devices were introduced.`);
    if (!fresh.every((card) => isGenuine(this.platform.crypto, card))) throw new Refusal("A device's card is forged.");
    await this.update(({ saved }) => {
      for (const card of fresh) saved.introduced[card.key] = card;
    });
  }

  /** Lets an introduced device in here only. A member keeps the group's terms. */
  allow(key: string, terms: PassTerms & Partial<Pass>): Promise<void> {
    return this.update(({ saved }) => {
      this.requireUnrevoked(key);
      saved.allowed[key] = { ...saved.allowed[key], ...terms, seen: this.now };
    });
  }

  /** Admits an introduced device to the group, or changes its terms there. */
  admit(key: string, terms: Terms, more: Partial<Pass> = {}): Promise<void> {
    return this.update((draft) => {
      this.requireUnrevoked(key);
      if (key === this.self.key) throw new Refusal("A device cannot change its own pass. Do it on another admin.");
      this.requireAdmin();
      if (this.isChat(key) && terms.role !== "view" && terms.role !== "steer")
        throw new Refusal("A chat account can have the role view or steer.");
      this.forgetFormerGroup(draft);
      const [version, keeps] = [draft.group.nextVersion(key), draft.group.signedBy(key).map(({ id }) => id)];
      this.sign(draft, { kind: "admit", device: key, version, ...terms, keeps: terms.role === "admin" ? [] : keeps });
      draft.saved.allowed[key] = { ...draft.saved.allowed[key], ...terms, ...more, seen: this.now };
    });
  }

  /** Joins the group of an introduced admin. A computer signs for it, so that the devices it admits will know it too. */
  join(key: string, more: Partial<Pass> = {}): Promise<void> {
    return this.update((draft) => {
      this.requireUnrevoked(key);
      this.forgetFormerGroup(draft);
      const { saved } = draft;
      const terms = { role: "admin", expires: null } as const;
      saved.allowed[key] = { ...saved.allowed[key], ...terms, ...more, seen: this.now };
      if (saved.group.anchors.includes(key)) return;
      saved.group.anchors.push(key);
      draft.group = new Membership([this.self.key, ...saved.group.anchors], draft.group.records);
      if (this.self.kind === "computer")
        this.sign(draft, { kind: "admit", device: key, version: 0, ...terms, keeps: [] });
    });
  }

  /** Leaves the group. `send` is given the record that says so, while there are still links to send it on. */
  leave(send: (record: GroupRecord) => void): Promise<void> {
    return this.update((draft) => {
      const { key } = this.self;
      const keeps = draft.group.signedBy(key).map(({ id }) => id);
      send(this.sign(draft, { kind: "leave", version: draft.group.nextVersion(key), keeps }));
      this.reset(draft);
    });
  }

  /** Stores those of the records that their authors had the right to sign. */
  accept(records: GroupRecord[]): Promise<void> {
    return this.update((draft) => {
      const { key } = this.self;
      const isValid = (record: GroupRecord) =>
        // A revocation that came with no record keeps none of the device's records but those that are here already.
        (!this.revoked.includes(record.by) || this.group.revoked.has(record.by)) &&
        !(record.kind === "revoke" && record.device === key) &&
        !((record.kind === "addresses" || record.kind === "leave") && record.by === key) &&
        isSignedByAuthor(this.platform.crypto, record);
      draft.group = draft.group.accept(records, isValid);
    });
  }

  /** Starts a pass afresh, lapsed or not. A short pass stays short unless `passMs` says otherwise. */
  async renew(key: string, passMs?: number): Promise<void> {
    const [pass, card] = [this.allowed[key], this.introduced[key]];
    if (!pass || !card) return;
    const terms = { role: pass.role, ...passFor(card.kind, this.now, passMs ?? pass.passMs) };
    await (pass.member ? this.admit(key, terms) : this.allow(key, terms));
  }

  /** Notes a visit, which keeps a pass from lapsing. */
  async visit(key: string): Promise<void> {
    const pass = this.allowed[key];
    if (pass && this.may(key, "link") && this.now - pass.seen >= SEEN_EVERY_MS)
      await this.amend(key, { seen: this.now });
  }

  amend(key: string, change: Partial<Pass>): Promise<void> {
    return this.update(({ saved }) => {
      if (saved.allowed[key]) Object.assign(saved.allowed[key], change);
    });
  }

  /** An admin also signs a record of it, which any member can pass on. */
  revoke(keys: readonly string[]): Promise<void> {
    return this.update((draft) => {
      const { group, saved } = draft;
      for (const key of keys) {
        if (!this.introduced[key] || saved.revoked.includes(key) || key === this.self.key) continue;
        saved.revoked.push(key);
        if (this.isAdmin && this.members.length > 0)
          this.sign(draft, { kind: "revoke", device: key, keeps: group.signedBy(key).map(({ id }) => id) });
      }
    });
  }

  /** Ends a pairing that is with this device alone. */
  forget(key: string): Promise<void> {
    return this.update(({ saved }) => void (saved.allowed[key]?.member || part(saved, key, this.now)));
  }

  /** Tells the group where this device listens. */
  publish(urls: string[]): Promise<void> {
    return this.update((draft) => {
      const old = draft.group.addressesOf(this.self.key);
      if (this.members.length === 0 || (old?.urls ?? []).join() === urls.join()) return;
      this.sign(draft, { kind: "addresses", version: Math.max(Math.round(this.now), (old?.version ?? 0) + 1), urls });
    });
  }

  setPage(device: string, url: string | undefined): Promise<void> {
    return this.update((draft) => {
      const { page } = draft.group;
      if (page?.device === device && page.url === url) return;
      this.sign(draft, { kind: "page", version: draft.group.nextVersion(), device, url });
    });
  }

  /** Makes this computer the one that polls a chat bot. */
  claimBot(bot: string): Promise<void> {
    return this.update((draft) => {
      this.requireAdmin();
      this.forgetFormerGroup(draft);
      if (draft.group.pollerOf(bot)?.by === this.self.key) return;
      this.sign(draft, { kind: "poller", version: draft.group.nextVersion(bot), bot, ignorable: true });
    });
  }

  private requireAdmin(): void {
    if (!this.isAdmin) throw new Refusal(`${this.self.name} is not an admin of its group. Do that on one.`);
  }

  private get now(): number {
    return this.platform.clock.now();
  }

  private requireUnrevoked(key: string): void {
    if (this.revoked.includes(key))
      throw new Refusal(`${this.name(key)} was revoked. Run \`baton pair\` on this device, and join from that one.`);
  }

  private sign(draft: Draft, statement: GroupDraft): GroupRecord {
    const record = signRecord(this.platform.crypto, this.identity, this.now, statement);
    draft.group = draft.group.with([record]);
    return record;
  }

  /** A device that is the last of a group starts afresh, with no role left over from it. */
  private forgetFormerGroup(draft: Draft): void {
    const hasJoined = draft.saved.group.anchors.length > 0 || draft.group.members.get(this.self.key)?.record;
    if (hasJoined && this.members.length === 0) this.reset(draft);
  }

  /** The revocations stay in `revoked`. */
  private reset(draft: Draft): void {
    draft.saved.group.anchors = [];
    draft.group = new Membership([this.self.key], []);
  }

  private update(change: (draft: Draft) => void): Promise<void> {
    return this.serial.run(async () => {
      const draft = { saved: structuredClone(this.saved), group: this.group };
      change(draft);
      applyMembership(draft.saved, this.group, draft.group, this.now);
      const json = JSON.stringify(draft.saved);
      if (json === JSON.stringify(this.saved)) return;
      await this.platform.store.set("roster", json);
      this.saved = draft.saved;
      this.group = draft.group;
      this.changed.emit();
    });
  }
}
