/** The values that records hold, and that the rest of baton passes around too. */
import * as z from "zod/mini";
import { Count, Hash, Time } from "../../../sync/record";
import { type Boundary as BoundaryName, CAUTIONS, isBoundary } from "../boundary";
import { EFFORTS } from "../efforts";
import { maybe, Text } from "./kind";

export const MAX_INPUT_CHARS = 1_000_000;
export const MAX_ATTACHMENT_BYTES = 25 * 1024 * 1024;
/** Providers refuse larger images. 3.75 MB is 5 MB in base64. */
export const MAX_IMAGE_BYTES = 3_750_000;

export const Boundary = z.custom<BoundaryName>(isBoundary, "not a boundary");
const Caution = z.enum(CAUTIONS);
export const Limit = z.union([Boundary, Caution]);
export type Limit = z.infer<typeof Limit>;

export const Language = z.enum(["en", "ko", "zh"]);
export type Language = z.infer<typeof Language>;

export const Artifact = z.object({ name: Text, hash: Hash, size: Count });
export type Artifact = z.infer<typeof Artifact>;

/** Where files come from: a term's folder as that term left it, or the copy of it that has this manifest. */
export const Origin = z.object({ term: Hash, copy: z.optional(Hash) });
export type Origin = z.infer<typeof Origin>;

/** The type of an attachment that holds what a command printed, which the user ran beside the task. */
export const OUTPUT_TYPE = "text/x-command-output";

/** The type of an attachment that holds a message which the user forwarded in a chat. */
export const FORWARDED_TYPE = "text/x-forwarded-message";

export const Attachment = z.extend(Artifact, {
  type: Text,
  size: Count.check(z.lte(MAX_ATTACHMENT_BYTES, `is over the limit of ${MAX_ATTACHMENT_BYTES >> 20} MB`)),
});
export type Attachment = z.infer<typeof Attachment>;

/** A file as a step found or left it. A null hash means that there was no such file. */
export const FileVersion = z.object({ path: Text, hash: z.nullable(Hash) });
export type FileVersion = z.infer<typeof FileVersion>;

/** The workspace's files that differed after a step. Without `isWhole` there were more than could be seen or listed. */
export const Changes = z.object({
  added: z.array(Text),
  changed: z.array(Text),
  deleted: z.array(Text),
  isWhole: z.boolean(),
  /** Those that changed while another command or agent was running too, which may be their author. */
  shared: maybe(z.array(Text)),
  /** Those that the step does not name, and that the user may have saved while it ran. */
  doubted: maybe(z.array(Text)),
});
export type Changes = z.infer<typeof Changes>;

export const Environment = z.object({
  workspace: Text,
  repository: maybe(Text),
  /** The top of the repository, if the workspace is only a part of it. Such a repository does not travel. */
  enclosing: maybe(Text),
  branch: maybe(Text),
  /** The state of the repository when the term began, as the model is told it. */
  git: maybe(Text),
  /** Set in a worktree of the task's own: the folder that it was made from, and the secret files that were not copied. */
  worktree: maybe(z.object({ folder: Text, branch: Text, withheld: maybe(z.array(Text)) })),
  /** The other tasks that were writing in the workspace when the turn began. */
  others: maybe(z.array(Text)),
  system: Text,
  account: Text,
  /** Null where commands run with no sandbox. */
  sandbox: z.nullable(Text),
  /** The folder that commands know as their temporary one, and for how many days it outlives the task. */
  temporary: maybe(z.object({ folder: Text, days: z.number() })),
  model: z.nullable(Text),
  /** `pin` is the hash of the set-up and definition of a tool that is not baton's own. `holds` names its secrets. */
  tools: z.array(z.object({ name: Text, provider: Text, pin: maybe(Hash), holds: maybe(z.array(Text)) })),
  /** Why tools that were set up are missing. */
  faults: maybe(z.array(Text)),
});
export type Environment = z.infer<typeof Environment>;

/** How much a model reasons. One that lacks the level takes the nearest. */
export const Effort = z.enum(EFFORTS);
export type Effort = z.infer<typeof Effort>;

export const ModelName = Text.check(z.maxLength(200, "is over the limit of 200 characters"));

/** The models that the user has chosen for a task. */
export const Route = z.object({
  model: Text,
  fallback: maybe(z.array(Text)),
  /** The one that writes summaries, if not `model`. */
  summary: maybe(Text),
  /** By provider, who gets its requests. No other provider gets any. */
  hosts: z.record(Text, Text),
  /** The device whose environment and config gave all this. */
  device: Hash,
  /** It was chosen with a handoff, for the device that the task went to. */
  forHandoff: maybe(z.boolean()),
});
export type Route = z.infer<typeof Route>;

/** An ask as every view shows it. The owner words it once, and the record keeps it. */
export const Card = z.object({
  language: Language,
  title: Text,
  asker: Text,
  device: Text,
  task: Text,
  action: Text,
  format: z.enum(["command", "diff", "text"]),
  target: maybe(Text),
  impact: maybe(Text),
  undo: maybe(Text),
  reason: maybe(Text),
  /** How this ask differs from the void one before it. */
  changed: maybe(Text),
  /** What "Allow for this task" would grant. */
  trust: maybe(Text),
});
export type Card = z.infer<typeof Card>;

