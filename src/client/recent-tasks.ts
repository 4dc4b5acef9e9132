/** The order in which tasks are offered for resuming. */
import { realpathSync } from "node:fs";
import type { Summary } from "../task/view/summary";

/** The tasks that have a conversation: this folder's first, then the newest. */
export function byRecency(tasks: Summary[], withCommands = false) {
  const folder = realpathSync(process.cwd());
  const isHere = ({ workspace, folder: first }: Summary) => workspace === folder || first === folder;
  const sorted = tasks
    .filter(({ typed }) => withCommands || !typed)
    .sort((a, b) => Number(isHere(b)) - Number(isHere(a)) || b.updatedAt - a.updatedAt);
  return { tasks: sorted, isHere };
}
