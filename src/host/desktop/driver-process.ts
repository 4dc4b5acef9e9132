/**
 * The desktop driver: a helper process, because nut-js crashes its process when the display is missing or goes away.
 */
import { messageOf, Refusal, type RefusalCode } from "../../../sync/refusal";
import { isReadOnly } from "./actions";
import { AFTER_INPUT_MS, displayOf, isWayland, markInput } from "./display";
import type { Screenshot } from "./screenshot";
import type { StepRequest } from "./step";
import type { Terminal, WindowSystem } from "./window-system";

export type DriverMethods = ReturnType<typeof driverMethods>;
export type DriverRequest = { id: number } & ({ method: keyof DriverMethods; params: never } | { method: "abort" });
export type DriverResponse = { id: number; result: never; error?: string; code?: RefusalCode };

async function openX11(): Promise<WindowSystem> {
  const { XConnection } = await import("./xlib").catch((error) => {
    throw new Refusal(`The X11 libraries did not load (${messageOf(error)}). Install libx11-6 and libxtst6.`);
  });
  const server = XConnection.open();
  if (!server)
    throw new Refusal(
      `The display ${process.env.DISPLAY} does not answer, or does not let baton in. Start it, or check DISPLAY and XAUTHORITY.`,
    );
  if (server.has("XWAYLAND"))
    throw new Refusal(
      "This display is Xwayland, which shows only some windows. Set WAYLAND_DISPLAY, or use a terminal on the desktop.",
    );
  return new (await import("./x11")).X11(server);
}

async function openSystem(): Promise<WindowSystem> {
  const { platform, arch, env } = process;
  if (isWayland(env)) return new (await import("./wayland/wayland")).Wayland();
  if (!displayOf(env))
    throw new Refusal("There is no display: DISPLAY is not set. Use a terminal on the desktop, or set DISPLAY.");
  if (platform === "linux" && arch !== "x64")
    throw new Refusal(
      "Under X11 the desktop tool needs an x64 processor. Log in with Wayland, or hand the task to another computer.",
    );
  return platform === "linux"
    ? openX11()
    : import("./native").then((native) => (platform === "darwin" ? native.macOS() : native.windows()));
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
      const system = await ready();
      const step = new (await import("./step")).DesktopStep(system, await system.devices(signal), request, signal);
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
      const devices = await system.devices(signal);
      const { encode, stillFrame } = await import("./screenshot");
      const restore = without ? await system.hide?.(without) : undefined;
      return encode(await stillFrame(devices, signal).finally(restore), await devices.screenSize());
    },

    async release(_: null) {
      // A compositor itself releases what a portal's session held.
      if (isWayland(process.env)) return;
      await ready();
      await (await import("./nut-devices")).releaseAll();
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
