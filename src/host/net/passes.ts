/** Renews and revokes passes (a paired device's time-limited access), for this device's user and for remote admins. */

import type { Link } from "../../../sync/link";
import type { Mesh } from "../../../sync/mesh";
import { Refusal } from "../../../sync/refusal";
import type { Device } from "../../agent/device/device";
import { type PassView, PEER_CALLS } from "../../task/messages/peer-calls";
import { relayedFor } from "../../task/state";
import { viewOf } from "../../task/view/view";

export class Passes {
  constructor(
    private readonly device: Pick<Device, "key" | "self" | "roster" | "platform" | "taskCache" | "list" | "presence">,
    private readonly mesh: Mesh,
  ) {}

  /** The passes that this device has given out. */
  here(): PassView[] {
    const { roster } = this.device;
    return Object.entries(roster.allowed).flatMap(([key, { role, expires }]) =>
      expires === null ? [] : [{ key, role, expires, lapsed: roster.standing(key) === "expired" }],
    );
  }

  async renewHere(key: string, passMs?: number): Promise<PassView> {
    await this.device.roster.renew(key, passMs);
    const pass = this.here().find((view) => view.key === key);
    if (!pass) throw this.noPass(key);
    return pass;
  }

  /**
   * What the user reviews before confirming a device: its role on each computer in reach, and the grants it could use.
   */
  async review(key: string) {
    const { device } = this;
    const elsewhere = await Promise.all(
      this.administered().map(async (link) => {
        const { value } = await link.call("passes", {});
        return PEER_CALLS.passes.result.parse(value).map((pass) => ({ ...pass, issuer: link.peer }));
      }),
    );
    const all = [...this.here().map((pass) => ({ ...pass, issuer: device.self.card })), ...elsewhere.flat()];
    const passes = all.filter((pass) => pass.key === key);
    if (passes.length === 0) throw this.noPass(key);
    const grants = [];
    for (const { id } of device.list().filter((task) => !task.private)) {
      const view = await device.taskCache.with(id, ({ state }) => viewOf(state, device.presence(), this.now()));
      grants.push(...view.grants.map(({ covers }) => ({ task: id, goal: view.goal, covers })));
    }
    return { name: device.roster.name(key), passes, grants };
  }

  /** Renews the pass that `issuer` gave. */
  async confirm(key: string, issuer: string, passMs?: number): Promise<PassView> {
    if (issuer === this.device.key) return this.renewHere(key, passMs);
    const link = this.mesh.linkTo(issuer);
    if (!link) throw new Refusal(`${this.device.roster.name(issuer)} is out of reach. Try again when it is on.`);
    return PEER_CALLS.confirm.result.parse((await link.call("confirm", { value: { key, passMs } })).value);
  }

  async revokeHere(key: string): Promise<void> {
    const { roster } = this.device;
    if (key === this.device.key)
      throw new Refusal(`${roster.name(key)} cannot revoke itself. Do it on another device.`);
    if (!roster.introduced[key]) throw new Refusal("No such device is known here. See the list with: baton devices");
    await roster.revoke([key]);
  }

  /** Says which computers have revoked it too, which will when they connect, and on which this one is no admin. */
  async revoke(key: string) {
    const { roster } = this.device;
    await this.revokeHere(key);
    const links = this.administered();
    const answers = await Promise.allSettled(links.map((link) => link.call("revoke", { value: { key } })));
    const told = new Set(links.filter((_, at) => answers[at]?.status === "fulfilled").map(({ peer }) => peer.key));
    const others = Object.entries(roster.allowed)
      .filter(([other]) => roster.introduced[other]?.kind === "computer")
      .map(([other, { granted }]) => {
        const state = told.has(other) ? "done" : granted?.role === "admin" ? "later" : "ignored";
        return { name: roster.name(other), state } as const;
      });
    return { name: roster.name(key), others };
  }

  private administered(): Link[] {
    const { allowed } = this.device.roster;
    return Object.keys(allowed)
      .filter((key) => allowed[key]?.granted?.role === "admin")
      .flatMap((key) => this.mesh.linkTo(key) ?? [])
      .filter(({ peer }) => peer.kind === "computer");
  }

  private now(): number {
    return this.device.platform.clock.now();
  }

  private noPass(key: string): Refusal {
    const name = this.device.roster.name(key);
    return new Refusal(
      `${name} has no pass here, nor on a computer in reach where this one is an admin. Run: baton pair`,
    );
  }
}

/** The owner refuses a revoked device's new requests. This withdraws the input that it had already received. */
export function withdrawRevokedInput(
  device: Pick<Device, "key" | "roster" | "platform" | "taskCache" | "list" | "request">,
): () => void {
  const { roster, taskCache, platform } = device;
  let known = 0;
  async function withdraw(): Promise<void> {
    if (roster.revoked.length === known) return;
    known = roster.revoked.length;
    await taskCache.loadList();
    for (const { id } of device.list().filter(({ owner, status }) => owner === device.key && status !== "done")) {
      const inputs = await taskCache.with(id, ({ state }) => (state.frozen ? [] : [...state.inputs.values()]));
      const theirs = inputs.filter(
        ({ state, latest }) =>
          state === "received" && [latest.author, relayedFor(latest) ?? ""].some((key) => roster.revoked.includes(key)),
      );
      await Promise.all(theirs.map((input) => device.request(id, { kind: "retract", input: input.id })));
    }
  }
  const check = () =>
    void withdraw().catch((error) => {
      // The next change of the roster tries again.
      known = 0;
      platform.report("withdrawing a revoked device's input", error);
    });
  check();
  return roster.changed.on(check);
}
