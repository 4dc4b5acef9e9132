/** The driver: a process of its own, because nut-js crashes its process when the display is missing or goes away. */
import { messageOf, Refusal, type RefusalCode } from "../../../sync/refusal";
import { onlyLooks } from "./actions";
import { AFTER_INPUT_MS, displayOf, markInput } from "./display";
import type { Picture } from "./picture";
import type { Order } from "./step";
import type { System, Terminal } from "./system";

export type Calls = ReturnType<typeof callsOf>;
export type Question = { id: number } & ({ method: keyof Calls; params: never } | { method: "abort" });
export type Answer = { id: number; result: never; error?: string; code?: RefusalCode };

const WAYLAND =
  "This is a Wayland session, where a program may not see the screen or press keys. Log in with an X11 (Xorg) " +
  "session, or set DISPLAY to an X server of its own and unset WAYLAND_DISPLAY and XDG_SESSION_TYPE.";

async function openX11(): Promise<System> {
  const { Connection } = await import("./xlib").catch((error) => {
    throw new Refusal(`The X11 libraries did not load (${messageOf(error)}). Install libx11-6 and libxtst6.`);
  });
  const server = Connection.open();
  if (!server)
    throw new Refusal(
      `The display ${process.env.DISPLAY} does not answer, or does not let baton in. Start it, or check DISPLAY and XAUTHORITY.`,
    );
  if (server.has("XWAYLAND")) throw new Refusal(WAYLAND);
  return new (await import("./x11")).X11(server);
}

async function openSystem(): Promise<System> {
  const { platform, arch, env } = process;
  if (platform === "linux" && (env.WAYLAND_DISPLAY || env.XDG_SESSION_TYPE === "wayland")) throw new Refusal(WAYLAND);
  if (!displayOf(env))
    throw new Refusal("There is no display: DISPLAY is not set. Use a terminal on the desktop, or set DISPLAY.");
  if (platform === "linux" && arch !== "x64")
    throw new Refusal("On Linux the desktop tool needs an x64 processor. Hand the task to another computer.");
  const system = await (platform === "linux"
    ? openX11()
    : import("./native").then((native) => (platform === "darwin" ? native.macOS() : native.windows())));
  (await import("./input")).removeDelays();
  return system;
}

function callsOf() {
  let opening: Promise<System> | undefined;
  async function ready(): Promise<System> {
    opening ??= openSystem();
    const system = await opening.catch((error) => Promise.reject(new Refusal(messageOf(error), "unavailable")));
    const obstacle = await system.obstacle();
    if (obstacle) throw new Refusal(obstacle, "unavailable");
    return system;
  }

  return {
    check: async (_: null) => void (await ready()),

    async step(order: Order, signal: AbortSignal) {
      const step = new (await import("./step")).Step(await ready(), order, signal);
      if (onlyLooks(order.act)) return step.run();
      const mark = () => markInput(displayOf(process.env) ?? "");
      mark();
      const marking = setInterval(mark, AFTER_INPUT_MS / 6);
      try {
        return await step.run();
      } finally {
        clearInterval(marking);
        mark();
      }
    },

    async screen(without: Terminal | null, signal: AbortSignal): Promise<Picture> {
      const system = await ready();
      const restore = without ? await system.hide?.(without) : undefined;
      return (await import("./picture")).capture(signal).finally(restore);
    },

    async release(_: null) {
      await ready();
      await (await import("./input")).releaseAll();
    },
  };
}

/** Serves the daemon until that goes away, and lets go of every key first. */
export async function serveDesktop(): Promise<void> {
  if (!process.send) throw new Refusal("Only the daemon starts this.", "usage");
  const calls = callsOf();
  const running = new Map<number, { stop: AbortController; done: Promise<unknown> }>();
  process.on("message", (question: Question) => {
    const { id } = question;
    if (question.method === "abort") return running.get(id)?.stop.abort(new Refusal("Stopped."));
    const stop = new AbortController();
    const done = calls[question.method](question.params, stop.signal)
      .then(
        (result) => ({ id, result }),
        (error) => ({ id, error: messageOf(error), code: error instanceof Refusal ? error.code : undefined }),
      )
      .then((answer) => running.delete(id) && process.connected && process.send?.(answer));
    running.set(id, { stop, done });
  });
  await new Promise((resolve) => process.once("disconnect", resolve).once("SIGTERM", resolve).once("SIGINT", resolve));
  for (const { stop } of running.values()) stop.abort();
  await Promise.all([...running.values()].map(({ done }) => done));
  process.exit();
}
