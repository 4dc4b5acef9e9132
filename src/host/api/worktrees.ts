/** The control methods for tasks' own worktrees. `apply` is a revert, in ./changes. */
import * as z from "zod/mini";
import type { Device } from "../../agent/device/device";
import { byPrefix } from "../../task/commands";
import { choicesForApply } from "../../task/conflicts";
import { ConflictChoice } from "../../task/records";
import { rivalIn } from "../../task/shared-folder";
import type { Worktrees } from "../computer/worktrees";
import { realPathOf } from "../os/fs";
import { method, OfTask } from "./method";

const Choices = z.extend(OfTask, {
  conflicts: z.optional(ConflictChoice),
  choices: z.optional(z.record(z.string(), ConflictChoice)),
});

export const worktreesApi = (device: Device, worktrees: Worktrees) => ({
  /** The task that is writing in this repository now, if one is. */
  rival: method(z.object({ folder: z.string() }), ({ folder }) => {
    const rival = rivalIn(device.taskCache.summaries.values(), device.key, realPathOf(folder));
    return rival ? { id: rival.id, goal: rival.goal } : null;
  }),
  /** Binds choices to the conflicts that the last `apply` stopped at. */
  applyChoices: method(Choices, ({ task, ...choices }) =>
    device.taskCache.with(device.find(task), ({ state }) => choicesForApply(state, choices)),
  ),
  worktrees: method(z.object({}), () => worktrees.list()),
  removeWorktree: method(OfTask, async ({ task }) =>
    worktrees.remove(byPrefix(await worktrees.tasks(), task, "worktree", "See them with: baton worktrees").id),
  ),
});
