/** What each computer last said about this phone's pass. It outlives a pairing, so leaving reveals no hidden task. */
import * as z from "zod/mini";
import type { Mesh } from "../../sync/mesh";
import type { Platform } from "../../sync/ports";
import { hasLapsed } from "../../sync/roster";
import type { Summary } from "../task/view/summary";

const Bar = z.enum(["expired", "revoked"]);
export type Bar = z.infer<typeof Bar>;

const Known = z.record(
  z.string(),
  z.object({ expires: z.nullable(z.number()), seen: z.number(), bar: z.optional(Bar) }),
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
  async note(): Promise<void> {
    const before = JSON.stringify(this.known);
    for (const [key, { granted, seen }] of Object.entries(this.mesh.roster.allowed)) {
      const turned = Bar.safeParse(this.mesh.troubles.get(key)?.code).data ?? this.known[key]?.bar;
      this.known[key] = { expires: granted?.expires ?? null, seen, bar: this.mesh.linkTo(key) ? undefined : turned };
    }
    const after = JSON.stringify(this.known);
    if (after !== before) await this.platform.store.set("passes", after);
  }

  /** Why a computer does not let this phone in. A pass runs out here too, with no word from the computer. */
  bar(key: string): Bar | undefined {
    const pass = this.known[key];
    if (!pass || this.mesh.linkTo(key)) return undefined;
    return pass.bar ?? (hasLapsed(pass, this.platform.clock.now()) ? "expired" : undefined);
  }

  /** A task is hidden once every computer that it could have come from bars this phone. */
  hides({ owner, parties }: Pick<Summary, "owner" | "parties">): boolean {
    const sources = parties.filter((key) => this.known[key]);
    return owner !== this.mesh.roster.self.key && sources.length > 0 && sources.every((key) => this.bar(key));
  }

  get computers(): string[] {
    return Object.keys(this.known);
  }
}
