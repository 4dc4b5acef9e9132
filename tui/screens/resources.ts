/** `/resources`: each resource's holder and queue, with actions to yield or to move up. */

import type { Command } from "../../src/task/commands";
import { entryLabel, type LabelledEntry } from "../../src/task/view/resource-queues";
import { WORDING } from "../../src/task/wording";
import { ActionsPage, action, heading, note, type Row } from "../pages/overlay";
import type { Ui } from "../pages/page";
import { WORDS } from "../wording";

export function showResources(ui: Ui): void {
  const { language, connection } = ui;
  const words = WORDING[language].resource;
  const entryRows = (
    queue: string,
    place: string,
    entry: LabelledEntry | null,
    label?: string,
    command?: Command,
  ): Row[] => {
    if (!entry) return [note(`${place}  ${words.someone}`)];
    const { task, since } = entry;
    const row = note(
      `${place}  ${entryLabel(entry, language)}  ${new Date(since).toTimeString().slice(0, 5)}`,
      entry.stuck ? "warn" : "plain",
    );
    if (!task || !label || !command) return [row];
    const run = async () => {
      const { confirmed, waiting } = await connection.call("steer", { task, command });
      ui.showMessage(confirmed ? `✓ ${label}` : waiting);
    };
    return [row, action(`  ${label}`, run, `${queue} ${task} ${label}`)];
  };
  const rows = (): Row[] => {
    const all = (ui.list?.presence.devices ?? []).flatMap(({ name: device, resources = [] }) =>
      resources.flatMap(({ name, holder, waiters }) => {
        const queue = `${name}@${device}`;
        return [
          heading(queue),
          ...entryRows(queue, words.holds, holder, words.yield, { kind: "yield" }),
          ...waiters.flatMap((entry, index) =>
            entryRows(queue, `${index + 1}.`, entry, index > 0 ? words.first : undefined, {
              kind: "reorder",
              place: 1,
            }),
          ),
        ];
      }),
    );
    return all.length > 0 ? all : [note(WORDS[language].messages.noResources, "faint")];
  };
  ui.open(new ActionsPage(ui, words.title, rows));
}
