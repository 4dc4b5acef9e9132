/** One line for each resource in use: its holder, since when, and those behind it in order. */

import type { Language } from "../../src/task/records";
import { entryLabel } from "../../src/task/view/resource-queues";
import type { Presence } from "../../src/task/view/status-lines";
import { WORDING } from "../../src/task/wording";
import { joined, type Line, rule, span, spread } from "../text";

export function resourceLines(presence: Presence, language: Language, width: number): Line[] {
  const lines = presence.devices.flatMap(({ name: device, resources = [] }) =>
    resources.map(({ name, holder, waiters }) => {
      const held = holder ? entryLabel(holder, language) : WORDING[language].resource.someone;
      const since = holder ? new Date(holder.since).toTimeString().slice(0, 5) : "";
      const behind = waiters.map(({ task }) => `← ${task?.slice(0, 8) ?? "…"}`).join(" ");
      const left = joined([span(`${name}@${device}`, "accent"), span(held, holder?.stuck ? "warn" : "bold")]);
      return spread(
        left,
        [span(`${since} ${waiters.length > 3 ? `← ${waiters.length}` : behind}`.trim(), "faint")],
        width,
      );
    }),
  );
  return lines.length > 0 ? [...lines, rule(width)] : [];
}
