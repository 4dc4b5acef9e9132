/** A private X server with real apps on it, and the person who sits at it. */
// Needs: Xvfb openbox xdotool xev xterm xclip mousepad i3lock chromium
import { rmSync } from "node:fs";
import { join } from "node:path";
import { sharedFile } from "../../src/host/desktop/display";
import { call } from "./model";
import { until, type World } from "./world";

export const act = (action: string, args: object = {}) => call("desktop", { action, ...args });

export const FIELDS = ["user", "password", "note"] as const;
/** The middle of a field of the form, in screen pixels. */
export const fieldAt = (name: (typeof FIELDS)[number]) => ({ x: 400, y: 150 + FIELDS.indexOf(name) * 100 });

const FORM = `<!doctype html><meta charset="utf-8"><title>Log in</title>
<style>input { position: fixed; left: 100px; width: 600px; height: 60px; font-size: 22px }</style>
${FIELDS.map((name) => `<input name="${name}" placeholder="${name}" style="top: ${fieldAt(name).y - 30}px">`).join("")}
<script>
  document.getElementsByName("password")[0].type = "password";
  const socket = new WebSocket("ws://" + location.host);
  const values = () => Object.fromEntries([...document.querySelectorAll("input")].map((f) => [f.name, f.value]));
  const tell = (event) => socket.send(JSON.stringify({ values: values(), field: event?.target.name }));
  socket.onopen = () => requestAnimationFrame(() => requestAnimationFrame(() => tell()));
  addEventListener("input", tell);
</script>`;

export type Desktop = Awaited<ReturnType<typeof desktop>>;

export async function desktop(w: World, { size = "1280x800", manager = true } = {}) {
  const server = Bun.spawn(["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", `${size}x24`], { stderr: "ignore" });
  const DISPLAY = `:${new TextDecoder().decode((await server.stdout.getReader().read()).value).trim()}`;
  const env = { PATH: process.env.PATH, HOME: w.folder(), LANG: "C.UTF-8", DISPLAY, NO_AT_BRIDGE: "1" };
  const children: Bun.Subprocess[] = [server];
  const sites: Bun.Server<undefined>[] = [];
  const run = (...command: string[]) => Bun.spawnSync(command, { env }).stdout.toString().trim();
  const open = (command: string[], extra: object = {}) => {
    const child = Bun.spawn(command, { env: { ...env, ...extra }, stdio: ["ignore", "pipe", "ignore"] });
    children.unshift(child);
    return child;
  };
  const windowNamed = (title: string) => until(() => run("xdotool", "search", "--onlyvisible", "--name", title), title);
  if (manager) {
    const ready = join(env.HOME, "ready");
    open(["openbox", "--startup", `touch ${ready}`]);
    await until(() => Bun.file(ready).exists());
  }

  return {
    ...{ DISPLAY, server, run, open, windowNamed },
    pointer: () => run("xdotool", "getmouselocation").split(" ", 2).join(" "),

    /** Chromium, filling the screen with a login form. `order` lists the fields as they were typed into. */
    async form() {
      const seen = { values: undefined as Record<string, string> | undefined, order: [] as string[] };
      const site = Bun.serve({
        hostname: "127.0.0.1",
        port: 0,
        fetch: (request, self) =>
          self.upgrade(request) ? undefined : new Response(FORM, { headers: { "content-type": "text/html" } }),
        websocket: {
          message(_, text) {
            const { values, field } = JSON.parse(String(text));
            seen.values = values;
            if (field && seen.order.at(-1) !== field) seen.order.push(field);
          },
        },
      });
      sites.push(site);
      open([
        ...["chromium", "--no-sandbox", "--test-type", "--disable-gpu", "--no-first-run", "--kiosk"],
        ...["--disable-background-networking", "--no-proxy-server", "--password-store=basic"],
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ...["--window-position=0,0", `--window-size=${size.replace("x", ",")}`, `--user-data-dir=${w.folder()}`],
        site.url.href,
      ]);
      await until(() => seen.values, "the form");
      await windowNamed("Log in");
      return seen;
    },

    /** A window that fills the screen and reports each button and key, such as "ButtonPress 10,20 1". */
    async recorder() {
      const child = open([
        "stdbuf",
        "-oL",
        "xev",
        "-geometry",
        `${size}+0+0`,
        "-event",
        "button",
        "-event",
        "keyboard",
      ]);
      let log = "";
      void (async () => {
        for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) log += text;
      })();
      await windowNamed("Event Tester");
      const event = /(\w+) event.*\n.*root:\((\d+,\d+)\).*\n.*(?:button |keysym \w+, )(\w+)/g;
      return () => [...log.matchAll(event)].map((match) => match.slice(1).join(" "));
    },

    async [Symbol.asyncDispose]() {
      for (const site of sites) void site.stop(true);
      for (const child of children) {
        child.kill();
        await child.exited;
      }
      rmSync(sharedFile(`${DISPLAY}-${process.getuid?.()}`, "input"), { force: true });
    },
  };
}
