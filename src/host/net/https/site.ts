/** This device's public HTTPS address: its listener, and a certificate that is renewed at half its life. */
import { X509Certificate } from "node:crypto";
import * as z from "zod/mini";
import type { Platform } from "../../../../sync/ports";
import { messageOf } from "../../../../sync/refusal";
import { SerialQueue } from "../../../../sync/serial-queue";
import { Signal } from "../../../../sync/signal";
import { SiteChoice } from "../../../task/messages/peer-calls";
import { formatAddress } from "../address";
import type { Listener } from "../server";
import { onEveryAddress } from "./bind";

const HTTPS_PORT = 443;
/** Timers do not count sleep, so the certificate's age is checked this often. It is also the longest wait after a failure. */
const CHECK_MS = 3_600_000;
const FIRST_RETRY_MS = 60_000;

const Tls = z.object({ cert: z.string(), key: z.string() });
const Saved = z.extend(SiteChoice, { account: z.object({ key: z.string(), url: z.string() }), tls: Tls });
type Saved = z.infer<typeof Saved>;

function renewalTime(cert: string): number {
  const { validFrom, validTo } = new X509Certificate(cert);
  return (Date.parse(validFrom) + Date.parse(validTo)) / 2;
}

export class Site {
  readonly changed = new Signal();
  /** Why it could not listen or renew, the last time that it tried. */
  trouble: string | undefined;
  private saved: Saved | null = null;
  private listener: Listener | undefined;
  private cancelUpkeep = () => {};
  private retryMs = FIRST_RETRY_MS;
  private readonly serial = new SerialQueue();

  constructor(
    private readonly platform: Pick<Platform, "store" | "clock" | "report">,
    private readonly bind: (host: string, port: number, tls?: z.infer<typeof Tls>) => Listener,
  ) {}

  get url(): string | undefined {
    return this.saved
      ? new URL(`https://${formatAddress({ host: this.saved.address, port: HTTPS_PORT })}`).origin
      : undefined;
  }

  async restore(): Promise<void> {
    this.saved = z.nullable(Saved).parse(JSON.parse((await this.platform.store.get("https")) ?? "null"));
    this.upkeepAfter(0);
  }

  /** Null stops serving. A choice that fails leaves things as they were. */
  choose(choice: SiteChoice | null): Promise<string | undefined> {
    return this.serial.run(async () => {
      // A certificate is not ordered for a port that cannot be had, since servers limit how many they give.
      if (choice && !this.listener) onEveryAddress(HTTPS_PORT, (host) => this.bind(host, HTTPS_PORT)).stop();
      const isKept = choice?.address === this.saved?.address && choice?.directory === this.saved?.directory;
      if (!isKept || this.trouble) await this.save(choice && (await this.certified(choice)));
      this.trouble = undefined;
      this.upkeepAfter(0);
      return this.url;
    });
  }

  private async certified({ address, directory }: SiteChoice): Promise<Saved> {
    const { certify } = await import("./acme");
    const account = this.saved?.directory === directory ? this.saved.account : undefined;
    return { address, directory, ...(await certify(address, directory, account)) };
  }

  private async save(saved: Saved | null): Promise<void> {
    await this.platform.store.set("https", JSON.stringify(saved));
    this.saved = saved;
    this.listener?.stop(!!saved);
    this.listener = undefined;
    this.changed.emit();
    this.listen();
  }

  private listen(): void {
    const tls = this.saved?.tls;
    if (tls) this.listener ??= onEveryAddress(HTTPS_PORT, (host) => this.bind(host, HTTPS_PORT, tls));
  }

  private upkeepAfter(ms: number): void {
    this.cancelUpkeep();
    if (this.saved) this.cancelUpkeep = this.platform.clock.after(ms, () => void this.serial.run(() => this.upkeep()));
  }

  private async upkeep(): Promise<void> {
    const { clock, report } = this.platform;
    const dueIn = () => (this.saved ? renewalTime(this.saved.tls.cert) - clock.now() : CHECK_MS);
    try {
      this.listen();
      if (this.saved && dueIn() <= 0) await this.save(await this.certified(this.saved));
      this.trouble = undefined;
      this.retryMs = FIRST_RETRY_MS;
      // A new certificate that is already due means that this computer's clock is wrong.
      this.upkeepAfter(dueIn() > 0 ? Math.min(dueIn() + 50, CHECK_MS) : CHECK_MS);
    } catch (error) {
      report("keeping the HTTPS certificate", error);
      this.trouble = messageOf(error);
      this.upkeepAfter(this.retryMs);
      this.retryMs = Math.min(2 * this.retryMs, CHECK_MS);
    }
  }
}