export const Outcome = z.enum(["ok", "failed", "denied", "cancelled"]);
export type Outcome = z.infer<typeof Outcome>;

export const Refused = z.enum([
  "unpaired",
  "revoked",
  "expired",
  "role",
  "worker",
  "decided",
  "stale",
  "lapsed",
  "outdated",
  "used",
  "idle",
  "finished",
  "forbidden",
  "unsettled",
  "settled",
  "moving",
  "here",
  "unmovable",
  "unreachable",
  "unfit",
  "unreturned",
  "folder",
  "busy",
  "erased",
  "modelless",
  "synthetic",
  "unqueued",
  "unusable",
  "outsider",
  "bulky",
  "unforkable",
  "running",
  "relative",
]);
export type Refused = z.infer<typeof Refused>;

/** For files that both sides changed. `merge` stops where lines clash, and `markers` writes both versions there. */
export const ConflictChoice = z.enum(["keep", "take", "merge", "markers"]);
export type ConflictChoice = z.infer<typeof ConflictChoice>;

/** A path that both sides changed. `versions` is a digest of the two versions, which binds a choice to them. */
export const Conflict = z.object({ path: Text, versions: Text });
export type Conflict = z.infer<typeof Conflict>;

export const Settlement = z.extend(Conflict, { choice: ConflictChoice });
export type Settlement = z.infer<typeof Settlement>;

/** `settled` are for the conflicts that the user was shown. `conflicts` settles any, and is for when none has been. */
export const ApplyChoices = z.object({ conflicts: maybe(ConflictChoice), settled: maybe(z.array(Settlement)) });
export type ApplyChoices = z.infer<typeof ApplyChoices>;

/** `include` are the user's own patterns for ignored files to copy, besides those of `.worktreeinclude`. */
export const WorktreeRequest = z.object({ include: maybe(z.array(Text)) });

export const Erasable = z.enum(["inputs", "artifacts", "history"]);
export type Erasable = z.infer<typeof Erasable>;

/** Why a step was allowed to run. `unasked`: nothing allowed it. An outside agent did it, and then said so. */
export const Warrant = z.discriminatedUnion("by", [
  z.object({ by: z.enum(["default", "typed", "hook", "unasked"]) }),
  z.object({ by: z.literal("ask"), ask: Hash }),
  z.object({ by: z.literal("retry"), request: Hash }),
  z.object({ by: z.literal("grant"), grants: z.array(Hash), term: Hash }),
]);
export type Warrant = z.infer<typeof Warrant>;

export const ToolCall = z.object({ id: Text, name: Text, arguments: Text });
export type ToolCall = z.infer<typeof ToolCall>;

/** The frozen task that a new one goes on from, and its last steps. */
export const Continues = z.object({ task: Text, steps: z.array(Text) });

/** The task that a new one was forked from. `past` is the JSON of its passages. With `waits`, the goal is among them. */
export const Fork = z.object({ task: Text, past: Text, waits: z.boolean() });

/** The schedule that started a task, as its computer attests: which device approved it and when, and the due time. */
export const ScheduledBy = z.object({
  id: Text,
  by: Hash,
  at: Time,
  due: Time,
  zone: Text,
  /** When the run before it began. */
  previous: maybe(Time),
  /** Set if the task only shows its goal: the user's reminder, or baton's notice about the schedule. */
  shows: maybe(z.enum(["reminder", "notice"])),
});
export type ScheduledBy = z.infer<typeof ScheduledBy>;

/** How much a task may spend, over all its runs, before it pauses. Null lifts a limit. */
export const Budget = z.object({ steps: maybe(z.nullable(Count)), tokens: maybe(z.nullable(Count)) });
export type Budget = z.infer<typeof Budget>;

/**
 * Takes back files, conversation or both. With `turn` it is a rewind to just before that turn, with `entry` it brings
 * back what that entry of the folder's history replaced, and with neither it is an undo of the whole task.
 * With `apply` it takes nothing back, but merges the task's worktree into the folder that that was made from.
 */
export const Revert = z.object({
  apply: maybe(ApplyChoices),
  turn: maybe(Hash),
  entry: maybe(Text),
  files: z.boolean(),
  conversation: z.boolean(),
  /** Also the changes that baton could not attribute to the task. */
  all: maybe(z.boolean()),
  /** Only these files and folders, or all but these files. */
  only: maybe(z.array(Text)),
  except: maybe(z.array(Text)),
});
export type Revert = z.infer<typeof Revert>;

/** A file that a revert left as it is. `lost`: baton has no copy of what it should have put there. */
export const Left = z.object({ path: Text, reason: Text, lost: maybe(z.boolean()) });
export type Left = z.infer<typeof Left>;

/** What a revert did. `entry` is its own in the folder's history, which takes it back in turn. */
export const Reverted = z.object({
  entry: maybe(Text),
  restored: z.array(Text),
  kept: z.array(Left),
  /** Set if it was for the folder that the task's worktree was made from. */
  folder: maybe(Text),
  /** Those that an `apply` stopped at, with nothing changed. */
  conflicts: maybe(z.array(Conflict)),
  /** The files in which an `apply` left conflict markers. */
  marked: maybe(z.array(Text)),
});
export type Reverted = z.infer<typeof Reverted>;
