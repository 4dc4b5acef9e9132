/** Answers the calls of src/task/messages/files.ts from a task's files on this device. */
import type { FileCall, FileParams, FileResult, Replaced } from "../../task/messages/files";
import type { Masker } from "../../task/policy/secrets";
import type { TaskState } from "../../task/state";
import { diffCounts } from "../../task/view/diff-lines";
import { diffOf, editsIn } from "./diff";
import { isOfFolder, type LocalEntry, shownPath, shownPaths } from "./edits";
import { previewIn } from "./target";
import type { TaskFiles } from "./task-files";

export interface Answering {
  state: TaskState;
  files: TaskFiles;
  masker: Masker;
  /** The answer leaves this device, so it holds no text of an ignored or private file. */
  isRemote: boolean;
  /** The asker may only view, so its patches are always masked. */
  isViewer: boolean;
}

/** Undefined if the entry only added files, or replaced only those of which there is no copy. */
export function replacedBy({ id, kind, step, at, edits }: LocalEntry, task: string): Replaced | undefined {
  const isOwnWork = kind === "step" || kind === "other" || kind === "handoff";
  const held = edits.filter((edit) => !isOfFolder(edit) && (edit.before ? edit.before.kind !== "unkept" : !isOwnWork));
  return held.length > 0 ? { id, task, kind, step, at, paths: shownPaths(held) } : undefined;
}

export const ANSWERS: { [C in FileCall]: (on: Answering, params: FileParams<C>) => Promise<FileResult<C>> } = {
  async diff({ state, files, masker, isRemote, isViewer }, { language, path, maxChars, ...scope }) {
    const all = editsIn(state, await files.entries(), scope);
    const edits = path === undefined ? all : all.filter((edit) => shownPath(edit) === path);
    const hidden = new Set(edits.flatMap(({ path, isLocal }) => (isLocal && isRemote ? path : [])));
    const isErased = state.redactions.some(({ ctl }) => ctl.what === "artifacts");
    const diffs = await diffOf(edits, files, language, isErased);
    const shown = (patch: string) => (scope.exact && !isViewer ? patch : masker.text(patch));
    let room = maxChars ?? Infinity;
    return diffs.map((diff) => {
      if (hidden.has(diff.path)) return { ...diff, patch: "" };
      if (diff.patch.length > room) return { ...diff, patch: "", counts: diffCounts(diff.patch) };
      room -= diff.patch.length;
      return { ...diff, patch: shown(diff.patch) };
    });
  },
  "preview-revert": ({ state, files }, { revert, language }) => previewIn(state, files, revert, language),
  replaced: async ({ state, files }) =>
    [...(await files.localEntries()), ...((await files.worktree?.project.localEntries()) ?? [])]
      .flatMap((entry) => replacedBy(entry, state.id) ?? [])
      .reverse()
      .sort((a, b) => b.at - a.at),
};
