/** A disk cache of each server's tools and prompts, so that a task starts a server only when it calls one. */
import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import * as z from "zod/mini";
import type { Home } from "../home/home";
import { nodeCrypto } from "../os/crypto";
import { ifAccessible } from "../os/fs";
import type { McpConfig } from "./settings";

const FRESH_MS = 24 * 3_600_000;

export const ToolDefinition = z.object({
  name: z.string(),
  description: z.string(),
  inputSchema: z.record(z.string(), z.unknown()),
  /** The hash of the provider, and of the tool's name, description and schemas as the server gave them. */
  pin: z.string(),
  /** It is baton's own, and lists and reads the server's resources. */
  isForResources: z.optional(z.boolean()),
});
export type ToolDefinition = z.infer<typeof ToolDefinition>;

const PromptDefinition = z.object({
  name: z.string(),
  description: z.string(),
  arguments: z.array(z.object({ name: z.string(), required: z.boolean() })),
});
export type PromptDefinition = z.infer<typeof PromptDefinition>;

/** `product` is the name that the server gives itself, and `protocol` the version that was agreed on. */
const ToolList = z.object({
  product: z.string(),
  protocol: z.string(),
  tools: z.array(ToolDefinition),
  prompts: z.array(PromptDefinition),
});
export type ToolList = z.infer<typeof ToolList>;

const CacheFile = z.object({ at: z.number(), stamp: z.string(), listing: z.optional(ToolList), isSlow: z.boolean() });

export class Catalog {
  private readonly path: string;

  constructor(
    home: Home,
    private readonly setting: McpConfig,
  ) {
    this.path = join(home.mcp, `${nodeCrypto.hash(JSON.stringify([setting.name, setting.identity]))}.json`);
  }

  /**
   * `isSlow`: the server did not start in time for the last task. A damaged file only means asking the server again.
   */
  read(): { listing?: ToolList; isFresh: boolean; isSlow: boolean } {
    if (!statSync(this.path, { throwIfNoEntry: false })) return { isFresh: false, isSlow: false };
    let cached: z.infer<typeof CacheFile>;
    try {
      cached = CacheFile.parse(JSON.parse(readFileSync(this.path, "utf8")));
    } catch {
      return { isFresh: false, isSlow: false };
    }
    const holds = cached.stamp === this.stamp() && Date.now() - cached.at < FRESH_MS;
    return { listing: cached.listing, isFresh: holds && !cached.isSlow, isSlow: holds && cached.isSlow };
  }

  write(listing: ToolList | undefined, isSlow = false): void {
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    const temporary = `${this.path}.${process.pid}`;
    writeFileSync(temporary, JSON.stringify({ at: Date.now(), stamp: this.stamp(), listing, isSlow }), { mode: 0o600 });
    renameSync(temporary, this.path);
  }

  /** Changes when a file that the command line names does, as when the server is upgraded or being written. */
  private stamp(): string {
    const { address } = this.setting;
    if (address.transport !== "stdio") return "";
    const { command, args, cwd = dirname(this.path) } = address;
    const files = [command, ...args].map((word) => ifAccessible(() => statSync(resolve(cwd, word))));
    return files.map((stats) => (stats?.isFile() ? `${stats.size}@${stats.mtimeMs}` : "")).join();
  }
}
