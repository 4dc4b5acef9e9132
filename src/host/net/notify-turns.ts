/** Decides which of the user's computers sends a notification, so that each channel hears of an alert once. */
import * as z from "zod/mini";
import { Address } from "../../../sync/group/records";
import type { Link } from "../../../sync/link";
import type { Mesh } from "../../../sync/mesh";
import { Hash } from "../../../sync/record";

/** What a computer can notify, the devices whose tasks it hears of now, and where a phone has its page. */
const Outlets = z.object({ channels: z.array(z.string()), linked: z.array(Hash), page: z.optional(Address) });
type Outlets = z.infer<typeof Outlets>;

export class NotifyTurns {
  private readonly heard = new Map<string, Outlets>();
  private readonly told = new WeakMap<Link, string>();

  constructor(
    private readonly mesh: Mesh,
    private readonly channels: () => string[],
  ) {
    mesh.handle("outlets", Outlets, ({ peer }, outlets) => void this.heard.set(peer.key, outlets), "link");
    for (const signal of [mesh.changed, mesh.roster.changed]) signal.on(() => this.announce());
  }

  announce(): void {
    const links = [...this.mesh.links];
    const value = { channels: this.channels(), linked: links.map(({ peer }) => peer.key), page: this.pageOfPhone() };
    const json = JSON.stringify(value);
    for (const link of links) {
      if (link.peer.kind === "computer" && this.told.get(link) !== json) link.send("outlets", { value });
      this.told.set(link, json);
    }
  }

  othersHaveChannels(): boolean {
    return [...this.heard.values()].some(({ channels }) => channels.length > 0);
  }

  /** The task's owner sends, if it has the channel. Otherwise the lowest key does, of the computers that could. */
  isOurs(channel: string, owner: string): boolean {
    const { roster } = this.mesh;
    if (owner === roster.self.key) return true;
    return ![...this.heard].some(([key, { channels, linked }]) => {
      if (!channels.includes(channel) || !roster.may(key, "link")) return false;
      const isAhead = key < roster.self.key && roster.may(key, "steer") && !!this.mesh.linkTo(key);
      return key === owner || (isAhead && linked.includes(owner));
    });
  }

  /** Where a link must lead for the phone to find its key, if any device knows. */
  page(): string | undefined {
    const { roster } = this.mesh;
    const reported = [...this.heard].find(([key, { page }]) => page && roster.may(key, "steer"));
    return this.pageOfPhone() ?? roster.group.page?.url ?? reported?.[1].page;
  }

  private pageOfPhone(): string | undefined {
    const { roster } = this.mesh;
    const passes = Object.entries(roster.allowed).filter(([key, { page }]) => page && roster.may(key, "steer"));
    return passes.sort(([, a], [, b]) => b.seen - a.seen)[0]?.[1].page;
  }
}
