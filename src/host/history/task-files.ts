/** A task's files on this computer, as diff, undo, rewind and restore use them. */
import { readFileSync } from "node:fs";
import type { TaskFiles } from "../../agent/history/task-files";
import type { Home } from "../home/home";
import { isTimeToYield, yieldToLoop } from "../os/event-loop";
import { onDisk } from "../os/file-names";
import { ifAccessible, withFile } from "../os/fs";
import { lstatWithin, readVersion, sha256, stampOf } from "../workspace/version";
import { type History, historyOf } from "./history";
import { migrateJournal } from "./migrate";

/** The device's history, once it has taken in what an earlier version kept for this task. */
export async function historyFor(home: Home, task: string, workspace: string): Promise<History> {
  const history = historyOf(home);
  await migrateJournal(history, task, workspace);
  return history;
}

export async function taskFilesOf(home: Home, task: string, workspace: string): Promise<TaskFiles> {
  const history = await historyFor(home, task, workspace);
  const { store, log } = history;
  const scope = { task, folder: workspace };
  const settled = () => history.folder(workspace).settle();
  const pause = () => isTimeToYield() && yieldToLoop();
  return {
    workspace,
    entries: () => settled().then(() => log.changesOf(scope)),
    localEntries: () => settled().then(() => log.entriesOf(scope).filter(({ edits }) => edits.length > 0)),
    async version(path, expected) {
      await pause();
      const stamp = expected?.kind === "unkept" && stampOf(ifAccessible(() => lstatWithin(workspace, path)));
      return expected?.kind === "unkept" && stamp === expected.stamp ? expected : readVersion(workspace, path);
    },
    async read(content, path) {
      await pause();
      const stored = store.read(content);
      const stats = stored ? undefined : ifAccessible(() => lstatWithin(workspace, path));
      if (!stats?.isFile() || stats.size !== content.size) return stored;
      const bytes = ifAccessible(() => withFile(onDisk(workspace, path), (open) => readFileSync(open)));
      return bytes && sha256(bytes) === content.hash ? bytes : undefined;
    },
    holds: (content) => store.check(content),
    hash: sha256,
    write: (entry, made) => history.write(task, workspace, entry, made),
  };
}
