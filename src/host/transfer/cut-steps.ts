/** A task's way back to a folder that it left under a lease. */
import { existsSync } from "node:fs";
import { discardSteps } from "../../agent/history/revert";
import { pastFoldersOn } from "../../agent/transfer/lineage";
import { discardedOn } from "../../task/lease";
import type { TaskState } from "../../task/state";
import { taskFilesOf } from "../history/task-files";
import type { Home } from "../home/home";

/**
 * Takes back what the steps that no longer count did to the folder, so that it does not pass for the user's work.
 * `baton restore` brings it back.
 */
export async function discardCutSteps(home: Home, state: TaskState, device: string): Promise<void> {
  const [steps, [stay]] = [discardedOn(state, device), pastFoldersOn(state, device)];
  if (!stay?.term || steps.length === 0 || !existsSync(stay.workspace)) return;
  const files = await taskFilesOf(home, state.id, stay.workspace);
  await discardSteps(files, steps, { id: stay.term.slice(0, 16), at: Date.now() });
}
