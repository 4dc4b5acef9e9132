/**
 * A phone: real Chromium at 360 px, with a profile that outlives the browser, on a network that a test can cut.
 *
 *   await using phone = await pairPhone(w, laptop);
 *   await phone.page.getByRole("link", { name: "fix it" }).click();
 */
// Needs: chromium
import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { type BrowserContext, chromium, type Page } from "playwright-core";
import { missingFeatures } from "../../build/browsers";
import { certificate, freePort, tlsProxy } from "./tls";
import { type TestDevice, until, type World } from "./world";

/** A name that is not loopback to the browser, so that a page there is not a secure context. */
export const PLAIN_HOST = "laptop.test";

export const PHONE_KEY = "the-phones-own-key-0123456789";

export const PIXEL = {
  name: "pixel.png",
  mimeType: "image/png",
  buffer: Buffer.from(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
    "base64",
  ),
};

/** Takes away what the oldest promised browsers lack of JavaScript's own library, so that every test runs without it. */
const AS_OLDEST_BROWSER = `for (const name of ${JSON.stringify(missingFeatures().builtins)}) {
  const [owner, member] = name.split(".");
  const holder = owner === "TypedArray" ? Object.getPrototypeOf(Uint8Array) : globalThis[owner];
  if (member) for (const on of [holder, holder?.prototype]) if (on) Reflect.deleteProperty(on, member);
  if (!member) delete globalThis[owner];
}`;

export interface PhoneOptions {
  /** More arguments for `baton pair`. */
  flags?: string[];
  host?: string;
  /** Puts nginx in front of the device, with a certificate that the browser is told to accept. */
  tls?: boolean;
  locale?: string;
  /** Runs in each page before the app does. */
  before?: () => void;
}

/** Forwards to a port on loopback. Cut, it loses everything in silence, as a radio does. */
export async function relayTo(port: number) {
  const sockets = new Set<Socket>();
  let isCut = false;
  const keep = (socket: Socket) => {
    sockets.add(socket);
    return socket.on("error", () => socket.destroy()).on("close", () => sockets.delete(socket));
  };
  const server = createServer((near) => {
    keep(near);
    if (isCut) return;
    const far = keep(connect(port, "127.0.0.1"));
    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const)
      from.on("data", (data) => isCut || to.write(data)).on("close", () => isCut || to.end());
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  const address = server.address();
  const reset = () => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    port: typeof address === "object" && address ? address.port : 0,
    cut() {
      isCut = true;
    },
    restore() {
      reset();
      isCut = false;
    },
    close() {
      reset();
      server.close();
    },
  };
}

