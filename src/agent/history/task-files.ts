/** What diff, undo, rewind and restore need of the place where a task's files are: a disk, or a browser's storage. */
import type { Bytes } from "../../../sync/ports";
import type { RevertPreview } from "../../task/messages/files";
import type { ApplyChoices, Language, Reverted } from "../../task/records";
import type { Reason } from "../../task/wording/files";
import type { Edit, Entry, LocalEntry } from "./edits";
import type { Content, Version } from "./version";

/** The paths that a write left alone, and why. */
export type Skipped = Map<string, Reason>;

/** One task's share of one folder's history. */
export interface TaskFiles {
  workspace: string;
  /** Set if the folder is in a task's own worktree. */
  worktree?: Applying;
  /** Oldest first, including those that came with the task from other devices. */
  entries(): Promise<Entry[]>;
  /** Those that changed this folder. */
  localEntries(): Promise<LocalEntry[]>;
  /** What is at a path now. If it is still the file that `expected` knows only by its stamp, that is the answer. */
  version(path: string, expected: Version): Promise<Version>;
  /** Checked against its hash. It may come from the file at `path`, if that has it. Undefined if there is no sound copy. */
  read(content: Content, path: string): Promise<Bytes | undefined>;
  /** Whether a sound copy is stored. */
  holds(content: Content, path: string): Promise<boolean>;
  hash(bytes: Bytes): string;
  /**
   * Makes the entry's edits, after storing what they replace. `made` are contents that are not stored yet. The paths
   * that it skips are left out of the entry.
   */
  write(entry: LocalEntry, made: Bytes[]): Promise<Skipped>;
}

/** Merges a worktree into the folder that it was made from. */
export interface Applying {
  /** The task's share of that folder's history. */
  project: TaskFiles;
  isRemoved: boolean;
  preview(choices: ApplyChoices, language: Language): Promise<RevertPreview>;
  apply(choices: ApplyChoices, entry: { id: string; at: number; language: Language }): Promise<Reverted>;
}

/** A path of a diff or a revert that the user named, or that lies under one. */
export const isAmong = (only: string[] | undefined, { path }: Pick<Edit, "path">): boolean =>
  !only || only.some((named) => named === "" || `${path}/`.startsWith(named.replace(/\/?$/, "/")));
