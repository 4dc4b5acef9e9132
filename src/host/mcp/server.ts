/** One server as one run knows it: its tools from the catalog, and a connection only once it is needed. */
import { messageOf, Refusal } from "../../../sync/refusal";
import type { Result } from "../../agent/ports";
import { Catalog, type ToolDefinition, type ToolList } from "./catalog";
import type { Caller } from "./elicitation";
import type { McpSession } from "./session";
import type { McpConfig } from "./settings";
import type { McpContext } from "./transport";

/** How long a task waits for a server whose tools are not known. If they come later, it gets them then. */
const DISCOVERY_MS = 10_000;

export class McpServer {
  listing: ToolList | undefined;
  /** Why its tools could not be listed, the last time that was tried. */
  fault: string | undefined;
  private readonly catalog: Catalog;
  private readonly cached: ReturnType<Catalog["read"]>;
  private session: McpSession | undefined;
  private isCached = false;
  /** Counts the times it was ended, so that work from before one starts nothing after it. */
  private generation = 0;
  private relisting: Promise<unknown> | undefined;

  constructor(
    readonly setting: McpConfig,
    private readonly context: McpContext,
  ) {
    this.catalog = new Catalog(context.home, setting);
    this.cached = this.catalog.read();
    this.listing = this.cached.listing;
  }

  get tools(): ToolDefinition[] {
    return this.listing?.tools.filter(({ name }) => this.setting.offers(name)) ?? [];
  }

  /** Lists its tools if the cached list is missing or old, or with `ignoreCache`. A failure is left in `fault`. */
  async discover(ignoreCache = false): Promise<void> {
    if (ignoreCache) this.listing = undefined;
    else if (this.cached.isFresh) return;
    const listed = this.list().catch(() => true);
    const deadline = Promise.withResolvers<false>();
    const timer = setTimeout(() => deadline.resolve(false), this.cached.isSlow && !ignoreCache ? 0 : DISCOVERY_MS);
    if (await Promise.race([listed, deadline.promise])) return clearTimeout(timer);
    this.fault = `The MCP server ${this.setting.name} is slow to start. Check it with: baton mcp`;
    if (!this.cached.isSlow) this.catalog.write(this.cached.listing, true);
  }

  /** Starts it if need be. A connection that has gone stale unnoticed is replaced, since listing is safe to repeat. */
  async list(): Promise<ToolList> {
    const { generation } = this;
    const isOld = this.session?.isOpen;
    const attempt = async () => (await this.connect(generation)).list();
    try {
      const listing = await attempt().catch((error) => (isOld ? attempt() : Promise.reject(error)));
      const isSame = JSON.stringify(listing) === JSON.stringify(this.listing);
      if (!isSame) this.listing = listing;
      if (!isSame || !this.isCached) this.catalog.write(listing);
      this.isCached = true;
      this.fault = undefined;
      return listing;
    } catch (error) {
      this.fault = this.failure(error);
      throw new Refusal(this.fault, error instanceof Refusal ? error.code : undefined);
    }
  }

  /** A connection for one request, which an abort ends while it starts. `tool` must still be as it was. */
  private async sessionFor(signal: AbortSignal, tool?: ToolDefinition): Promise<McpSession> {
    const { generation } = this;
    const end = () => void this.quiet();
    if (!this.session?.isOpen) {
      signal.addEventListener("abort", end);
      const { tools } = await this.list().finally(() => signal.removeEventListener("abort", end));
      if (tool && !tools.some(({ pin }) => pin === tool.pin))
        throw new Refusal("Not run: the tool has just changed. Call it again.");
    }
    return this.connect(generation);
  }

  async prompt(name: string, args: Record<string, string>, signal: AbortSignal): Promise<string> {
    const { promptText } = await import("./result");
    const session = await this.sessionFor(signal);
    return session.prompt(name, args, signal).then(promptText, (error) => {
      throw new Refusal(this.failure(error));
    });
  }

  async call(tool: ToolDefinition, args: Record<string, unknown>, caller: Caller): Promise<Result> {
    const { signal } = caller;
    const session = await this.sessionFor(signal, tool);
    const { resultOf } = await import("./result");
    try {
      const result = await session.call(tool, args, caller);
      await this.relisting;
      return await resultOf(result);
    } catch (error) {
      const isClear = signal.aborted || (error instanceof Refusal && ["answered", "pause"].includes(error.code));
      throw new Refusal(this.failure(error) + (isClear ? "" : "\nThe call may have done part of its work."));
    }
  }

  /** Returns when its program, and all that it started, is dead. It starts again when next needed. */
  async quiet(): Promise<void> {
    this.generation++;
    await this.session?.close();
  }

  private async connect(generation: number): Promise<McpSession> {
    const { McpSession } = await import("./session");
    if (generation !== this.generation) throw new Refusal("it was ended with the task's other processes");
    if (!this.session?.isOpen) this.session = new McpSession(this.setting, this.context, () => this.relist());
    return this.session;
  }

  /** So that the model's next turn has the new tools. A failure is left in `fault`, and met by the next call. */
  private relist(): void {
    if (!this.session?.isOpen) return;
    this.relisting ??= this.list()
      .catch(() => undefined)
      .finally(() => {
        this.relisting = undefined;
      });
  }

  private failure(error: unknown): string {
    return this.context.masker.text(
      `The MCP server ${this.setting.name} failed: ${error instanceof Refusal && error.code === "pause" ? error.message : messageOf(error).replace(/\.?$/, ".")}`,
    );
  }
}
