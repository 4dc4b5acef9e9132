/**
 * Tells a phone where to find a second computer, outside its group, that has let it in. A computer that both are paired with carries the
 * address, and nothing else: the second computer's own user gave the pass.
 */

import * as z from "zod/mini";
import type { Link } from "../../../sync/link";
import type { Mesh } from "../../../sync/mesh";
import type { Platform } from "../../../sync/ports";
import { Hash } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import { SerialQueue } from "../../../sync/serial-queue";

const Address = z.url({ protocol: /^https?$/ }).check(z.maxLength(2048));
const Referral = z.object({ phone: Hash, computer: Hash, url: Address });
type Referral = z.infer<typeof Referral>;

export function serveReferrals(mesh: Mesh, platform: Pick<Platform, "store" | "report">): void {
  const { roster } = mesh;
  const mayRefer = ({ peer }: Link) => peer.kind === "computer" && roster.may(peer.key, "steer");
  if (roster.self.kind === "phone") {
    mesh.handle("referral", Referral, async (link, { computer, url }) => {
      if (!mayRefer(link) || roster.introduced[computer]?.kind !== "computer") throw new Refusal("No such computer.");
      if (!mesh.linkTo(computer)) await roster.allow(computer, { role: "admin", expires: null, url });
      mesh.connect();
      return undefined;
    });
    return;
  }

  const serial = new SerialQueue();
  const waiting = async () => z.array(Referral).parse(JSON.parse((await platform.store.get("referrals")) ?? "[]"));
  /** Drops the referral between these two, and keeps `next` in its place. */
  const replace = ({ phone, computer }: Referral, ...next: Referral[]) =>
    serial.run(async () => {
      const others = (await waiting()).filter((other) => other.phone !== phone || other.computer !== computer);
      await platform.store.set("referrals", JSON.stringify([...others, ...next]));
    });
  async function deliver(link: Link): Promise<void> {
    for (const referral of await waiting()) {
      if (referral.phone !== link.peer.key) continue;
      if (roster.may(referral.computer, "link")) await link.call("referral", { value: referral });
      await replace(referral);
    }
  }
  const deliverTo = (link: Link | undefined) => {
    if (link?.peer.kind !== "phone") return;
    deliver(link).catch((error) => link.isOpen && platform.report(`referring ${link.peer.name}`, error));
  };

  mesh.linked.on(deliverTo);
  mesh.handle("refer", z.omit(Referral, { computer: true }), async (link, { phone, url }) => {
    if (!mayRefer(link) || !roster.may(phone, "link") || roster.introduced[phone]?.kind !== "phone")
      return { value: false };
    const referral = { phone, url, computer: link.peer.key };
    await replace(referral, referral);
    deliverTo(mesh.linkTo(phone));
    return { value: true };
  });
}

/** Returns the names of the computers that will pass the address on. */
export async function refer(mesh: Mesh, phone: string, url: string): Promise<string[]> {
  const links = [...mesh.links].filter(({ peer }) => peer.kind === "computer");
  const answers = await Promise.allSettled(links.map((link) => link.call("refer", { value: { phone, url } })));
  return links.flatMap(({ peer }, at) => {
    const answer = answers[at];
    return answer?.status === "fulfilled" && answer.value.value === true ? peer.name : [];
  });
}
