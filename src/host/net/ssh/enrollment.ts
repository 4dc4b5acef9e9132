/** Pairs over ssh. The session has already proved who is at each end, so the two daemons only exchange cards. */
import * as z from "zod/mini";
import { Role } from "../../../../sync/group/roles";
import { DeviceCard } from "../../../../sync/identity";
import type { Mesh } from "../../../../sync/mesh";
import type { Platform } from "../../../../sync/ports";
import { Hash } from "../../../../sync/record";
import { Refusal } from "../../../../sync/refusal";
import { until } from "../../../../sync/signal";
import type { SshHost } from "./command";

const LINK_MS = 45_000;

/** What the adding device tells the host. With `only`, it is no admin, and cannot admit the host to its group. */
export const Enrollment = z.object({ card: DeviceCard, role: Role, only: z.boolean(), revoked: z.array(Hash) });
export type Enrollment = z.infer<typeof Enrollment>;

export const Enrolled = z.object({ card: DeviceCard, hasGroup: z.boolean() });
export type Enrolled = z.infer<typeof Enrolled>;

/** The host's side. Null if the group has revoked its key. */
export async function enrollHere(mesh: Mesh, { card, role, only, revoked }: Enrollment): Promise<Enrolled | null> {
  const { roster } = mesh;
  if (card.key === roster.self.key) throw new Refusal("That is this very device.");
  if (revoked.includes(roster.self.key)) return null;
  const hasGroup = mesh.hasOtherGroup(card.dh);
  await roster.introduce([card]);
  if (only || (hasGroup && role !== "admin"))
    await roster.allow(card.key, { role: "admin", expires: null, only: true });
  else await roster.join(card.key);
  return { card: roster.self, hasGroup };
}

/** The adding device's side. Resolves once the host has linked. A member keeps its role unless one is given. */
export async function addHost(
  mesh: Mesh,
  { store, clock }: Platform,
  host: SshHost,
  { card, hasGroup }: Enrolled,
  role: Role | undefined,
) {
  const { roster } = mesh;
  const { key } = card;
  const url = `ssh:${host.destination}`;
  await store.set(`ssh ${host.destination}`, JSON.stringify(host));
  for (const other of roster.computers)
    if (other !== key && roster.allowed[other]?.url === url) await roster.amend(other, { url: undefined });
  if (roster.allowed[key]?.member && !role) await roster.amend(key, { url });
  else await mesh.admission.letIn(card, { role: role ?? "worker" }, hasGroup, { url });
  mesh.troubles.delete(key);
  mesh.connect();
  const isSettled = () =>
    !!mesh.linkTo(key) || (mesh.troubles.get(key)?.code ?? "unreachable") !== "unreachable" || undefined;
  await until([mesh.changed], isSettled, { clock, ms: LINK_MS });
  if (!mesh.linkTo(key))
    throw new Refusal(
      `${card.name} is paired, but has not linked yet. ${mesh.troubles.get(key)?.message ?? ""} baton keeps trying.`,
    );
  return { name: card.name, role: roster.allowed[key]?.role, member: !!roster.allowed[key]?.member };
}
