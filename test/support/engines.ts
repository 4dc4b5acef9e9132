/**
 * The two browser engines behind one small interface, so that a test runs in both. WebKit is Debian's WebKitGTK, driven
 * by WebDriver on a private X server. Its sessions keep their storage in memory.
 */
// Needs: WebKitWebDriver Xvfb ps
import { launchPhone, PHONE_KEY } from "./phone";
import { freePort } from "./port";
import { until, type World } from "./world";

/** Elements are named by XPath, which both drivers have. */
interface Engine {
  goto(url: string): Promise<unknown>;
  reload(): Promise<unknown>;
  /** The value of an expression, which may be a promise. */
  evaluate<T>(expression: string): Promise<T>;
  click(xpath: string): Promise<unknown>;
  type(xpath: string, text: string): Promise<unknown>;
  /** Deletes the page's storage from under it. */
  evict(origin: string): Promise<unknown>;
  close(): Promise<unknown>;
}

async function chromium(w: World): Promise<Engine> {
  const browser = await launchPhone(w.folder(), "en-US", "--ignore-certificate-errors");
  const page = await browser.newPage();
  const devtools = await browser.newCDPSession(page);
  return {
    goto: (url) => page.goto(url),
    reload: () => page.reload(),
    evaluate: (expression) => page.evaluate(expression),
    click: (xpath) => page.locator(`xpath=${xpath}`).click(),
    type: (xpath, text) => page.locator(`xpath=${xpath}`).fill(text),
    evict: (origin) => devtools.send("Storage.clearDataForOrigin", { origin, storageTypes: "indexeddb" }),
    close: () => browser.close(),
  };
}

function descendantsOf(pid: string): string[] {
  const children = Bun.spawnSync(["ps", "--ppid", pid, "-o", "pid="]).stdout.toString().match(/\d+/g) ?? [];
  return children.flatMap((child) => [child, ...descendantsOf(child)]);
}

async function webkit(w: World): Promise<Engine> {
  const display = Bun.spawn(["Xvfb", "-displayfd", "1", "-screen", "0", "800x900x24"], { stderr: "ignore" });
  const DISPLAY = `:${new TextDecoder().decode((await display.stdout.getReader().read()).value).trim()}`;
  const port = freePort();
  const driver = Bun.spawn(["WebKitWebDriver", `--port=${port}`, "--host=127.0.0.1"], {
    env: {
      PATH: process.env.PATH,
      HOME: w.folder(),
      LANG: "C.UTF-8",
      DISPLAY,
      NO_AT_BRIDGE: "1",
      WEBKIT_DISABLE_COMPOSITING_MODE: "1",
    },
    stdio: ["ignore", "ignore", "ignore"],
  });
  const close = async () => {
    const children = descendantsOf(String(driver.pid));
    if (children.length > 0) Bun.spawnSync(["kill", "-9", ...children]);
    for (const child of [driver, display]) child.kill();
    await Promise.all([driver.exited, display.exited]);
  };
  async function command(path: string, body: object = {}) {
    const response = await fetch(`http://127.0.0.1:${port}/session${path}`, {
      method: "POST",
      body: JSON.stringify(body),
    });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`WebKit, ${path}: ${value.error} ${value.message}`);
    return value;
  }
  const start = async () => {
    await until(() => fetch(`http://127.0.0.1:${port}/status`), "WebKit's driver");
    const { sessionId } = await command("", { capabilities: { alwaysMatch: { acceptInsecureCerts: true } } });
    return `/${sessionId}`;
  };
  const session = await start().catch((error) => close().then(() => Promise.reject(error)));
  /** An element may be replaced between finding it and using it, so both are tried again. */
  const use = (xpath: string, action: string, body?: object) =>
    until(async () => {
      const [element] = Object.values(await command(`${session}/element`, { using: "xpath", value: xpath }));
      await command(`${session}/element/${element}/${action}`, body);
      return true;
    }, xpath);
  return {
    goto: (url) => command(`${session}/url`, { url }),
    reload: () => command(`${session}/refresh`),
    evaluate: (expression) => command(`${session}/execute/sync`, { script: `return ${expression}`, args: [] }),
    click: (xpath) => use(xpath, "click"),
    type: (xpath, text) => use(xpath, "value", { text }),
    // The driver has no command for it, and ends the session if the storage process is killed.
    evict: () => command(`${session}/execute/sync`, { script: 'indexedDB.deleteDatabase("baton")', args: [] }),
    close,
  };
}

export const ENGINES = { Chromium: chromium, WebKit: webkit };

export async function browserOf(w: World, name: keyof typeof ENGINES) {
  const engine = await ENGINES[name](w);
  const text = () => engine.evaluate<string>("document.body.innerText");
  const phone = {
    ...engine,
    /** The last enabled control whose text contains this, or whose label is this. One in a dialog comes last. */
    tap: (label: string) =>
      engine.click(
        `(//*[self::button or self::a or self::summary][not(@disabled)][contains(., "${label}") or @aria-label="${label}"])[last()]`,
      ),
    fill: (label: string, value: string) =>
      engine.type(
        `(//*[self::input or self::textarea][@aria-label="${label}" or parent::label[contains(., "${label}")]])[last()]`,
        value,
      ),
    sees: (wanted: string) =>
      until(async () => {
        const shown = await text();
        if (!shown.includes(wanted)) throw new Error(`the page shows: ${shown}`);
        return true;
      }, wanted),
    /** Enters a model in Settings, from the list and back to it. */
    async setModel(url: string): Promise<void> {
      await phone.tap("Settings");
      for (const [label, value] of Object.entries({
        Model: "anthropic/scripted",
        "Base URL": url,
        "API key": PHONE_KEY,
      }))
        await phone.fill(label, value);
      await phone.tap("Save");
      await phone.sees("New task");
    },
    [Symbol.asyncDispose]: async () => void (await engine.close()),
  };
  return phone;
}
