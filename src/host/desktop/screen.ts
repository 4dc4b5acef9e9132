/** The screen as it is now, for the user to attach to what they write. It moves nothing, so it waits in no queue. */
import * as z from "zod/mini";
import { putBlob } from "../../../sync/blobs";
import type { Platform } from "../../../sync/ports";
import type { Screen, Upload } from "../../task/messages/screen";
import type { Attachment } from "../../task/records";
import { method } from "../api/method";
import type { Variables } from "../os/variables";
import { displayOf, lockDisplay } from "./display";
import { drive } from "./driver";
import type { Terminal } from "./system";

export async function currentScreen(variables: Variables, terminal?: Terminal): Promise<Screen> {
  const display = displayOf(variables);
  // Hiding a window moves the focus, which must not happen under a task that holds the desktop.
  const release = terminal && display ? lockDisplay(display) : undefined;
  const { format, base64 } = await drive(variables, "screen", (release && terminal) ?? null).finally(release);
  return { name: `screen-${Date.now().toString(36)}.${format}`, type: `image/${format}`, base64 };
}

export async function keepScreen({ blobs }: Platform, task: string, { base64, ...file }: Upload): Promise<Attachment> {
  return { ...file, ...(await putBlob(blobs, task, Uint8Array.fromBase64(base64))) };
}

export const screenApi = {
  /** `pid` is the terminal UI's, whose own window is left out. */
  screen: method(z.object({ variables: z.record(z.string(), z.string()), pid: z.int() }), ({ variables, pid }) =>
    currentScreen(variables, { pid, window: Number(variables.WINDOWID) || undefined }),
  ),
};
