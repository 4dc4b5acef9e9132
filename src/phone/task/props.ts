/** What most components of a task's screen are drawn from. */
import type { TaskState } from "../../task/state";
import type { Presence } from "../../task/view/status-lines";

export interface TaskProps {
  state: TaskState;
  presence: Presence;
}
