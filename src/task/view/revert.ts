/** What every view says before an undo, a rewind or a restore. */
import type { Replaced, RevertPreview } from "../messages/files";
import { oneLine } from "../plain";
import type { Language, Revert } from "../records";
import { type TaskState, titleOf } from "../state";
import { turnsOf } from "../turns";
import { FILES_WORDING } from "../wording/files";
import { WORKTREE_WORDING } from "../wording/worktree";
import { leftLine } from "./reverted";

/** The files that the user may have changed, and so has to be asked about. */
export const doubtedIn = ({ files }: RevertPreview): string[] =>
  files.flatMap(({ path, doubted }) => (doubted ? path : []));

/** They hold other people's text, which a view must make safe. */
export function previewLines(state: TaskState, revert: Revert, preview: RevertPreview, language: Language): string[] {
  const words = FILES_WORDING[language];
  const apart = WORKTREE_WORDING[language];
  const conflicts = (preview.conflicts ?? []).map(
    ({ path, obstacle }) => `  ${path}${obstacle ? `: ${obstacle}` : ""}`,
  );
  if (conflicts.length > 0) return [apart.conflicts, ...conflicts];
  const turns = turnsOf(state);
  const dropped = revert.conversation ? turns.slice(turns.findIndex(({ id }) => id === revert.turn)) : [];
  const isImplied = (path: string) =>
    path.endsWith("/") && preview.files.some((other) => other.path !== path && other.path.startsWith(path));
  const linesOf = (doubted: boolean) =>
    preview.files.flatMap((file) =>
      !!file.doubted !== doubted || isImplied(file.path) ? [] : words.action[file.action](file.path),
    );
  const [sure, doubted] = [linesOf(false), linesOf(true)];
  return [
    ...(preview.folder ? [apart.into(preview.folder)] : []),
    ...(dropped.length > 0
      ? [words.dropsTurns(dropped.length), ...dropped.map(({ text }) => `  ${oneLine(text, 70)}`)]
      : []),
    ...(preview.files.length === 0 ? [words.noFiles] : sure),
    ...preview.kept.map((left) => leftLine(left, language)),
    ...(doubted.length > 0 ? [words.doubted, ...doubted.map((line) => `  ${line}`)] : []),
  ];
}

/** Who replaced the files of an entry. `state` is its task's. */
export function authorLine({ kind, step }: Replaced, state: TaskState | undefined, language: Language): string {
  const found = kind === "step" && state?.steps.find(({ id }) => id === step);
  return found ? `${found.tool} ${oneLine(titleOf(found), 40)}` : FILES_WORDING[language].kind[kind];
}
