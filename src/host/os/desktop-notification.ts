/** Shows a notification on this computer's desktop, through notify-send on Linux and osascript on macOS. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { findProgram } from "./programs";
import type { Variables } from "./variables";

const TIMEOUT_MS = 10_000;
/** The text is passed as arguments, so it is never read as AppleScript. */
const SCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";

/** Undefined if this computer has no desktop to notify. Only the system's own folders are searched. */
export function desktopNotifier({ DBUS_SESSION_BUS_ADDRESS, XDG_RUNTIME_DIR }: Variables): string | undefined {
  if (process.platform === "darwin") return findProgram("osascript", { variables: {} });
  const hasBus = DBUS_SESSION_BUS_ADDRESS || (XDG_RUNTIME_DIR && existsSync(join(XDG_RUNTIME_DIR, "bus")));
  return hasBus ? findProgram("notify-send", { variables: {} }) : undefined;
}

/** notify-send expands backslashes in a body, and the notification server reads it as markup. */
const asText = (body: string): string =>
  body.replaceAll("\\", "\\\\").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export async function notifyDesktop(variables: Variables, title: string, body: string): Promise<void> {
  const program = desktopNotifier(variables);
  if (!program) return;
  const args =
    process.platform === "darwin" ? ["-e", SCRIPT, "--", title, body] : ["--app-name=baton", "--", title, asText(body)];
  const { DBUS_SESSION_BUS_ADDRESS, XDG_RUNTIME_DIR } = variables;
  // GLib decodes its arguments by the locale, and a service has none.
  const env = { DBUS_SESSION_BUS_ADDRESS, XDG_RUNTIME_DIR, LC_ALL: "C.UTF-8" };
  const child = Bun.spawn([program, ...args], { env, stdio: ["ignore", "ignore", "pipe"], timeout: TIMEOUT_MS });
  if ((await child.exited) !== 0)
    throw new Refusal(`${program} failed: ${(await new Response(child.stderr).text()).trim()}`);
}
