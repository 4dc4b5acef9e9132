/** One server as one run knows it: its tools from the catalog, and a connection only once it is needed. */
import { messageOf, Refusal } from "../../../sync/refusal";
import type { Result } from "../../agent/ports";
import { Catalog, type Definition, type Listing } from "./catalog";
import type { Session } from "./session";
import type { Setting } from "./settings";
import type { Surroundings } from "./transport";

/** How long a task waits for a server whose tools are not known. If they come later, it gets them then. */
const DISCOVERY_MS = 10_000;

export class Server {
  listing: Listing | undefined;
  /** Why its tools could not be listed, the last time that was tried. */
  fault: string | undefined;
  private readonly catalog: Catalog;
  private readonly kept: ReturnType<Catalog["read"]>;
  private session: Session | undefined;
  private isKept = false;
  /** Counts the times it was ended, so that work from before one starts nothing after it. */
  private endings = 0;
  private relisting: Promise<unknown> | undefined;

  constructor(
    readonly setting: Setting,
    private readonly place: Surroundings,
  ) {
    this.catalog = new Catalog(place.home, setting);
    this.kept = this.catalog.read();
    this.listing = this.kept.listing;
  }

  get tools(): Definition[] {
    return this.listing?.tools.filter(({ name }) => this.setting.offers(name)) ?? [];
  }

  /** Lists its tools if the catalog's are missing or old, or not to be believed. A failure is left in `fault`. */
  async discover(isDoubted = false): Promise<void> {
    if (isDoubted) this.listing = undefined;
    else if (this.kept.isFresh) return;
    const listed = this.list().catch(() => true);
    const patience = Promise.withResolvers<false>();
    const timer = setTimeout(() => patience.resolve(false), this.kept.isSlow && !isDoubted ? 0 : DISCOVERY_MS);
    if (await Promise.race([listed, patience.promise])) return clearTimeout(timer);
    this.fault = `The MCP server ${this.setting.name} is slow to start. Check it with: baton mcp`;
    if (!this.kept.isSlow) this.catalog.write(this.kept.listing, true);
  }

  /** Starts it if need be. A connection that has gone stale unnoticed is replaced, since listing is safe to repeat. */
  async list(): Promise<Listing> {
    const { endings } = this;
    const isOld = this.session?.isOpen;
    const attempt = async () => (await this.connect(endings)).list();
    try {
      const listing = await attempt().catch((error) => (isOld ? attempt() : Promise.reject(error)));
      const isSame = JSON.stringify(listing) === JSON.stringify(this.listing);
      if (!isSame) this.listing = listing;
      if (!isSame || !this.isKept) this.catalog.write(listing);
      this.isKept = true;
      this.fault = undefined;
      return listing;
    } catch (error) {
      this.fault = this.failure(error);
      throw new Refusal(this.fault);
    }
  }

  async call({ name, pin }: Definition, args: unknown, signal: AbortSignal): Promise<Result> {
    const { endings } = this;
    const end = () => void this.quiet();
    if (!this.session?.isOpen) {
      signal.addEventListener("abort", end);
      const { tools } = await this.list().finally(() => signal.removeEventListener("abort", end));
      if (!tools.some((tool) => tool.pin === pin))
        throw new Refusal("Not run: the tool has just changed. Call it again.");
    }
    const { resultOf } = await import("./result");
    const session = await this.connect(endings);
    try {
      const result = await session.call(name, args, signal);
      await this.relisting;
      return await resultOf(result);
    } catch (error) {
      const isClear = signal.aborted || (error instanceof Refusal && error.code === "answered");
      throw new Refusal(this.failure(error) + (isClear ? "" : "\nThe call may have done part of its work."));
    }
  }

  /** Returns when its program, and all that it started, is dead. It starts again when next needed. */
  async quiet(): Promise<void> {
    this.endings++;
    await this.session?.close();
  }

  private async connect(endings: number): Promise<Session> {
    const { Session } = await import("./session");
    if (endings !== this.endings) throw new Refusal("it was ended with the task's other processes");
    if (!this.session?.isOpen) this.session = new Session(this.setting, this.place, () => this.relist());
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
    return this.place.masker.text(
      `The MCP server ${this.setting.name} failed: ${messageOf(error).replace(/\.?$/, ".")}`,
    );
  }
}
