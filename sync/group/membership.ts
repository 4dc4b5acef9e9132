/**
 * Who is in the group, as one device sees it: a pure function of the records that it has accepted.
 *
 * Trust starts at the device itself and at those that it joined through, its roots, and spreads along `admit` records
 * that make admins. A record that takes that role away lists which of the device's records stay in force. So the members
 * that it admitted before stay, and whatever it signs afterwards is void, whichever time it claims.
 */
import type { GroupRecord } from "./records";
import { ROLES, type Role } from "./roles";

type Change = GroupRecord<"admit" | "leave">;
type Removal = GroupRecord<"admit" | "leave" | "revoke">;

export interface Member {
  role: Role;
  expires: number | null;
  passMs?: number;
  /** Unset for a root that no record speaks of. */
  record?: GroupRecord<"admit">;
}

const isChange = (record: GroupRecord): record is Change => record.kind === "admit" || record.kind === "leave";
const subjectOf = (record: Removal): string => (record.kind === "leave" ? record.by : record.device);
const isRemoval = (record: GroupRecord): record is Removal =>
  record.kind === "revoke" || record.kind === "leave" || (record.kind === "admit" && record.role !== "admin");

const rankOf = (change: Change): number => (change.kind === "leave" ? -1 : ROLES.indexOf(change.role));
const endOf = (change: Change): number => (change.kind === "admit" && change.expires) || Number.MAX_SAFE_INTEGER;
const byId = (a: GroupRecord, b: GroupRecord): number => (a.id < b.id ? -1 : 1);

/** The highest version first. Of changes made at the same time, the one that gives less. */
const byPrecedence = (a: Change, b: Change): number =>
  b.version - a.version || rankOf(a) - rankOf(b) || endOf(a) - endOf(b) || byId(a, b);

export class Membership {
  /** Revoked devices are left out. */
  readonly members = new Map<string, Member>();
  readonly revoked = new Set<string>();
  /** The records in force. */
  private readonly counted = new Set<GroupRecord>();
  /** For each device that has been an admin, the version of the latest record that made it one. */
  private readonly adminAt = new Map<string, number>();
  /** Once accepted, a removal holds even if its author is removed in turn. */
  private readonly removals: Map<string, Removal[]>;

  constructor(
    private readonly roots: readonly string[],
    readonly records: readonly GroupRecord[],
  ) {
    this.removals = Map.groupBy(records.filter(isRemoval), subjectOf);
    for (const record of records) if (record.kind === "revoke") this.revoked.add(record.device);
    for (const root of roots) this.adminAt.set(root, 0);
    for (let size = -1; size < this.counted.size; ) {
      size = this.counted.size;
      for (const record of records) if (record.kind === "leave" || this.isAuthorized(record)) this.count(record);
    }
    for (const root of roots) this.members.set(root, { role: "admin", expires: null });
    for (const [key, changes] of Map.groupBy([...this.counted].filter(isChange), subjectOf)) this.decide(key, changes);
    for (const key of this.revoked) this.members.delete(key);
  }

  /** The member that serves the phone's page. */
  get page(): { device: string; url: string } | undefined {
    const pages = [...this.counted].filter((record) => record.kind === "page");
    const [latest] = pages.sort((a, b) => b.version - a.version || byId(a, b));
    return latest?.url && this.members.has(latest.device) ? { device: latest.device, url: latest.url } : undefined;
  }

  /** The record of the one member that polls a chat bot. */
  pollerOf(bot: string): GroupRecord<"poller"> | undefined {
    const pollers = [...this.counted].filter((record) => record.kind === "poller");
    const [latest] = pollers.filter((one) => one.bot === bot).sort((a, b) => b.version - a.version || byId(a, b));
    return latest && this.members.has(latest.by) ? latest : undefined;
  }

  addressesOf(key: string): GroupRecord<"addresses"> | undefined {
    return this.records.filter((record) => record.kind === "addresses").find(({ by }) => by === key);
  }

  /** The records in force that a device has signed. */
  signedBy(key: string): GroupRecord[] {
    return [...this.counted].filter(({ by, kind }) => by === key && kind !== "addresses");
  }

  /** The version for a new change to a device, to a bot's poller or, with neither named, to the page. */
  nextVersion(key?: string): number {
    const versions = this.records.map((record) =>
      (isChange(record) && subjectOf(record) === key) ||
      (record.kind === "poller" && record.bot === key) ||
      (record.kind === "page" && !key)
        ? record.version
        : 0,
    );
    return Math.max(0, ...versions) + 1;
  }

  /**
   * Adds those of the records that their authors had the right to sign, removals first. `isValid` is asked last, since
   * it checks a signature.
   */
  accept(offered: readonly GroupRecord[], isValid: (record: GroupRecord) => boolean): Membership {
    const held = new Set(this.records.map(({ id }) => id));
    const ready = offered.filter((record) => !held.has(record.id) && held.add(record.id) && this.mayAccept(record));
    if (ready.length === 0) return this;
    const next = ready.some(isRemoval) ? ready.filter(isRemoval) : ready;
    const rest = offered.filter((record) => !next.includes(record));
    return this.with(next.filter(isValid)).accept(rest, isValid);
  }

  /** Only a device's latest addresses are kept. */
  with(added: readonly GroupRecord[]): Membership {
    const all = [...this.records, ...added];
    const isSuperseded = (old: GroupRecord) =>
      old.kind === "addresses" &&
      added.some((one) => one.kind === "addresses" && one.by === old.by && one.version > old.version);
    return new Membership(
      this.roots,
      all.filter((record) => !isSuperseded(record)),
    );
  }

  private mayAccept(record: GroupRecord): boolean {
    const { by } = record;
    if (record.kind === "addresses")
      return this.members.has(by) && record.version > (this.addressesOf(by)?.version ?? -1);
    if (record.kind === "leave") return this.members.has(by) && record.version === this.nextVersion(by);
    if (record.kind !== "revoke") return this.isAuthorized(record);
    // Two admins that revoke each other are both out, whichever was heard first.
    const isMutual = this.removals.get(by)?.some((other) => other.kind === "revoke" && other.by === record.device);
    return this.isAuthorized(record) || (!!isMutual && this.adminAt.has(by) && !this.revoked.has(record.device));
  }

  private isAuthorized(record: GroupRecord): boolean {
    const since = this.adminAt.get(record.by);
    if (since === undefined || (record.kind === "admit" && record.device === record.by)) return false;
    const spares = (removal: Removal) =>
      (removal.kind !== "revoke" && removal.version < since) || removal.keeps.includes(record.id);
    return (this.removals.get(record.by) ?? []).every(spares);
  }

  private count(record: GroupRecord): void {
    this.counted.add(record);
    if (record.kind === "admit" && record.role === "admin")
      this.adminAt.set(record.device, Math.max(record.version, this.adminAt.get(record.device) ?? 0));
  }

  private decide(key: string, changes: Change[]): void {
    const [best] = changes.sort(byPrecedence);
    const demotions = (this.removals.get(key) ?? []).filter(isChange);
    const [record] = best && !isRemoval(best) ? [best, ...demotions].sort(byPrecedence) : [best];
    if (record?.kind !== "admit") this.members.delete(key);
    else this.members.set(key, { role: record.role, expires: record.expires, passMs: record.passMs, record });
  }
}
