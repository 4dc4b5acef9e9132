/**
 * Stores what each computer last said about this phone's pass: valid, expired or revoked. The entry outlives the
 * pairing, so that disconnecting does not reveal hidden tasks.
 */
import * as z from "zod/mini";
import { hasLapsed } from "../../sync/group/passes";
import type { Mesh } from "../../sync/mesh";
import type { Platform } from "../../sync/ports";
import type { Summary } from "../task/view/summary";

const Lockout = z.enum(["expired", "revoked"]);
export type Lockout = z.infer<typeof Lockout>;

const Known = z.record(
  z.string(),
  z.object({ expires: z.nullable(z.number()), seen: z.number(), bar: z.optional(Lockout) }),
);
type Known = z.infer<typeof Known>;

export class Passes {
  private constructor(
    private known: Known,
    private readonly platform: Platform,
    private readonly mesh: Mesh,
  ) {}

  static async load(platform: Platform, mesh: Mesh): Promise<Passes> {
    return new Passes(Known.parse(JSON.parse((await platform.store.get("passes")) ?? "{}")), platform, mesh);
  }

  /** Call when the roster or a link has changed. */
  async update(): Promise<void> {
    const before = JSON.stringify(this.known);
    const { roster, troubles } = this.mesh;
    for (const key of roster.computers) {
      // The group has one pass, so what any member says or sees of it holds for those that cannot be asked.
      const peers = roster.allowed[key]?.member ? [key, ...roster.members] : [key];
      const said = peers.map((peer) => Lockout.safeParse(troubles.get(peer)?.code).data);
      const isIn = this.mesh.linkTo(key) || (!said[0] && peers.some((peer) => this.mesh.linkTo(peer)));
      const seen = Math.max(
        ...peers.map((peer) => (roster.computers.includes(peer) && roster.allowed[peer]?.seen) || 0),
      );
      const bar = isIn ? undefined : (said.find(Boolean) ?? this.known[key]?.bar);
      this.known[key] = { expires: roster.allowed[key]?.granted?.expires ?? null, seen, bar };
    }
    const after = JSON.stringify(this.known);
    if (after !== before) await this.platform.store.set("passes", after);
  }

  /** Why a computer does not let this phone in. Expiry is also judged by the local clock, so it works offline. */
  lockout(key: string): Lockout | undefined {
    const pass = this.known[key];
    if (!pass || this.mesh.linkTo(key)) return undefined;
    return pass.bar ?? (hasLapsed(pass, "phone", this.platform.clock.now()) ? "expired" : undefined);
  }

  /** A task is hidden once every computer that it could have come from has locked this phone out. */
  hides({ owner, parties }: Pick<Summary, "owner" | "parties">): boolean {
    const sources = parties.filter((key) => this.known[key]);
    return owner !== this.mesh.roster.self.key && sources.length > 0 && sources.every((key) => this.lockout(key));
  }

  get computers(): string[] {
    return Object.keys(this.known);
  }
}
