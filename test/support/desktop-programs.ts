/** The programs on a private desktop, of either kind, and a form in Chromium for a task to fill in. */
// Needs: chromium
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
  const tell = (event) => socket.send(JSON.stringify({ values: values(), field: event?.target.name, isFocused: document.hasFocus() }));
  socket.onopen = () => requestAnimationFrame(() => requestAnimationFrame(() => tell()));
  addEventListener("input", tell);
  onfocus = onblur = () => tell();
  const log = (type, detail) => addEventListener(type, (e) => socket.send(JSON.stringify({ event: type + " " + detail(e) })));
  for (const type of ["mousedown", "mouseup"]) log(type, (e) => e.x + "," + e.y + " " + e.button);
  for (const type of ["keydown", "keyup"]) log(type, (e) => e.key);
  log("wheel", (e) => Math.sign(e.deltaY));
  addEventListener("contextmenu", (e) => e.preventDefault());
</script>`;

export function desktopPrograms(w: World, session: Record<string, string>) {
  const env = { PATH: process.env.PATH, HOME: w.folder(), LANG: "C.UTF-8", NO_AT_BRIDGE: "1", ...session };
  const children: Bun.Subprocess[] = [];
  const sites: Bun.Server<undefined>[] = [];
  const run = (...command: string[]) => Bun.spawnSync(command, { env }).stdout.toString().trim();
  const open = (command: string[], extra: object = {}) => {
    const child = Bun.spawn(command, { env: { ...env, ...extra }, stdio: ["ignore", "pipe", "ignore"] });
    children.unshift(child);
    return child;
  };
  return {
    ...{ env, run, open },

    /** Chromium, filling the screen with a login form. `order` lists the fields as they were typed into, and `events` each button and key. */
    async form(flags: string[]) {
      const seen = {
        values: undefined as Record<string, string> | undefined,
        order: [] as string[],
        events: [] as string[],
        isFocused: false,
      };
      const site = Bun.serve({
        hostname: "127.0.0.1",
        port: 0,
        fetch: (request, self) =>
          self.upgrade(request) ? undefined : new Response(FORM, { headers: { "content-type": "text/html" } }),
        websocket: {
          message(_, text) {
            const { values, field, event, isFocused } = JSON.parse(String(text));
            if (event) return void seen.events.push(event);
            Object.assign(seen, { values, isFocused });
            if (field && seen.order.at(-1) !== field) seen.order.push(field);
          },
        },
      });
      sites.push(site);
      open([
        ...["chromium", "--no-sandbox", "--test-type", "--disable-gpu", "--no-first-run", "--kiosk"],
        ...["--disable-background-networking", "--no-proxy-server", "--password-store=basic"],
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ...[...flags, `--user-data-dir=${w.folder()}`],
        site.url.href,
      ]);
      await until(() => seen.values, "the form");
      return seen;
    },

    async close() {
      for (const site of sites) void site.stop(true);
      for (const child of children) {
        child.kill();
        const overdue = setTimeout(() => child.kill("SIGKILL"), 2000);
        await child.exited;
        clearTimeout(overdue);
      }
    },
  };
}
