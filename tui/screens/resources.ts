/** Who holds each resource and who waits, and changing that. */

import type { Command } from "../../src/task/commands";
import { type KnownSeat, seatName } from "../../src/task/view/resource-queues";
import { WORDING } from "../../src/task/wording";
import type { Stage } from "../pages/page";
import { action, heading, note, type Row, Sheet } from "../pages/sheet";
import { WORDS } from "../wording";

export function showResources(stage: Stage): void {
  const { language, connection } = stage;
  const words = WORDING[language].resource;
  const seatRows = (queue: string, place: string, seat: KnownSeat | null, label?: string, command?: Command): Row[] => {
    if (!seat) return [note(`${place}  ${words.someone}`)];
    const { task, since } = seat;
    const row = note(
      `${place}  ${seatName(seat, language)}  ${new Date(since).toTimeString().slice(0, 5)}`,
      seat.stuck ? "warn" : "plain",
    );
    if (!task || !label || !command) return [row];
    const run = async () => {
      const { confirmed, waiting } = await connection.call("steer", { task, command });
      stage.tell(confirmed ? `✓ ${label}` : waiting);
    };
    return [row, action(`  ${label}`, run, `${queue} ${task} ${label}`)];
  };
  const rows = (): Row[] => {
    const all = (stage.list?.presence.devices ?? []).flatMap(({ name: device, resources = [] }) =>
      resources.flatMap(({ name, holder, waiters }) => {
        const queue = `${name}@${device}`;
        return [
          heading(queue),
          ...seatRows(queue, words.holds, holder, words.yield, { kind: "yield" }),
          ...waiters.flatMap((seat, index) =>
            seatRows(queue, `${index + 1}.`, seat, index > 0 ? words.first : undefined, { kind: "reorder", place: 1 }),
          ),
        ];
      }),
    );
    return all.length > 0 ? all : [note(WORDS[language].told.noResources, "faint")];
  };
  stage.open(new Sheet(stage, words.title, rows));
}
