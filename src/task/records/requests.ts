/** The kinds of record that any device may write. */
import * as z from "zod/mini";
import { Count, Hash } from "../../../sync/record";
import { kind, maybe, Text } from "./kind";
import {
  Attachment,
  Boundary,
  Budget,
  ConflictChoice,
  Continues,
  Effort,
  Environment,
  Erasable,
  Fork,
  Limit,
  MAX_INPUT_CHARS,
  ModelName,
  Revert,
  Route,
  ScheduledBy,
  Settlement,
  WorktreeRequest,
} from "./values";

const UserText = Text.check(z.maxLength(MAX_INPUT_CHARS, `is over the limit of ${MAX_INPUT_CHARS} characters`));

/** Set on a request that the author's assistant wrote, to the device that spoke to it. It needs the rights of both. */
const assistant = maybe(Hash);

/** Written by any device. A request does nothing until the owner cites it. */
export const REQUESTS = {
  create: kind(
    {
      nonce: Text,
      owner: Hash,
      safe: z.boolean(),
      readOnly: z.boolean(),
      /** It starts in plan mode. */
      plan: maybe(z.boolean()),
      private: z.boolean(),
      forbid: z.array(Limit),
      allow: z.array(Boundary),
      /** The user chose the mode `ask`, whatever default the owner's config has. */
      asks: maybe(z.boolean()),
      budget: maybe(Budget),
      /** Unset on a task from a version that kept artifacts for good, and then only a user's `keep_days` ends that. */
      ages: maybe(z.boolean()),
      schedule: maybe(ScheduledBy),
      assistant,
    },
    {
      goal: UserText,
      expect: maybe(UserText),
      user: Text,
      folder: Text,
      /** Set if it is to work in a git worktree of its own, made from `folder`. */
      worktree: maybe(WorktreeRequest),
      model: maybe(Text),
      /** Set if its author has found the model, or has it from the task that this one goes on from. */
      route: maybe(Route),
      effort: maybe(Effort),
      /** The outside agent that does the task, if not baton's own. */
      agent: maybe(Text),
      /** The user named no agent. baton found that one installed, so starting it has to ask. */
      found: maybe(z.boolean()),
      /** Set for a task that runs one typed command and has no model. */
      command: maybe(z.array(Text)),
      continues: maybe(Continues),
      fork: maybe(Fork),
      attachments: maybe(z.array(Attachment)),
    },
  ),
  /**
   * `saw` is the last stop that its author knew of: input written before a stop does not undo the stop. With `now` it
   * is an `interrupt` too, and with `plan` a change to plan mode.
   */
  input: kind(
    { saw: z.nullable(Hash), assistant, now: maybe(z.boolean()), plan: maybe(z.boolean()) },
    { text: UserText, attachments: maybe(z.array(Attachment)) },
  ),
  revise: kind({ input: Hash }, { text: UserText }),
  retract: kind({ input: Hash }, {}),
  /** `plan` is a plan's text as its author saw it. Unset: as the ask has it. */
  decision: kind(
    { ask: Hash, verdict: z.enum(["once", "task", "deny", "answer"]) },
    { text: maybe(UserText), plan: maybe(UserText) },
  ),
  renew: kind({ ask: Hash }, {}),
  stop: kind({ assistant }, {}),
  /** Cuts short what runs, and keeps the mode and the grants. The task goes on with the input that waits, or else pauses. */
  interrupt: kind({}, {}),
  resume: kind({ saw: z.nullable(Hash) }, {}),
  /** `saw` is the last change of trust that its author knew of. */
  mode: kind({ mode: z.enum(["safe", "ask", "auto", "plan"]), saw: Hash }, {}),
  restrict: kind({ readOnly: z.boolean(), forbid: z.array(Limit) }, {}),
  grant: kind({ boundary: Boundary, saw: Hash }, {}),
  ungrant: kind({ boundary: Boundary }, {}),
  resolve: kind({ step: Hash, how: z.enum(["done", "retry", "skip"]) }, {}),
  /**
   * With `now`, a running command is cut short. With `anyway`, the target accepts despite what it lacks. `model`, `allow`
   * and `include` are the user's choices for there.
   */
  handoff: kind(
    { to: Hash, term: Hash, now: z.boolean(), allow: maybe(z.array(Boundary)) },
    {
      dir: maybe(Text),
      anyway: maybe(z.boolean()),
      conflicts: maybe(ConflictChoice),
      /** Choices for the conflicts that the user was shown. `conflicts` settles any, and is for when none has been. */
      settled: maybe(z.array(Settlement)),
      exclude: maybe(z.array(Text)),
      include: maybe(z.array(Text)),
      model: maybe(ModelName),
    },
  ),
  /** Calls off a handoff that has not been released. */
  stay: kind({ handoff: Hash }, {}),
  accept: kind({ offer: Hash }, { environment: Environment, route: maybe(Route), notes: z.array(Text) }),
  /** `changed`: the files were no longer those on offer, so the owner is to offer again. */
  decline: kind(
    { offer: Hash, changed: maybe(z.boolean()) },
    {
      reason: Text,
      /** A handoff with `anyway` would get past this reason. */
      overridable: maybe(z.boolean()),
      /** So would a handoff with this model, the target's own. */
      model: maybe(Text),
      conflicts: maybe(z.array(Text)),
      /** For each of `conflicts`, the digest of its two versions. */
      versions: maybe(z.array(Text)),
      /** The part of `reason` that sets out the conflicts or the model, for a view that offers the choices itself. */
      shown: maybe(Text),
    },
  ),
  /** Moves the task to this place in the queue that it waits in. */
  reorder: kind({ place: Count.check(z.gte(1)) }, {}),
  /** Lets go of the resources that it holds, once its running step has ended. */
  yield: kind({}, {}),
  /** With `days`, nobody asked: the task had been over for that long. */
  forget: kind({ what: Erasable, days: maybe(z.number()) }, {}),
  model: kind({}, { name: ModelName }),
  effort: kind({ effort: Effort }, {}),
  /** `focus` is what the summary should dwell on. */
  compact: kind({}, { focus: maybe(UserText) }),
  budget: kind(Budget.shape, {}),
  /** Has the owner start a new task with this one's conversation, and tell it `text`. */
  fork: kind({}, { text: maybe(UserText) }),
  /** `saw` is the last step that its author knew of, so that it takes back nothing that came later. */
  revert: kind({ saw: z.nullable(Hash) }, Revert.shape),
};

/** Written by any device, and cited by none. */
export const NOTICES = {
  /** The author no longer holds what this redaction erased. */
  erased: kind({ redact: Hash }, {}),
};
