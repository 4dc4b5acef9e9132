/** The control methods that show a task's changes to files, and undo them. */
import * as z from "zod/mini";
import type { Device } from "../../agent/device/device";
import type { Home } from "../home/home";
import { learnWorkspace } from "../home/secrets";
import { method, OfTask } from "./method";

export function changesApi(home: Home, device: Device) {
  return {
    /** `exact` is for a patch that a program will apply, which a mask would corrupt. */
    diff: method(z.extend(OfTask, { exact: z.optional(z.boolean()) }), async ({ task, exact }) => {
      const changes = await (await import("../undo/diff-undo")).diffTask(home, device, device.find(task));
      const masker = !exact && device.host && learnWorkspace(device.host.masker, changes.workspace);
      return masker
        ? { ...changes, files: changes.files.map((one) => ({ ...one, patch: masker.text(one.patch) })) }
        : changes;
    }),
    undo: method(z.extend(OfTask, { all: z.optional(z.boolean()) }), async ({ task, all }) =>
      (await import("../undo/diff-undo")).undoTask(home, device, device.find(task), all),
    ),
  };
}
