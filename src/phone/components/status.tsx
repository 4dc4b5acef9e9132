/** A task's status line, coloured by its status. */
import { isReachable, type Presence } from "../../task/view/status-lines";
import type { Summary } from "../../task/view/summary";

/** An unfinished task whose owner is out of reach gets no colour and no pulse, since its status may be stale. */
export function Status(props: { task: Pick<Summary, "status" | "owner">; presence: Presence; line: string }) {
  const { status, owner } = props.task;
  const isOver = status === "done" || status === "failed" || status === "stopped";
  return <span class={`status ${isOver || isReachable(props.presence, owner) ? status : "away"}`}>{props.line}</span>;
}
