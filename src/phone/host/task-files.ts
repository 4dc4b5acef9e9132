/** A task's files in the browser's storage, as diff, undo, rewind and restore use them. */
import { Refusal } from "../../../sync/refusal";
import type { Skipped, TaskFiles } from "../../agent/history/task-files";
import { type Content, isFolder, same } from "../../agent/history/version";
import type { TaskState } from "../../task/state";
import type { HostContext } from "./context";
import { ROOT } from "./paths";

/** Undefined unless the task's files are on this phone. */
export async function taskFilesOf(context: HostContext, { id }: TaskState): Promise<TaskFiles | undefined> {
  const workspace = await context.workspace(id);
  const { crypto } = context.device.platform;
  /** A content that stayed on the computer comes from there, if that is in reach. */
  const read = async (content: Content, name: string) => {
    await context
      .fetchMissing(workspace, [{ ...content, name }])
      .catch((error) => error instanceof Refusal || Promise.reject(error));
    const bytes = await workspace.read(content.hash);
    return bytes && crypto.hash(bytes) === content.hash ? bytes : undefined;
  };
  if (!workspace.arrival) return undefined;
  return {
    workspace: ROOT,
    entries: async () => workspace.history(),
    localEntries: async () => workspace.localEntries(),
    version: async (path) => workspace.entries.get(path) ?? null,
    read,
    holds: async (content, path) => (await read(content, path)) !== undefined,
    hash: (bytes) => crypto.hash(bytes),
    write: (entry, made) =>
      workspace.serial.run(async () => {
        const skipped: Skipped = new Map();
        const going = new Set(entry.edits.flatMap(({ path, after }) => (after ? [] : path)));
        const holdsMore = (folder: string) =>
          [...workspace.entries.keys()].some((path) => path.startsWith(`${folder}/`) && !going.has(path));
        for (const { path, before, after } of entry.edits.toReversed()) {
          if (
            same(workspace.entries.get(path) ?? null, before) &&
            !(isFolder(before) && !isFolder(after) && holdsMore(path))
          )
            continue;
          skipped.set(path, "edited");
          going.delete(path);
        }
        const done = ({ path }: { path: string }) => !skipped.has(path);
        const contents = new Map(made.map((bytes) => [crypto.hash(bytes), bytes]));
        await workspace.apply(
          { ...entry, edits: entry.edits.filter(done), changes: entry.changes.filter(done) },
          contents,
        );
        return skipped;
      }),
  };
}
