import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { tracker } from "../../src/host/history/tracker";
import { MIN_WATCHED_FILES } from "../../src/host/history/watch/change-scan";
import { homeOf } from "../../src/host/home/home";
import { diffIn, position, revertIn } from "./files";
import { fill, folders, sh } from "./tree";

export function taskIn(workspace: string, home: ReturnType<typeof homeOf>, id: string) {
  const own = tracker({ home, workspace, task: id, position });
  return {
    ...own,
    workspace,
    home,
    user: (script: string) => sh(workspace, script),
    step: (script: string, paths?: string[]) => own.around(async () => sh(workspace, script), { paths }),
    /** Starts a step that lasts until `end` is called. */
    async begin(paths?: string[]) {
      const [begun, ended] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
      const done = own.around(() => begun.resolve() ?? ended.promise, { paths });
      await begun.promise;
      return { end: () => ended.resolve() ?? done };
    },
    read: (path: string) => readFileSync(join(workspace, path), "utf8"),
    diff: () => diffIn(home, id, workspace),
    undo: (all = false) => revertIn(home, id, workspace, { all }),
    restore: (entry: string, only?: string[]) => revertIn(home, id, workspace, { entry, only }),
  };
}

export const MANY = `mkdir -p many/{0..${MIN_WATCHED_FILES}}`;

/** Call it at the top of a test file, whose folders are removed after it. */
export function tasks() {
  const folder = folders();

  function task(files: Record<string, string>, setUp = "") {
    const workspace = folder(files);
    sh(workspace, setUp);
    return taskIn(workspace, homeOf({ BATON_HOME: folder() }), "t");
  }

  /** Waits until the disk's clock has passed a time. */
  function outlast(ms: number): void {
    const probe = folder();
    while (statSync(join(fill(probe, { now: "x" }), "now")).mtimeMs <= ms) Bun.sleepSync(2);
  }

  return { folder, task, outlast };
}
