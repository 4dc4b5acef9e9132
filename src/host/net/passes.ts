/** Reviews and renews passes, and brings earlier pairings into the group, for this device's user and for remote admins. */

import { PASS_MAX_MS, passFor } from "../../../sync/group/passes";
import type { Link } from "../../../sync/link";
import type { Mesh } from "../../../sync/mesh";
import { Refusal } from "../../../sync/refusal";
import { until } from "../../../sync/signal";
import type { Device } from "../../agent/device/device";
import { type PassView, PEER_CALLS } from "../../task/messages/peer-calls";
import { viewOf } from "../../task/view/view";

const CONFIRM_MS = 3000;

export class Passes {
  constructor(
    private readonly device: Pick<Device, "key" | "self" | "roster" | "platform" | "taskCache" | "list" | "presence">,
    private readonly mesh: Mesh,
  ) {}

  /** The passes that this device can change. */
  here(): PassView[] {
    const { roster } = this.device;
    return Object.entries(roster.allowed).flatMap(([key, { role, expires, member = false }]) =>
      member && !roster.isAdmin ? [] : [{ key, role, expires, member, lapsed: roster.standing(key) === "expired" }],
    );
  }

  async renewHere(key: string, passMs?: number): Promise<PassView> {
    await this.device.roster.renew(key, passMs);
    const pass = this.here().find((view) => view.key === key);
    if (!pass) throw this.noPass(key);
    return pass;
  }

  /** What the user reviews before confirming a device: its role in the group or on each computer, and the open grants. */
  async review(key: string) {
    const { device } = this;
    const elsewhere = await Promise.all(
      this.administered().map(async (link) => {
        const { value } = await link.call("passes", {});
        return PEER_CALLS.passes.result.parse(value).map((pass) => ({ ...pass, issuer: link.peer }));
      }),
    );
    const all = [...this.here().map((pass) => ({ ...pass, issuer: device.self.card })), ...elsewhere.flat()];
    const its = all.filter((pass) => pass.key === key);
    const passes = its.filter((pass) => !pass.member || pass === its.find(({ member }) => member));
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

  /** The pairings from before groups that this device can widen: both sides must take its word. */
  earlier() {
    const { roster } = this.device;
    return Object.entries(roster.allowed).flatMap(([key, { member, only, role }]) => {
      const isTrusted = roster.mayThere(key, "manage") || roster.introduced[key]?.kind === "phone";
      return member || only || !isTrusted || !roster.may(key, "link") ? [] : [{ key, name: roster.name(key), role }];
    });
  }

  /** Admits them with the roles that they have here. Says which have confirmed that they joined. */
  async widen(keys: string[]) {
    const { roster, platform } = this.device;
    const chosen = this.earlier().filter(({ key }) => keys.includes(key));
    for (const { key, role } of chosen) {
      const { expires = null, passMs = PASS_MAX_MS, page } = roster.allowed[key] ?? {};
      const isOrdinary = roster.introduced[key]?.kind === "computer" && passMs >= PASS_MAX_MS;
      await roster.admit(key, { role, ...(isOrdinary ? passFor("computer", this.now()) : { expires, passMs }) });
      if (page && !roster.group.page && roster.allowed[key]?.via) await roster.setPage(this.device.key, page);
    }
    const hasJoined = (key: string) => !!roster.allowed[key]?.granted?.member;
    const isSettled = () => chosen.every(({ key }) => hasJoined(key) || !this.mesh.linkTo(key)) || undefined;
    await until([roster.changed], isSettled, { clock: platform.clock, ms: CONFIRM_MS });
    return chosen.map((one) => ({ ...one, joined: hasJoined(one.key) }));
  }

  private administered(): Link[] {
    const { roster } = this.device;
    return roster.computers.flatMap((key) => (roster.mayThere(key, "manage") && this.mesh.linkTo(key)) || []);
  }

  private now(): number {
    return this.device.platform.clock.now();
  }

  private noPass(key: string): Refusal {
    const name = this.device.roster.name(key);
    return new Refusal(
      `${name} has no pass that this device can renew, here or on a computer in reach. Do it on an admin, or run: baton pair`,
    );
  }
}
