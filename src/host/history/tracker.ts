/** A task's way into its folder's history, which loads on first use. */
import { dirname, resolve } from "node:path";
import type { Edit } from "../../agent/history/edits";
import { isWithin } from "../../task/policy/paths";
import type { Changes } from "../../task/records";
import type { Position } from "../../task/turns";
import type { ToolContext } from "../home/tool-context";
import { pathAndParents, realPathOf } from "../os/fs";
import type { Coverage, RepositoryFinder, Step } from "./folder-history";
import type { Footprint } from "./watch/attribution";

/** Where a step may write: to `paths` only, or else anywhere in the workspace, in which case `tell` hears where. */
export interface Reach {
  paths?: string[];
  footprint?: Footprint;
  /** The other folders that it may write, as real paths. Each has a history of its own, which `baton restore` lists. */
  added?: string[];
  /** A `.git` outside the workspace that it may drop commits from. They go into the history of the folder around that. */
  gitDir?: string;
  /** `dropped` names the user's branches, tags and stashes that the step has dropped with their commits. */
  tell?(changes: Changes, dropped: string[]): void;
}

/** Lists the files that a running step may have written so far, as real paths. */
export type Written = () => Promise<string[]>;

export interface Tracker {
  /** `run` is given the workspace's paths that have no copy. */
  around<T>(run: (uncopied: string[], written: Written) => Promise<T>, reach?: Reach): Promise<T>;
  /** From now until `untrackProgram`, whatever changes in the workspace may be the task's doing, between steps too. */
  trackProgram(footprint?: Footprint): Promise<void>;
  untrackProgram(): Promise<void>;
  /** Until a background process has `ended`, whatever changes between steps may be its doing. */
  trackBackground(ended: Promise<void>, footprint?: Footprint): Promise<void>;
  /** What has changed under `trackProgram` since this was last asked. */
  collect(): Promise<Changes>;
  /** Copies what a command destroys by name, and returns the paths of which there can be no copy. */
  unheld(footprint: Footprint, added?: string[]): Promise<string[]>;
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

  get dropped(): string[] {
    const kept = this.edits.filter(({ before }) => before?.kind === "file");
    return kept.flatMap(
      ({ path }) => /(?:^|\/)\.git\/(?:logs\/(?=refs\/stash$)|(?=refs\/\w+\/))(.*)/.exec(path)?.[1] ?? [],
    );
  }

  /** What it has seen since it last did so. A change that is not known to be the task's makes the list incomplete. */
  async take(): Promise<Changes> {
    const [edits, shared] = [this.edits, new Set(this.shared)];
    this.edits = [];
    this.shared.clear();
    const { changesIn, isCredited, shownPath } = await import("../../agent/history/edits");
    const changes = changesIn(edits.filter(isCredited));
    changes.isWhole &&= edits.every((edit) => isCredited(edit) || edit.doubt === "unnamed");
    const doubted = new Set(edits.flatMap((edit) => (edit.doubt === "long" ? shownPath(edit) : [])));
    for (const [mark, paths] of [
      ["shared", shared],
      ["doubted", doubted],
    ] as const) {
      const listed = [...changes.added, ...changes.changed, ...changes.deleted].filter((path) => paths.has(path));
      if (listed.length > 0) changes[mark] = listed;
    }
    return changes;
  }
}

export function tracker(
  context: Pick<ToolContext, "home" | "task" | "workspace" | "position">,
  repositories?: RepositoryFinder,
): Tracker {
  const { home, task, workspace, position = (): Position => ({}) } = context;
  const history = async () => (await import("./task-files")).historyFor(home, task, workspace);
  const author = { task, workspace, start: 0, repositories };
  const programChanges = new StepChanges();
  let program: Step | undefined;
  return {
    async around(run, { paths, footprint, added = [], gitDir, tell } = {}) {
      const [changes, at] = [new StepChanges(), position()];
      const real = paths?.flatMap((path) => pathAndParents(realPathOf(resolve(workspace, path))));
      const written = new Set<string>();
      const common = { task, start: 0, role: "step", position: () => at, footprint } as const;
      const stepIn = (folder: string): Step => ({
        ...common,
        workspace: folder,
        only: real && new Set(real.filter((path) => isWithin(folder, path))),
        onWritten: (path) => void written.add(resolve(folder, path)),
      });
      const step: Step = { ...stepIn(workspace), repositories, onEdits: changes.add };
      const others = added.map(stepIn).filter(({ only }) => only?.size !== 0);
      const all = await history();
      const outer = new StepChanges();
      if (gitDir && !added.includes(dirname(gitDir)))
        others.unshift({
          ...common,
          footprint: undefined,
          workspace: dirname(gitDir),
          only: new Set(),
          gitDir,
          onEdits: outer.add,
        });
      const begun: Step[] = [];
      try {
        for (const other of others) await all.begin(other).then(() => begun.push(other));
        const uncopied = await all.begin(step);
        begun.push(step);
        return await run(uncopied, async () => {
          for (const each of begun) await all.folder(each.workspace).catchUp();
          return [...written];
        });
      } finally {
        for (const each of begun.toReversed()) await all.end(each);
        const dropped = [...changes.dropped, ...outer.dropped];
        if (!paths && begun.includes(step)) tell?.(await changes.take(), dropped);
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
    async unheld(footprint, added = []) {
      const all = await history();
      const unheld = await all.folder(workspace).prepare(footprint, task, repositories);
      for (const folder of added)
        for (const path of await all.folder(folder).prepare(footprint, task))
          if (!isWithin(workspace, resolve(folder, path))) unheld.push(resolve(folder, path));
      return unheld;
    },
    coverage: async () => (await history()).folder(workspace).coverage(task),
    async scanAhead() {
      const all = await history();
      await all.folder(workspace).scanAhead();
      all.tidy();
    },
  };
}
