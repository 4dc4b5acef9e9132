/** What a view asks of the device that has a task's files, and what it is told: diffs, and what a revert would do. */
import * as z from "zod/mini";
import { Hash, TaskId, Time } from "../../../sync/record";
import { Conflict, Language, Left, Revert } from "../records";

const maybe = z.optional;

/**
 * With no `step` or `turn`, the whole task. `step` may be a prefix of an id, and turns count from 1. `exact` is for a
 * patch that a program will apply, which a mask would corrupt.
 */
export const DiffScope = z.object({ step: maybe(z.string()), turn: maybe(z.int()), exact: maybe(z.boolean()) });
export type DiffScope = z.infer<typeof DiffScope>;

export const FileDiff = z.object({
  path: z.string(),
  change: z.enum(["added", "deleted", "modified"]),
  /** In git's format. Empty for a folder, and where baton has no copy. */
  patch: z.string(),
  /** Set in place of a patch that did not fit in the answer. */
  counts: maybe(z.object({ added: z.int(), removed: z.int() })),
  note: maybe(z.string()),
  /** Somebody else may have made this change. Such files come last. */
  doubted: maybe(z.boolean()),
});
export type FileDiff = z.infer<typeof FileDiff>;

export const RevertPreview = z.object({
  /** `doubted`: it changed during a step that did not name it, so the change may be the user's. */
  files: z.array(
    z.object({
      path: z.string(),
      action: z.enum(["restore", "remove", "merge", "write", "combine", "mark"]),
      doubted: maybe(z.boolean()),
    }),
  ),
  kept: z.array(Left),
  /** Set if it is for the folder that the task's worktree was made from. */
  folder: maybe(z.string()),
  /** While there are any, an `apply` changes nothing. The first few say what is in the way. */
  conflicts: maybe(z.array(z.extend(Conflict, { obstacle: maybe(z.string()) }))),
});
export type RevertPreview = z.infer<typeof RevertPreview>;

export const ENTRY_KINDS = ["step", "undo", "rewind", "restore", "handoff", "other", "apply"] as const;

/** An entry of a folder's history, with the files that it replaced or deleted. */
export const Replaced = z.object({
  id: z.string(),
  task: TaskId,
  kind: z.enum(ENTRY_KINDS),
  step: maybe(Hash),
  at: Time,
  paths: z.array(z.string()),
});
export type Replaced = z.infer<typeof Replaced>;

const OfTask = z.object({ task: TaskId, language: Language });

/** A slow device asks for patches of `maxChars` in all, and later for each that was left out, by its `path`. */
const InParts = { maxChars: maybe(z.int()), path: maybe(z.string()) };

const CALLS = {
  diff: { params: z.extend(OfTask, { ...DiffScope.shape, ...InParts }), result: z.array(FileDiff) },
  "preview-revert": { params: z.extend(OfTask, { revert: Revert }), result: RevertPreview },
  replaced: { params: OfTask, result: z.array(Replaced) },
};

export type FileCall = keyof typeof CALLS;
export type FileParams<C extends FileCall> = z.infer<(typeof CALLS)[C]["params"]>;
export type FileResult<C extends FileCall> = z.infer<(typeof CALLS)[C]["result"]>;

export const FILE_CALLS: {
  [C in FileCall]: { params: z.ZodMiniType<FileParams<C>>; result: z.ZodMiniType<FileResult<C>> };
} = CALLS;
