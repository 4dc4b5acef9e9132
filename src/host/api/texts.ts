/** A terminal's replica of a task's shared texts. The two exchange whole states, as devices do. */
import * as z from "zod/mini";
import { base64, unbase64 } from "../../../sync/bytes";
import type { Device } from "../../agent/device/device";
import { method, OfTask } from "./method";
import type { Subscriptions } from "./subscriptions";

const Edit = z.extend(OfTask, { epoch: z.string(), state: z.string() });

export const textsApi = (device: Pick<Device, "texts" | "find">, subscriptions: Subscriptions) => ({
  /** `name` is the watch's own, for `unwatch`. */
  watchTexts: method(z.extend(OfTask, { name: z.string() }), async ({ task, name }, session) => {
    const { doc, close } = await (await device.texts()).open(device.find(task));
    const now = () => ({ epoch: doc.epoch, state: base64(doc.state()) });
    const stop = doc.updated.on(() => void session.notify({ event: "texts", task, ...now() }));
    subscriptions.begin(session, name, [stop, close]);
    return now();
  }),
  /** Returns whether the edits are stored. */
  editTexts: method(Edit, async ({ task, epoch, state }) => {
    const { doc, save, close } = await (await device.texts()).hold(device.find(task));
    try {
      if (epoch !== doc.epoch) return false;
      doc.merge(unbase64(state));
      return await save();
    } finally {
      close();
    }
  }),
});
