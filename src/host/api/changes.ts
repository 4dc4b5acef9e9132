/** The control methods that show a task's changes to files, and undo them. */
import * as z from "zod/mini";
import type { Device } from "../../agent/device/device";
import type { Home } from "../home/home";
import { method, OfTask } from "./method";

export function changesApi(home: Home, device: Device) {
  return {
    diff: method(OfTask, async ({ task }) =>
      (await import("../undo/diff-undo")).diffTask(home, device, device.find(task)),
    ),
    undo: method(z.extend(OfTask, { all: z.optional(z.boolean()) }), async ({ task, all }) =>
      (await import("../undo/diff-undo")).undoTask(home, device, device.find(task), all),
    ),
  };
}
