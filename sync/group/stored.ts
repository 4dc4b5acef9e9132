/** The roster as it is stored, and how its passes follow from the group's records. */
import * as z from "zod/mini";
import { DeviceCard } from "../identity";
import { Hash } from "../record";
import type { Membership } from "./membership";
import { hasLapsed, PASS_IDLE_MS, Pass } from "./passes";
import { Signed } from "./records";

const Stored = z.object({
  introduced: z.record(Hash, DeviceCard),
  allowed: z.record(Hash, Pass),
  revoked: z.array(Hash),
  parted: z.optional(z.record(Hash, z.number())),
  /** Absent before groups. `anchors` are the devices that this one joined through. */
  group: z.optional(z.object({ self: Hash, anchors: z.array(Hash), records: z.array(Signed) })),
});
export type Saved = Required<z.infer<typeof Stored>>;

export function parseSaved(json: string | undefined, self: DeviceCard, now: number): Saved {
  const stored = json ? Stored.parse(JSON.parse(json)) : Stored.parse({ introduced: {}, allowed: {}, revoked: [] });
  const { group = { self: self.key, anchors: [], records: [] }, parted = {} } = stored;
  // Before groups, a computer's pass lapsed from disuse too. One that has stays so.
  for (const pass of stored.group ? [] : Object.values(stored.allowed))
    if (pass.expires !== null && hasLapsed(pass, "phone", now))
      pass.expires = Math.min(pass.expires, pass.seen + PASS_IDLE_MS);
  // A device that has taken a new key still knows the group that its former key did.
  if (group.self !== self.key && group.records.length > 0) group.anchors.push(group.self);
  stored.introduced[self.key] = self;
  return { ...stored, parted, group: { ...group, self: self.key } };
}

export function part(saved: Saved, key: string, now: number): void {
  if (saved.allowed[key]) saved.parted[key] = now;
  delete saved.allowed[key];
}

/** Gives each member a pass on the group's terms, which replaces any pairing with this device alone. */
export function applyMembership(saved: Saved, before: Membership, group: Membership, now: number): void {
  const { self } = saved.group;
  saved.group.records = group.records.map(({ signed }) => signed);
  saved.revoked = [...new Set([...saved.revoked, ...group.revoked])];
  for (const [key, { member }] of Object.entries(saved.allowed))
    if (saved.revoked.includes(key) || (member && !group.members.has(key))) part(saved, key, now);
  const own = group.members.get(self);
  const isOwnNew = own?.record?.id !== before.members.get(self)?.record?.id;
  for (const [key, { role, expires, passMs, record }] of group.members) {
    if (key === self || !saved.introduced[key] || saved.revoked.includes(key)) continue;
    const old = saved.allowed[key];
    const granted = own && (!old?.granted || (isOwnNew && !old.granted.member)) ? own : undefined;
    saved.allowed[key] = {
      ...old,
      ...{ role, expires, passMs, member: true },
      seen: Math.max(old?.seen ?? 0, record ? Math.min(record.at, now) : (old?.seen ?? now)),
      granted: granted ? { role: granted.role, expires: granted.expires } : old?.granted,
    };
  }
}
