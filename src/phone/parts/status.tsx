import { isReachable, type Presence } from "../../task/view/status-lines";
import type { Summary } from "../../task/view/summary";

/** Work that no one can see going on gets no colour and no pulse. */
export function Status(props: { task: Pick<Summary, "status" | "owner">; presence: Presence; line: string }) {
  const { status, owner } = props.task;
  const isOver = status === "done" || status === "failed" || status === "stopped";
  return <span class={`status ${isOver || isReachable(props.presence, owner) ? status : "away"}`}>{props.line}</span>;
}
