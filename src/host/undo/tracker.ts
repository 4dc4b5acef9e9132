/** Records which files each step changes, for `baton diff` and `baton undo`. The journal loads on first use. */
import { relative, resolve } from "node:path";
import { isWithin } from "../../task/policy/paths";
import type { Changes } from "../../task/records";
import type { ToolContext } from "../home/tool-context";
import { isGitName } from "../os/file-names";
import { realPathOf } from "../os/fs";
import type { Journal } from "./journal";
import { StepChanges } from "./step-changes";

export interface Tracker {
  /** Runs a step that may write: to `paths` only or else anywhere in the workspace, in which case `tell` hears where. */
  around<T>(step: () => Promise<T>, paths?: string[], tell?: (changes: Changes) => void): Promise<T>;
  /** From now until `untrackProgram`, whatever changes in the workspace is the task's doing, between steps too. */
  trackProgram(): Promise<void>;
  untrackProgram(): Promise<void>;
  /** Until a background process has `ended`, whatever changes between steps may be its doing. */
  trackBackground(ended: Promise<void>): Promise<void>;
  /** What has changed under `trackProgram` since this was last asked. */
  collect(): Promise<Changes>;
  /** Frees the disk space that only further steps need. It also happens by itself after a while with no step. */
  dropWorkingCopy(): Promise<void>;
  /** Says that no step is due, so that its working copy may be dropped sooner. */
  markIdle(): void;
}

export function tracker({ home, task, workspace }: Pick<ToolContext, "home" | "task" | "workspace">): Tracker {
  let used: Journal | undefined;
  const journal = async () => (used ??= (await import("./journal")).journalOf(home, task));
  const inside = (paths: string[]) =>
    paths
      .map((path) => realPathOf(resolve(workspace, path)))
      .filter((path) => isWithin(workspace, path))
      .map((path) => relative(workspace, path))
      .filter((path) => path && !path.split("/").some(isGitName));
  const markIdle = () => used?.markIdle();
  const programChanges = new StepChanges();
  return {
    async collect() {
      await (await journal()).look();
      return programChanges.take();
    },
    trackProgram: async () => (await journal()).trackProgram(workspace, journal, programChanges),
    untrackProgram: async () => (await journal()).untrackProgram(journal).then(markIdle),
    trackBackground: async (ended) => (await journal()).trackBackground(workspace, ended),
    around: async (step, paths, tell) =>
      (await journal()).around(
        workspace,
        step,
        paths && inside(paths),
        tell && !paths ? new StepChanges(tell) : undefined,
      ),
    dropWorkingCopy: async () => (await journal()).dropWorkingCopy(),
    markIdle,
  };
}
