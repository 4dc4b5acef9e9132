/** A screenshot for the user to attach to a message. It sends no input, so it does not queue for the desktop. */
import type { Screen } from "../../task/messages/screen";
import type { Variables } from "../os/variables";
import { displayOf, lockDisplay } from "./display";
import { drive } from "./driver-client";
import type { Terminal } from "./window-system";

export async function currentScreen(variables: Variables, terminal?: Terminal): Promise<Screen> {
  const display = displayOf(variables);
  // Hiding a window moves the focus, which must not happen under a task that holds the desktop.
  const release = terminal && display ? lockDisplay(display) : undefined;
  const { format, base64 } = await drive(variables, "screen", (release && terminal) ?? null).finally(release);
  return { name: `screen-${Date.now().toString(36)}.${format}`, type: `image/${format}`, base64 };
}
