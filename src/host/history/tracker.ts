/** A task's way into its folder's history, which loads on first use. */
import { resolve } from "node:path";
import type { Edit } from "../../agent/history/edits";
import { isWithin } from "../../task/policy/paths";
import type { Changes } from "../../task/records";
import type { Position } from "../../task/turns";
import type { ToolContext } from "../home/tool-context";
import { pathAndParents, realPathOf } from "../os/fs";
import type { Coverage, Step } from "./folder-history";
import type { Footprint } from "./watch/attribution";

/** Where a step may write: to `paths` only, or else anywhere in the workspace, in which case `tell` hears where. */
export interface Reach {
  paths?: string[];
  footprint?: Footprint;
  tell?(changes: Changes): void;
}

export interface Tracker {
  /** `run` is given the workspace's paths that have no copy. */
  around<T>(run: (uncopied: string[]) => Promise<T>, reach?: Reach): Promise<T>;
  /** From now until `untrackProgram`, whatever changes in the workspace may be the task's doing, between steps too. */
  trackProgram(footprint?: Footprint): Promise<void>;
  untrackProgram(): Promise<void>;
  /** Until a background process has `ended`, whatever changes between steps may be its doing. */
  trackBackground(ended: Promise<void>, footprint?: Footprint): Promise<void>;
  /** What has changed under `trackProgram` since this was last asked. */
  collect(): Promise<Changes>;
  /** Copies what a command destroys by name, and returns the paths of which there can be no copy. */
  unheld(footprint: Footprint): Promise<string[]>;
  coverage(): Promise<Coverage>;
  scanAhead(): Promise<void>;
}

/** Collects one step's edits for its receipt. */
class StepChanges {
  private edits: Edit[] = [];
  private readonly shared = new Set<string>();

  readonly add = (edits: Edit[], isShared: boolean): void => {
    this.edits = this.edits.concat(edits);
    if (isShared) for (const { path } of edits) this.shared.add(path);
  };

  /** What it has seen since it last did so. A change that is not known to be the task's makes the list incomplete. */
  async take(): Promise<Changes> {
    const [edits, shared] = [this.edits, new Set(this.shared)];
    this.edits = [];
    this.shared.clear();
    const { changesIn, isCredited } = await import("../../agent/history/edits");
    const changes = changesIn(edits.filter(isCredited));
    changes.isWhole &&= edits.every((edit) => isCredited(edit) || edit.doubt === "unnamed");
    const listed = [...changes.added, ...changes.changed, ...changes.deleted].filter((path) => shared.has(path));
    return listed.length > 0 ? { ...changes, shared: listed } : changes;
  }
}

export function tracker(context: Pick<ToolContext, "home" | "task" | "workspace" | "position">): Tracker {
  const { home, task, workspace, position = (): Position => ({}) } = context;
  const history = async () => (await import("./task-files")).historyFor(home, task, workspace);
  const author = { task, workspace, start: 0 };
  const programChanges = new StepChanges();
  let program: Step | undefined;
  return {
    async around(run, { paths, footprint, tell } = {}) {
      const [changes, at] = [new StepChanges(), position()];
      const real = paths?.flatMap((path) => pathAndParents(realPathOf(resolve(workspace, path))));
      const only = real && new Set(real.filter((path) => isWithin(workspace, path)));
      const step: Step = { ...author, role: "step", position: () => at, only, footprint, onEdits: changes.add };
      const all = await history();
      const uncopied = await all.begin(step);
      try {
        return await run(uncopied);
      } finally {
        await all.end(step);
        if (!paths) tell?.(await changes.take());
      }
    },
    async trackProgram(footprint) {
      if (program) return;
      const step: Step = {
        ...author,
        role: "agent",
        position: () => ({ turn: position().turn }),
        footprint,
        onEdits: programChanges.add,
      };
      await (await history()).begin(step);
      program = step;
    },
    async untrackProgram() {
      const step = program;
      program = undefined;
      if (step) await (await history()).end(step);
    },
    async trackBackground(ended, footprint) {
      const at = position();
      const open = footprint && { ...footprint, changes: [], wipes: [], mentions: [], isClosed: false };
      const step: Step = { ...author, role: "background", position: () => at, footprint: open };
      const all = await history();
      await all.begin(step).catch(console.error);
      void ended.then(() => all.end(step));
    },
    async collect() {
      await (await history()).folder(workspace).catchUp();
      return programChanges.take();
    },
    unheld: async (footprint) => (await history()).folder(workspace).prepare(footprint, task),
    coverage: async () => (await history()).folder(workspace).coverage(task),
    async scanAhead() {
      const all = await history();
      await all.folder(workspace).scanAhead();
      all.tidy();
    },
  };
}