export function launchPhone(profile: string, locale = "en-US", ...flags: string[]): Promise<BrowserContext> {
  const executablePath = Bun.which("chromium") ?? Bun.which("chromium-browser") ?? Bun.which("google-chrome");
  if (!executablePath) throw new Error("These tests need Chromium on the PATH.");
  return chromium.launchPersistentContext(profile, {
    executablePath,
    env: { PATH: process.env.PATH ?? "", HOME: profile },
    args: [
      "--disable-gpu",
      `--host-resolver-rules=MAP ${PLAIN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
      ...flags,
    ],
    viewport: { width: 360, height: 740 },
    // With no graphics card, drawing is most of what a test costs.
    reducedMotion: "reduce",
    isMobile: true,
    hasTouch: true,
    locale,
  });
}

/** The flag that makes Chromium trust this one certificate. */
function trusting(cert: string): string {
  const key = new X509Certificate(readFileSync(cert)).publicKey.export({ type: "spki", format: "der" });
  return `--ignore-certificate-errors-spki-list=${Bun.SHA256.hash(key, "base64")}`;
}

export type TestPhone = Awaited<ReturnType<typeof pairPhone>>;

/** Opens a fresh pairing link, and returns once the page says that it is connected. */
export async function pairPhone(w: World, device: TestDevice, options: PhoneOptions = {}) {
  const issue = async (flags: string[]) => new URL((await device.json(["pair", ...flags])).link);
  const first = await issue(options.flags ?? []);
  const port = options.tls ? freePort() : Number(first.port);
  const folder = w.folder();
  const tls = options.tls ? certificate(folder) : undefined;
  const proxy = tls && (await tlsProxy(folder, tls, port, Number(first.port)));
  const network = await relayTo(port);
  const origin = `${proxy ? "https" : "http"}://${options.host ?? "127.0.0.1"}:${network.port}`;
  const profile = w.folder();
  /** Uncaught errors and breaches of the content security policy. */
  const faults: string[] = [];

  async function launch(): Promise<BrowserContext> {
    const launched = await launchPhone(profile, options.locale, ...(tls ? [trusting(tls.cert)] : []));
    launched.setDefaultTimeout(30_000);
    launched.on("weberror", (error) => faults.push(`${error.error()} ${error.error().stack}`));
    launched.on("console", (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
    await launched.addInitScript(AS_OLDEST_BROWSER);
    if (options.before) await launched.addInitScript(options.before);
    return launched;
  }
  let context = await launch();
  async function open(hash = ""): Promise<Page> {
    const page = await context.newPage();
    await page.goto(`${origin}/${hash}`);
    return page;
  }
  async function close(): Promise<void> {
    await context.close();
    network.close();
    proxy?.kill();
    if (faults.length > 0) throw new Error(`the page failed: ${faults.join("\n")}`);
  }

  const phone = {
    page: await open(first.hash),
    origin,
    network,
    /** Another tab. */
    open,
    newLink: async (...flags: string[]) => `${origin}/${(await issue(flags)).hash}`,
    tap: (name: string) => phone.page.getByRole("button", { name, exact: true }).click(),
    follow: (name: string) => phone.page.getByRole("link", { name }).click(),
    sees: (text: string | RegExp) => phone.page.getByText(text).first().waitFor(),
    /** Whether all of an element is on the screen, with nothing over it. */
    isInView: (selector: string) =>
      phone.page.locator(selector).evaluate((element) => {
        const { left, right, top, bottom } = element.getBoundingClientRect();
        return [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint((left + right) / 2, y)));
      }),
    /** Returns once the page has stored it. */
    async send(text: string): Promise<void> {
      const field = phone.page.getByRole("textbox", { name: "Message" });
      await field.fill(text);
      await phone.tap("Send");
      await phone.page.waitForFunction(() => document.querySelector("textarea")?.value === "");
    },
    /** Enters a model in Settings, from the list and back to it. */
    async setModel(url = w.model.url, key = PHONE_KEY, name = "anthropic/scripted"): Promise<void> {
      await phone.follow("Settings");
      for (const [label, value] of Object.entries({ Model: name, "Base URL": url, "API key": key }))
        await phone.page.getByLabel(label).fill(value);
      await phone.tap("Save");
      await phone.page.getByRole("heading", { name: "Tasks", exact: true }).waitFor();
    },
    /** Taps a choice, and then the button of the sheet that explains it. */
    async confirm(choice: string, yes: string): Promise<void> {
      await phone.tap(choice);
      await phone.page.getByRole("dialog").getByRole("button", { name: yes, exact: true }).click();
    },
    /** Quits the browser and opens the app again. */
    async restart(hash = ""): Promise<void> {
      await context.close();
      context = await launch();
      phone.page = await open(hash);
    },
    /** Everything in the page's database, as text. */
    stored: (): Promise<string> =>
      phone.page.evaluate(async () => {
        const result = <T>(request: IDBRequest<T>) =>
          new Promise<T>((resolve) => request.addEventListener("success", () => resolve(request.result)));
        const db = await result(indexedDB.open("baton"));
        const all = [...db.objectStoreNames].map((name) => result(db.transaction(name).objectStore(name).getAll()));
        const readable = (_: string, value: unknown) => {
          if (value instanceof ArrayBuffer) return new TextDecoder().decode(value);
          // Shared text is stored in base64.
          const state = typeof value === "string" && /^\{"epoch".*"state":"([^"]*)"/.exec(value)?.[1];
          return state ? value + atob(state.replaceAll("-", "+").replaceAll("_", "/")) : value;
        };
        return JSON.stringify(await Promise.all(all), readable);
      }),
    /** Waits until the database no longer holds this text. */
    forgets: (text: string) => until(async () => !(await phone.stored()).includes(text), text),
    close,
    [Symbol.asyncDispose]: close,
  };
  await phone.page
    .locator(".links .done")
    .first()
    .waitFor()
    .catch(async (error) => {
      await close();
      throw error;
    });
  return phone;
}
