/** The `WindowSystem` for Wayland, where a program gets the screen and input only through the desktop portal. */
import { writeFileSync } from "node:fs";
import { homeOf } from "../../home/home";
import { type Bus, connectBus } from "../../os/dbus";
import { tryReadText } from "../../os/fs";
import { isSessionLocked, LOCKED, type Window, type WindowSystem } from "../window-system";
import { keysymsOf } from "./keysyms";
import { offersRemoteDesktop, startSession } from "./portal";
import { GSTREAMER, INSTALL_GSTREAMER, PortalDevices } from "./portal-devices";

export const GNOME_IDLE_MONITOR = {
  destination: "org.gnome.Mutter.IdleMonitor",
  path: "/org/gnome/Mutter/IdleMonitor/Core",
  interface: "org.gnome.Mutter.IdleMonitor",
};

const NO_PORTAL =
  "This Wayland desktop offers no remote desktop portal, so a program may not press keys. GNOME and KDE have one: " +
  "install xdg-desktop-portal-gnome or -kde. Or set DISPLAY to an X server of its own, and unset WAYLAND_DISPLAY and " +
  "XDG_SESSION_TYPE.";

function sessionBus(): Bus {
  const { DBUS_SESSION_BUS_ADDRESS, XDG_RUNTIME_DIR } = process.env;
  return connectBus(DBUS_SESSION_BUS_ADDRESS || `unix:path=${XDG_RUNTIME_DIR}/bus`);
}

/** A session has a connection of its own, since the portal ends it with that. */
async function share(signal: AbortSignal): Promise<PortalDevices> {
  const [bus, { portalToken }] = [sessionBus(), homeOf(process.env)];
  try {
    const session = await startSession(bus, tryReadText(portalToken), signal);
    if (session.restoreToken) writeFileSync(portalToken, session.restoreToken, { mode: 0o600 });
    return new PortalDevices(session);
  } catch (error) {
    bus.close();
    throw error;
  }
}

export class Wayland implements WindowSystem {
  private readonly bus = sessionBus();
  private shared: PortalDevices | undefined;
  private starting: Promise<PortalDevices> | undefined;

  readonly isolation = {
    idleMs: () => this.bus.call(GNOME_IDLE_MONITOR, "GetIdletime").then(Number, () => undefined),
  };

  /** Shows no dialog, since `doctor` asks this too, and a task before its step is approved. */
  async whyUnavailable(): Promise<string | undefined> {
    if (!(await offersRemoteDesktop(this.bus))) return NO_PORTAL;
    if (!Bun.which(GSTREAMER)) return `The screen cannot be read. ${INSTALL_GSTREAMER}`;
    return (await isSessionLocked("wayland")) ? LOCKED : undefined;
  }

  async devices(signal: AbortSignal): Promise<PortalDevices> {
    if (this.shared && !this.shared.session.isClosed()) return this.shared;
    this.starting ??= share(signal).finally(() => {
      this.starting = undefined;
    });
    this.shared = await this.starting;
    return this.shared;
  }

  async windows(): Promise<Window[]> {
    return [];
  }

  async focused(): Promise<number> {
    return 0;
  }

  async type(text: string, proceed: () => Promise<void>, signal: AbortSignal): Promise<void> {
    const devices = await this.devices(signal);
    for (const keysym of await keysymsOf(text)) {
      await proceed();
      await devices.stroke([keysym]);
    }
  }
}
