/** Revokes a device, and asks each computer whether it has too. Nothing is reported that a computer has not confirmed. */
import * as z from "zod/mini";
import type { Mesh } from "../../../sync/mesh";
import type { Clock } from "../../../sync/ports";
import { Hash, TaskId } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import type { Roster } from "../../../sync/roster";
import type { Revocation } from "../../task/view/revocation";

/** How long a revocation waits for the device to confirm the end of its leases. */
export const DISMISSAL_MS = 2000;

const Answer = z.object({ isRevoked: z.boolean(), wasPaired: z.boolean(), namesakes: z.array(Hash) });

/** Before groups, a phone had one key for each computer whose page it opened, all under the same name. */
function answerOf(roster: Roster, key: string): z.infer<typeof Answer> {
  const { name, kind } = roster.introduced[key] ?? {};
  const isNamesake = (other: string) => roster.name(other) === name && roster.introduced[other]?.kind === kind;
  const namesakes = Object.keys(roster.allowed).filter((other) => other !== key && isNamesake(other));
  return { isRevoked: roster.revoked.includes(key), wasPaired: key in roster.parted, namesakes };
}

export function serveRevocations(mesh: Mesh): void {
  mesh.handle("revocation", Hash, (_, key) => ({ value: answerOf(mesh.roster, key) }), "link");
}

/** Has each computer in reach end its leases with that one. Resolves with the tasks whose leases have not ended. */
export async function dismiss(mesh: Mesh, clock: Clock, key: string, here?: (key: string) => Promise<string[]>) {
  const { roster } = mesh;
  const leased: Revocation["leased"] = [];
  if (!roster.computers.includes(key)) return leased;
  const note = (owner: string, tasks: unknown = []) => {
    for (const task of z.array(TaskId).parse(tasks)) leased.push({ task, owner: roster.name(owner) });
  };
  const asked = roster.computers
    .filter((other) => other !== key)
    .map(async (other) => note(other, (await mesh.linkTo(other)?.call("dismiss", { value: key }))?.value));
  const { promise, resolve } = Promise.withResolvers<void>();
  const cancel = clock.after(DISMISSAL_MS * 1.5, resolve);
  // No failure or silence of theirs may keep the device from being revoked.
  await Promise.race([
    promise,
    Promise.allSettled([...asked, here?.(key).then((tasks) => note(roster.self.key, tasks))]),
  ]);
  cancel();
  return leased;
}

/** `leased` is what `dismiss` gave. */
export async function revoke(mesh: Mesh, key: string, leased: Revocation["leased"] = []): Promise<Revocation> {
  const { roster } = mesh;
  if (key === roster.self.key) throw new Refusal(`${roster.name(key)} cannot revoke itself. Do it on another device.`);
  const admitted = roster.members.filter((other) => {
    const record = roster.group.members.get(other)?.record;
    return record?.by === key && record.version > 0;
  });
  const phones = roster.members.filter((other) => roster.introduced[other]?.kind === "phone");
  const exposed = roster.group.page?.device === key ? phones : [];
  await roster.revoke([key]);
  await mesh.reach(roster.computers);
  // The revocation went ahead on each link, and a device takes a link's messages in order.
  const ask = async (computer: string) =>
    Answer.parse((await mesh.linkTo(computer)?.call("revocation", { value: key }))?.value);
  const { computers } = roster;
  const answers = (await Promise.allSettled(computers.map(ask))).map((one) =>
    one.status === "fulfilled" ? one.value : undefined,
  );
  const others = computers.map((computer, at) => {
    const answer = answers[at];
    const confirmed = answer?.wasPaired ? "done" : "stranger";
    const isRefused = answer ? !answer.isRevoked : !roster.mayThere(computer, "manage");
    return { name: roster.name(computer), state: isRefused ? "ignored" : answer ? confirmed : "later" } as const;
  });
  const namesakes = [roster.self.key, ...computers].flatMap((on, at) =>
    ((at === 0 ? answerOf(roster, key) : answers[at - 1])?.namesakes ?? []).map((other) => ({ other, on })),
  );
  return {
    name: roster.name(key),
    others,
    namesakes: [...Map.groupBy(namesakes, ({ other }) => other)]
      .filter(([other]) => other !== roster.self.key)
      .map(([other, all]) => ({ id: other.slice(0, 8), on: all.map(({ on }) => roster.name(on)) })),
    admitted: admitted.map((other) => roster.name(other)),
    exposed: exposed.map((other) => roster.name(other)),
    leased,
  };
}

/** The pairings that a revoked device would lose by taking a new key: those that nothing shows to have ended. */
export function pairingsAtStake({ roster, troubles, links }: Mesh, revokerDh: string): string[] {
  const isLive = (key: string) =>
    [...links].some(({ peer }) => peer.key === key) ||
    (!roster.allowed[key]?.member && troubles.get(key)?.code !== "revoked");
  return Object.keys(roster.allowed)
    .filter((key) => roster.introduced[key]?.dh !== revokerDh && isLive(key))
    .map((key) => roster.name(key));
}

/** Whether a join failed because a known device has revoked this one. Whoever merely wrote a link cannot claim that. */
export const wasRevokedBy = (roster: Roster, dh: string, error: unknown): boolean =>
  error instanceof Refusal &&
  error.code === "revoked" &&
  Object.values(roster.introduced).some((card) => card.dh === dh);
