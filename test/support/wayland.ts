/**
 * A private Wayland session: GNOME's compositor on a virtual monitor, its portal and PipeWire, and the person at it.
 * The form fills the screen.
 */
// Needs: dbus-daemon mutter Xwayland pipewire wireplumber gst-launch-1.0 xdg-desktop-portal-gnome
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { displayOf, sharedFile } from "../../src/host/desktop/display";
import { GNOME_IDLE_MONITOR } from "../../src/host/desktop/wayland/wayland";
import { BUS, connectBus } from "../../src/host/os/dbus";
import { desktopPrograms } from "./desktop-programs";
import { until, type World } from "./world";

const REMOTE = "org.gnome.Mutter.RemoteDesktop";
const POLICY =
  '<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>';
const [SHIFT, ALT, TAB, ESCAPE, SPACE] = [0xffe1, 0xffe9, 0xff09, 0xff1b, 0x20];
const X11_SOCKETS = "/tmp/.X11-unix";

export async function wayland(w: World) {
  const XDG_RUNTIME_DIR = w.folder();
  const address = `unix:path=${XDG_RUNTIME_DIR}/bus`;
  const session = { XDG_RUNTIME_DIR, DBUS_SESSION_BUS_ADDRESS: address, WAYLAND_DISPLAY: "wayland-0" };
  const programs = desktopPrograms(w, {
    ...session,
    DBUS_SYSTEM_BUS_ADDRESS: address,
    XDG_CURRENT_DESKTOP: "GNOME",
    XDG_SESSION_TYPE: "wayland",
    GSETTINGS_BACKEND: "memory",
    GSK_RENDERER: "cairo",
  });
  const { open } = programs;
  const inRuntime = (name: string) => join(XDG_RUNTIME_DIR, name);

  // With no service folders, the bus starts nothing by itself.
  writeFileSync(inRuntime("bus.conf"), `<busconfig><listen>${address}</listen>${POLICY}</busconfig>`);
  await open(["dbus-daemon", `--config-file=${inRuntime("bus.conf")}`, "--print-address"])
    .stdout.getReader()
    .read();
  const bus = connectBus(address);
  const owned = (name: string) => until(() => bus.call(BUS, "NameHasOwner", "s", name), name);
  open(["pipewire"]);
  await until(() => existsSync(inRuntime("pipewire-0")));
  open(["wireplumber"]);
  // mutter makes this folder with a mode that it then refuses.
  if (mkdirSync(X11_SOCKETS, { recursive: true })) chmodSync(X11_SOCKETS, 0o1777);
  const report = `echo $DISPLAY $XAUTHORITY >${inRuntime("x11")}; exec tail --pid=$PPID -f /dev/null`;
  open([..."mutter --headless --wayland --sm-disable --virtual-monitor 1280x800 -- sh -c".split(" "), report]);
  const [DISPLAY = "", XAUTHORITY = ""] = (await until(() => readFileSync(inRuntime("x11"), "utf8"))).split(/\s/);
  await owned(REMOTE);
  open(["/usr/libexec/xdg-permission-store"]);
  await owned("org.freedesktop.impl.portal.PermissionStore");
  open(["/usr/libexec/xdg-desktop-portal-gnome"]);
  await owned("org.freedesktop.impl.portal.desktop.gnome");
  open(["/usr/libexec/xdg-desktop-portal"]);
  await owned("org.freedesktop.portal.Desktop");

  // The person's own mouse and keyboard, through mutter's private interface.
  const root = { destination: REMOTE, path: `/${REMOTE.replaceAll(".", "/")}`, interface: REMOTE };
  const hands = { ...root, path: String(await bus.call(root, "CreateSession")), interface: `${REMOTE}.Session` };
  await bus.call(hands, "Start");
  const nudge = (dx: number, dy: number) => bus.call(hands, "NotifyPointerMotionRelative", "dd", dx, dy);
  const press = async (...keysyms: number[]) => {
    for (const isDown of [true, false])
      for (const keysym of keysyms) await bus.call(hands, "NotifyKeyboardKeysym", "ub", keysym, isDown);
  };
  // A window is told of a keyboard or a mouse only once it has been used.
  await press(SHIFT);
  await nudge(1, 1);
  const form = await programs.form(["--ozone-platform=wayland"]);
  await until(() => form.isFocused);

  /** The portal's dialog takes the focus from the form. */
  async function answerDialog(...chords: number[][]) {
    await until(() => !form.isFocused, "the portal's dialog");
    for (const chord of chords) await press(...chord);
    await until(() => form.isFocused, "the form to get the focus back");
  }

  return {
    variables: { ...session, DISPLAY, XAUTHORITY },
    ...{ form, nudge, press },
    idleMs: async () => Number(await bus.call(GNOME_IDLE_MONITOR, "GetIdletime")),
    share: () => answerDialog([TAB], [SPACE], [ALT, "s".charCodeAt(0)]),
    decline: () => answerDialog([ESCAPE]),

    async [Symbol.asyncDispose]() {
      bus.close();
      await programs.close();
      rmSync(sharedFile(`${displayOf(session)}-${process.getuid?.()}`, "input"), { force: true });
      rmSync(sharedFile(displayOf(session) ?? "", "lock"), { force: true });
    },
  };
}
