/**
 * What the user typed on this device before, for a terminal's history. It is read from the tasks' own records, so
 * that secrets stay masked and what is forgotten is gone.
 */
import * as z from "zod/mini";
import { Entry } from "../../../sync/record";
import type { Device } from "../../agent/device/device";
import { commandLine } from "../../task/plain";
import { REQUESTS } from "../../task/records";
import { method } from "./method";

const MAX_TASKS = 100;
const MAX_RECORDS = 50_000;
const MAX_LINE_CHARS = 20_000;

export const inputHistoryApi = (device: Pick<Device, "key" | "platform" | "list">) => ({
  /** Both newest first. */
  recall: method(z.object({}), async () => {
    const typed: { at: number; text: string }[] = [];
    const models = new Set<string>();
    let read = 0;
    const tasks = device.list().toSorted((a, b) => b.updatedAt - a.updatedAt);
    for (const { id, records } of tasks.slice(0, MAX_TASKS)) {
      if (read > MAX_RECORDS) break;
      read += records;
      for (const row of await device.platform.store.rows(id)) {
        if (row.author !== device.key || !/"kind":"(create|input)"/.test(row.envelope)) continue;
        const { kind, at, ctl, body } = new Entry(row);
        if (ctl.assistant || ctl.schedule || body === null) continue;
        if (kind === "input") typed.push({ at, text: REQUESTS.input.body.parse(body).text });
        if (kind !== "create") continue;
        const { goal, command, model } = REQUESTS.create.body.parse(body);
        const script = command && (command[0] === "bash" && command[1] === "-c" ? command[2] : commandLine(command));
        typed.push({ at, text: script ? `!${script}` : goal });
        if (model) models.add(model);
      }
    }
    const lines = typed.sort((a, b) => b.at - a.at).map(({ text }) => text);
    return { lines: lines.filter(({ length }) => length > 0 && length <= MAX_LINE_CHARS), models: [...models] };
  }),
});
