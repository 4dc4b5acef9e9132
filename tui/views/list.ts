/** A task's row in a list. */
import { progressText } from "../../src/task/checklist";
import {
  briefStatus,
  isReachable,
  modelWaitOf,
  nameOf,
  type Presence,
  statusLine,
} from "../../src/task/view/status-lines";
import type { Summary } from "../../src/task/view/summary";
import { WORDING } from "../../src/task/wording";
import { fit, type Line, span, tinted, widthOf } from "../text";
import { age, STATUS_STYLE } from "./status";

const MAX_COLUMN_CELLS = 24;

export interface Listing {
  tasks: Summary[];
  presence: Presence;
  selected: number;
  now: number;
}

export function listLines({ tasks, presence, selected, now }: Listing, width: number): Line[] {
  const rows = tasks.map((task) => {
    const style = isReachable(presence, task.owner) ? STATUS_STYLE[task.status] : "faint";
    const isWaiting = !!modelWaitOf(task, presence);
    return {
      task,
      doing: isWaiting ? statusLine(task, presence) : task.step,
      status: span(
        briefStatus(task, presence) + (task.progress ? ` ${progressText(task.progress)}` : ""),
        isWaiting ? "warn" : style,
      ),
      owner: span(nameOf(presence, task.owner), task.owner === presence.self ? "faint" : "accent"),
    };
  });
  const widest = (column: "status" | "owner") =>
    Math.min(MAX_COLUMN_CELLS, width >> 2, Math.max(...rows.map((row) => widthOf([row[column]]))));
  const [statusWidth, ownerWidth] = [widest("status"), widest("owner")];
  return rows.map(({ task, doing, status, owner }, index) => {
    const isSelected = index === selected;
    const goal = span(task.goal || WORDING[task.language].deleted, isSelected ? "bold" : "plain");
    const step = doing ? [span(`  ${doing}`, "faint")] : [];
    const line = [
      span(isSelected ? "▸ " : "  ", "accent"),
      ...fit([status], statusWidth),
      span("  "),
      ...fit([goal, ...step], Math.max(0, width - statusWidth - ownerWidth - 12)),
      span("  "),
      ...fit([owner], ownerWidth),
      span(age(now - task.updatedAt).padStart(5), "faint"),
    ];
    return isSelected ? tinted(line, "band", width) : line;
  });
}
