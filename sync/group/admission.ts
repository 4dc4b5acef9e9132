/** The listening side's answer to a device that has proved who it is: on what terms it may link, or why not. */
import { type Hello, PROTOCOL_VERSION, type Welcome } from "../handshake";
import type { DeviceCard } from "../identity";
import { type Invitation, Invitations } from "../pairing";
import type { Platform } from "../ports";
import type { Roster } from "../roster";
import { Signal } from "../signal";
import { type Pass, passFor } from "./passes";
import { isSignedByAuthor, openRecord } from "./records";
import { PassTerms } from "./roles";

export class Admission {
  /** A device has used an invitation. */
  readonly invited = new Signal<DeviceCard>();
  readonly invitations: Invitations;

  constructor(
    private readonly platform: Platform,
    private readonly roster: Roster,
  ) {
    this.invitations = new Invitations(platform);
  }

  /** `through` is the member that forwarded the connection, if one did. */
  async answer(hello: Hello, through?: string): Promise<Welcome> {
    const { roster } = this;
    const { version, card, secret } = hello;
    if (version !== PROTOCOL_VERSION) return { verdict: "version" };
    if (card.key === roster.self.key) return { verdict: "self" };
    if (card.kind === "chat" || card.account || roster.isChat(card.key)) return { verdict: "unpaired" };
    if (secret === undefined) {
      await this.takeProof(hello);
      const standing = roster.standing(card.key);
      const isBarred = standing === "unpaired" || standing === "expired" || standing === "revoked";
      return { verdict: isBarred ? standing : this.termsOf(card) };
    }
    const invitation = this.invitations.find(secret);
    if (!invitation) return { verdict: "invitation" };
    // These two leave the invitation unused, for the same device to come back with a new key or from another page.
    if (roster.standing(card.key) === "revoked") return { verdict: "revoked" };
    if (hello.isNewPage && invitation.page && !through) return { verdict: "elsewhere", page: invitation.page };
    this.invitations.use(secret);
    const admitted = await this.letIn(card, invitation, !!hello.hasGroup, through ? {} : { via: invitation.via });
    const { serves } = invitation;
    if (admitted && serves && card.kind === "phone" && (hello.isNewPage || !roster.group.page))
      await roster.setPage(roster.self.key, serves);
    this.invited.emit(card);
    return { verdict: this.termsOf(card), admitted, through };
  }

  /** Returns whether it was admitted to the group, as opposed to this device alone. */
  async letIn(card: DeviceCard, invitation: Invitation, hasGroup: boolean, more: Partial<Pass>): Promise<boolean> {
    const { roster } = this;
    const role = invitation.role ?? (card.kind === "phone" ? "steer" : "admin");
    const terms = { role, ...passFor(card.kind, this.platform.clock.now(), invitation.passMs) };
    // Two groups become one only through a computer that is an admin of both.
    const isSingle = invitation.only || !roster.isAdmin || (hasGroup && role !== "admin");
    await roster.introduce([card]);
    await (isSingle ? roster.allow(card.key, { ...terms, ...more, only: true }) : roster.admit(card.key, terms, more));
    return !isSingle;
  }

  /** A member may arrive before the news that it was admitted or renewed, so it brings that record. */
  private async takeProof({ card, proof }: Hello): Promise<void> {
    const { roster, platform } = this;
    if (!proof || roster.may(card.key, "link")) return;
    const record = openRecord(platform.crypto, proof);
    if (record.kind !== "admit" || record.device !== card.key || !roster.allowed[record.by]?.member) return;
    if (!roster.may(record.by, "manage") || !isSignedByAuthor(platform.crypto, record)) return;
    await roster.introduce([card]);
    await roster.accept([record]);
  }

  private termsOf({ key }: DeviceCard): PassTerms {
    return PassTerms.parse(this.roster.allowed[key]);
  }
}
