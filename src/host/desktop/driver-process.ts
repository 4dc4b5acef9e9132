/**
 * The desktop driver: a helper process, because nut-js crashes its process when the display is missing or goes away.
 */
import { messageOf, Refusal, type RefusalCode } from "../../../sync/refusal";
import { isReadOnly } from "./actions";
import { AFTER_INPUT_MS, displayOf, markInput } from "./display";
import type { Screenshot } from "./screenshot";
import type { StepRequest } from "./step";
import type { Terminal, WindowSystem } from "./window-system";

export type DriverMethods = ReturnType<typeof driverMethods>;
export type DriverRequest = { id: number } & ({ method: keyof DriverMethods; params: never } | { method: "abort" });
export type DriverResponse = { id: number; result: never; error?: string; code?: RefusalCode };

const WAYLAND =
  "This is a Wayland session, where a program may not see the screen or press keys. Log in with an X11 (Xorg) " +
  "session, or set DISPLAY to an X server of its own and unset WAYLAND_DISPLAY and XDG_SESSION_TYPE.";

async function openX11(): Promise<WindowSystem> {
  const { XConnection } = await import("./xlib").catch((error) => {
    throw new Refusal(`The X11 libraries did not load (${messageOf(error)}). Install libx11-6 and libxtst6.`);
  });
  const server = XConnection.open();
  if (!server)
    throw new Refusal(
      `The display ${process.env.DISPLAY} does not answer, or does not let baton in. Start it, or check DISPLAY and XAUTHORITY.`,
    );
  if (server.has("XWAYLAND")) throw new Refusal(WAYLAND);
  return new (await import("./x11")).X11(server);
}

async function openSystem(): Promise<WindowSystem> {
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

function driverMethods() {
  let opening: Promise<WindowSystem> | undefined;
  async function ready(): Promise<WindowSystem> {
    opening ??= openSystem();
    const system = await opening.catch((error) => Promise.reject(new Refusal(messageOf(error), "unavailable")));
    const whyUnavailable = await system.whyUnavailable();
    if (whyUnavailable) throw new Refusal(whyUnavailable, "unavailable");
    return system;
  }

  return {
    check: async (_: null) => void (await ready()),

    async step(request: StepRequest, signal: AbortSignal) {
      const step = new (await import("./step")).DesktopStep(await ready(), request, signal);
      if (isReadOnly(request.act)) return step.run();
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

    async screen(without: Terminal | null, signal: AbortSignal): Promise<Screenshot> {
      const system = await ready();
      const restore = without ? await system.hide?.(without) : undefined;
      return (await import("./screenshot")).capture(signal).finally(restore);
    },

    async release(_: null) {
      await ready();
      await (await import("./input")).releaseAll();
    },
  };
}

/** Serves the daemon's requests over IPC until it disconnects, and releases every key before it exits. */
export async function serveDesktop(): Promise<void> {
  if (!process.send) throw new Refusal("Only the daemon starts this.", "usage");
  const calls = driverMethods();
  const running = new Map<number, { stop: AbortController; done: Promise<unknown> }>();
  process.on("message", (message: DriverRequest) => {
    const { id } = message;
    if (message.method === "abort") return running.get(id)?.stop.abort(new Refusal("Stopped."));
    const stop = new AbortController();
    const done = calls[message.method](message.params, stop.signal)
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
