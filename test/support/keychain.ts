// Needs: dbus-daemon gnome-keyring-daemon secret-tool
import { existsSync } from "node:fs";
import { join } from "node:path";
import { until, type World } from "./world";

/** A real, unlocked keychain on a session bus of its own. `held` gives baton's items, with their secrets. */
export async function openKeychain(w: World) {
  const place = w.folder();
  const env = { PATH: process.env.PATH, HOME: place, XDG_RUNTIME_DIR: place };
  const address = `unix:path=${place}/bus`;
  const bus = Bun.spawn(["dbus-daemon", "--session", "--nofork", `--address=${address}`], { env, stderr: "ignore" });
  await until(() => existsSync(join(place, "bus")));
  const session = { ...env, DBUS_SESSION_BUS_ADDRESS: address };
  const keyring = Bun.spawn(["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"], {
    env: session,
    stdio: [Buffer.from("password"), "ignore", "ignore"],
  });
  const names = ["dbus-send", "--print-reply", "--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames"];
  await until(() => Bun.spawnSync(names, { env: session }).stdout.includes("org.freedesktop.secrets"));
  const held = () => Bun.spawnSync(["secret-tool", "search", "service", "baton"], { env: session }).stdout.toString();
  return { address, held, [Symbol.dispose]: () => void [keyring.kill(), bus.kill()] };
}
