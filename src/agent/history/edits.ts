/** A change to one path, an entry of a folder's history, and what a run of them comes to. */
import * as z from "zod/mini";
import { Hash, Time } from "../../../sync/record";
import { ENTRY_KINDS } from "../../task/messages/files";
import type { Changes } from "../../task/records";
import { byPath, gitFolderOf } from "./names";
import { differsInProtection, identical, isFile, isFolder, protectedLike, same, Version } from "./version";

/** Well within what one record may hold. */
const MAX_LISTED_CHARS = 1_000_000;

/**
 * Why a change may be somebody else's. With `long`, made during a command or an outside agent's turn that does not
 * name it, it still counts as the task's. With the others it does not:
 * `background`, made between steps while a background process ran; `shared`, while another task could write there too;
 * `late`, after a crash; `unnamed`, during a command that writes only other files.
 */
export const Doubt = z.enum(["long", "background", "shared", "late", "unnamed"]);
export type Doubt = z.infer<typeof Doubt>;

export const Edit = z.object({
  path: z.string(),
  before: Version,
  after: Version,
  doubt: z.optional(Doubt),
  /** The path is ignored or private, so neither the edit nor its contents leave the device. */
  isLocal: z.optional(z.boolean()),
  /** For an `apply` that merged lines: the worktree's version, which the next one starts from. */
  merged: z.optional(Version),
});
export type Edit = z.infer<typeof Edit>;

/** An edit as version 0.2.0 stored it. */
export const OldEdit = z.extend(Edit, { isUnsure: z.optional(z.boolean()) });

export const fromOldEdit = ({ isUnsure, ...edit }: z.infer<typeof OldEdit>): Edit =>
  isUnsure ? { ...edit, doubt: "background" } : edit;

/** The part of an entry that travels with its task. One with no `turn` is from version 0.2.0, and covers all turns. */
export const Entry = z.object({
  id: z.string().check(z.regex(/^[0-9a-f]{16}$/)),
  kind: z.enum(ENTRY_KINDS),
  step: z.optional(Hash),
  turn: z.optional(Hash),
  at: Time,
  /** What it adds to the task's diff. An undo holds the opposite of what it took back, so that the two cancel. */
  changes: z.array(Edit),
});
export type Entry = z.infer<typeof Entry>;

/** `edits` are what it did to this folder. They are empty for an entry that was made on another device. */
export type LocalEntry = Entry & { edits: Edit[] };

export const isCredited = ({ doubt }: Edit): boolean => !doubt || doubt === "long";
export const isOfFolder = ({ before, after }: Edit): boolean => [before, after].every((one) => !one || isFolder(one));
/** A folder's path ends in a slash. */
export const shownPath = (edit: Edit): string =>
  gitFolderOf(edit.path) ?? (isOfFolder(edit) ? `${edit.path}/` : edit.path);
export const shownPaths = (edits: Edit[]): string[] => [...new Set(edits.map(shownPath))];

export const reversed = (edits: Edit[]): Edit[] =>
  edits.toReversed().map((edit) => ({ ...edit, before: edit.after, after: edit.before }));

export const filesOf = (edits: Edit[]) => edits.flatMap(({ before, after }) => [before, after]).filter(isFile);

export const editsByPath = (edits: Edit[]): Map<string, Edit[]> => Map.groupBy(edits, ({ path }) => path);

/** Joins each path's edits end to end. A path keeps more than one only where another may have come between them. */
export const net = (edits: Edit[]): Edit[] => [...editsByPath(edits).values()].flatMap(joined).sort(byPath);

export const netOf = (entries: Entry[]): Edit[] => net(entries.flatMap(({ changes }) => changes));

function joined(edits: Edit[]): Edit[] {
  let runs: Edit[] = [];
  for (const edit of edits) {
    const last = runs.at(-1);
    // What was moved in may be the only copy of something, which a joined edit would no longer say.
    const hidesMove = last?.after?.kind === "unkept" && last.after.why === "moved" && (last.before || edit.after);
    const follows = last && isCredited(last) === isCredited(edit) && same(last.after, edit.before) && !hidesMove;
    if (follows) runs.splice(-1, 1, join(last, edit));
    else runs = runs[0] && same(runs[0].before, edit.before) && isCredited(edit) ? [edit] : [...runs, edit];
    runs = runs.filter(({ before, after }) => !identical(before, after));
  }
  return runs;
}

/** Permissions that changed between the two, as a handoff's umask changes them, are no part of either. */
function join(first: Edit, second: Edit): Edit {
  const keepsProtection =
    second.before?.kind === second.after?.kind && !differsInProtection(second.before, second.after);
  const after = keepsProtection ? protectedLike(second.after, first.after) : second.after;
  return { ...first, ...second, before: first.before, after };
}

/** Whether these edits, all in one `.git`, are for the whole repository, and not only for commits that it dropped. */
export const destroysRepository = (edits: Edit[]): boolean =>
  edits.some(({ path }) => /(^|\/)\.git(\/HEAD|\/config)?$/.test(path));

/** Which files these edits add, change and delete, as a record lists them. */
export function changesIn(edits: Edit[]): Changes {
  const changes: Changes = { added: [], changed: [], deleted: [], isWhole: true };
  const exists = (version?: Version) => !!version && !isFolder(version);
  let chars = 0;
  for (const [path, own] of Map.groupBy(edits, ({ path }) => gitFolderOf(path) ?? path)) {
    const [was, is] =
      own[0]?.path === path ? [exists(own[0].before), exists(own.at(-1)?.after)] : [true, !destroysRepository(own)];
    if (!was && !is) continue;
    chars += path.length;
    if (path === "." || chars > MAX_LISTED_CHARS) changes.isWhole = false;
    else changes[!was ? "added" : is ? "changed" : "deleted"].push(path.toWellFormed());
  }
  return changes;
}

/** The task's changes that still stand. */
export const standingChanges = (entries: Entry[]): Changes => changesIn(netOf(entries).filter(isCredited));
