/**
 * Stores what each computer last said about this phone's pass: valid, expired or revoked. The entry outlives the
 * pairing, so that disconnecting does not reveal hidden tasks.
 */
import * as z from "zod/mini";
import type { Mesh } from "../../sync/mesh";
import type { Platform } from "../../sync/ports";
import { hasLapsed } from "../../sync/roster";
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
    for (const [key, { granted, seen }] of Object.entries(this.mesh.roster.allowed)) {
      const lockout = Lockout.safeParse(this.mesh.troubles.get(key)?.code).data ?? this.known[key]?.bar;
      this.known[key] = { expires: granted?.expires ?? null, seen, bar: this.mesh.linkTo(key) ? undefined : lockout };
    }
    const after = JSON.stringify(this.known);
    if (after !== before) await this.platform.store.set("passes", after);
  }

  /** Why a computer does not let this phone in. Expiry is also judged by the local clock, so it works offline. */
  lockout(key: string): Lockout | undefined {
    const pass = this.known[key];
    if (!pass || this.mesh.linkTo(key)) return undefined;
    return pass.bar ?? (hasLapsed(pass, this.platform.clock.now()) ? "expired" : undefined);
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
