/** The first screen: every task, those that need the user first. */
import { isReachable, nameOf, type Presence, statusLine } from "../../src/task/narrate";
import type { Summary } from "../../src/task/summary";
import { WORDING } from "../../src/task/wording";
import { fit, type Line, span, widthOf } from "../text";
import { STATUS_STYLE } from "./header";

const MAX_COLUMN_CELLS = 24;
const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
] as const;

export function age(ms: number): string {
  const [unit, size] = UNITS.find(([, each]) => ms >= each) ?? ["s", 1000];
  return `${Math.max(0, Math.floor(ms / size))}${unit}`;
}

export interface Listing {
  tasks: Summary[];
  presence: Presence;
  selected: number;
  now: number;
}

export function listLines({ tasks, presence, selected, now }: Listing, width: number, height: number): Line[] {
  const top = Math.max(0, Math.min(selected - (height >> 1), tasks.length - height));
  const rows = tasks.slice(top, top + height).map((task) => {
    const style = isReachable(presence, task.owner) ? STATUS_STYLE[task.status] : "faint";
    return {
      task,
      status: span(statusLine(task, presence), style),
      owner: span(nameOf(presence, task.owner), "faint"),
    };
  });
  const widest = (column: "status" | "owner") =>
    Math.min(MAX_COLUMN_CELLS, width >> 2, Math.max(...rows.map((row) => widthOf([row[column]]))));
  const [statusWidth, ownerWidth] = [widest("status"), widest("owner")];
  return rows.map(({ task, status, owner }, index) => {
    const isSelected = top + index === selected;
    const goal = span(task.goal || WORDING[task.language].deleted, isSelected ? "bold" : "plain");
    const step = task.step ? [span(`  ${task.step}`, "faint")] : [];
    return [
      span(isSelected ? "▸ " : "  ", "accent"),
      ...fit([status], statusWidth),
      span("  "),
      ...fit([goal, ...step], width - statusWidth - ownerWidth - 11),
      span("  "),
      ...fit([owner], ownerWidth),
      span(age(now - task.updatedAt).padStart(5), "faint"),
    ];
  });
}
