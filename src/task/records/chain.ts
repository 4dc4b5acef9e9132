/** The kinds of record that only a task's owner writes. */
import * as z from "zod/mini";
import { Count, Hash, Time } from "../../../sync/record";
import { kind, maybe, Text } from "./kind";
import {
  Artifact,
  Boundary,
  Card,
  Changes,
  Environment,
  Erasable,
  FileVersion,
  Limit,
  Origin,
  Outcome,
  Refused,
  Revert,
  Reverted,
  Route,
  ToolCall,
  Warrant,
} from "./values";

/** Names one tool call of one reply. */
const CallId = z.string().check(z.regex(/^[0-9a-f]{16}\.\d+$/));
const RunId = z.string().check(z.regex(/^run-[0-9a-f]{12}$/));
/** The sub-agent that a record belongs to. Unset for the main run. */
const run = maybe(RunId);
/** A signature, in base64, by a sub-agent's own key. See `statementOf`. */
const proof = maybe(Text);
/** Set where all that is known of a step is an outside agent's word. */
const reported = maybe(z.boolean());
/** A step, as a delegation receipt or a close-out lists it. */
const Listed = z.object({ step: Hash, tool: Text, title: Text });

/** `cached` is part of `input`. `window` is the model's, where it is not the usual one. `cost` is in US dollars. */
const Tokens = z.object({
  input: Count,
  output: Count,
  cached: maybe(Count),
  window: maybe(Count),
  cost: maybe(z.number().check(z.nonnegative())),
});

const HookTime = z.enum(["before", "after", "stop", "trust"]);
/** What a hook says to the model, and the `arguments` or `output` that it puts in place of a call's. */
const HookAnswer = z.object({ reason: maybe(Text), context: maybe(Text), arguments: maybe(Text), output: maybe(Text) });

/** A repository's file, unless it `is` one of the user's own, or the list of skills. */
const Guide = z.object({ path: Text, text: Text, is: maybe(z.enum(["user", "skills"])) });

/** Written by the owner, each naming its parent. */
export const CHAIN = {
  cite: kind({ request: Hash, refused: maybe(Refused) }, {}),
  environment: { ctl: z.object({}), body: Environment },
  /** The git branch after a command that changed it. An `environment` record would change the prompt's cached start. */
  branch: kind({ ignorable: z.literal(true) }, { name: maybe(Text) }),
  /** `request` is the `model` request that it answers. */
  route: { ctl: z.object({ request: maybe(Hash) }), body: Route },
  /** The default mode and the grants that the owner's config gives this folder. It replaces the one before. */
  standing: kind({ safe: z.boolean(), allow: z.array(Boundary) }, {}),
  /** What the custom command in the record `of` stood for when the model got it. `source` is its file or server. */
  expansion: kind({ of: Hash }, { source: Text, text: Text, failure: maybe(Text) }),
  /** These inputs go to the model now. */
  use: kind({ inputs: z.array(Hash) }, {}),
  /**
   * With `hooks`, the calls are not the model's: they are hooks, for the model's `call` if there is one. With `setup`,
   * it is baton's own, which installs the dependencies after a move.
   */
  reply: kind(
    {
      calls: Count.check(z.lte(1000)),
      run,
      hooks: maybe(z.object({ when: HookTime, call: maybe(CallId) })),
      setup: maybe(z.boolean()),
    },
    {
      text: Text,
      calls: z.array(ToolCall),
      /** The model that wrote it, and as much of its reasoning as it showed. */
      model: maybe(Text),
      reasoning: maybe(Text),
      /** What the provider needs back, unchanged, with this reply. */
      echo: maybe(z.unknown()),
      tokens: maybe(Tokens),
    },
  ),
  /**
   * From here on the model is shown `summary` and `facts` in place of the replies up to `through`: null if none.
   * `before` and `after` are the context's size in tokens, and `window` its limit if the provider has just refused it.
   * `request` is the `compact` that it answers. `model` wrote the summary, and `refusedBy` named the window if that was another.
   */
  compaction: kind(
    { run, request: maybe(Hash), through: z.nullable(Hash), before: Count, after: Count, window: maybe(Count) },
    { summary: Text, facts: Text, model: Text, refusedBy: maybe(Text), tokens: maybe(Tokens), failure: maybe(Text) },
  ),
  /** The instruction files that the model gets: with the last reply's results or, if `isTop`, in the system prompt. */
  guide: kind({ run, isTop: maybe(z.boolean()) }, { files: z.array(Guide) }),
  forked: kind({ request: Hash, task: Text }, {}),
  /**
   * The answer to a `revert`. The model is no longer shown the turns from `from` on. `changes` are all of the task's
   * changes that still stand, and `failure` says why nothing was done.
   */
  reverted: kind(
    { request: Hash, from: maybe(Hash) },
    { ...Reverted.shape, revert: Revert, device: Hash, changes: maybe(Changes), failure: maybe(Text) },
  ),
  /** `binding` is the hash of all that an approval covers. An ask with no boundary is a question. */
  ask: kind(
    {
      call: CallId,
      run,
      tool: Text,
      boundary: z.nullable(Boundary),
      grantable: z.boolean(),
      /** What allowing it for the task grants besides `boundary`. */
      also: maybe(z.array(Boundary)),
      /** The call needs full access or touches a secret, whichever boundary the ask names. Unset by earlier versions. */
      sensitive: maybe(z.boolean()),
      /** The call's step is running, and waits for these hosts. */
      midStep: maybe(z.boolean()),
      binding: Hash,
      expires: z.nullable(Time),
    },
    { card: Card, inputs: z.array(FileVersion) },
  ),
  /** The intent of what a running step was allowed by a `midStep` ask or, if the `call` was `confined`, by a grant. */
  widen: kind({ ask: maybe(Hash), call: maybe(CallId) }, {}),
  /** An approved call waits for a resource. */
  wait: kind({ call: CallId }, {}),
  void: kind({ ask: Hash, why: z.enum(["changed", "expired"]) }, {}),
  intent: kind(
    {
      call: CallId,
      run,
      tool: Text,
      boundaries: z.array(Boundary),
      binding: Hash,
      warrant: Warrant,
      proof,
      reported,
      /** Under a lease: it can change nothing but the workspace, so the standby may run it again. */
      confined: maybe(z.boolean()),
    },
    {
      title: Text,
      /** How to tell, after a crash, whether it happened. */
      check: maybe(z.union([z.literal("repeat"), z.object({ before: FileVersion, after: FileVersion })])),
    },
  ),
  /** A receipt with no intent before it records a step that never ran. `beyond` is the limit that it would have passed. */
  receipt: kind(
    {
      call: CallId,
      run,
      tool: Text,
      outcome: Outcome,
      exit: maybe(z.int()),
      files: maybe(z.boolean()),
      beyond: maybe(Limit),
      reported,
      /** The step ended before the agent reported how its call did, so `outcome` says nothing. */
      unfinished: maybe(z.boolean()),
      /** What a hook has decided. It has no way to approve. */
      hook: maybe(z.enum(["block", "ask", "halt"])),
      /** Whether the body lists changes. Unset if the workspace was not compared. */
      changes: maybe(z.boolean()),
    },
    {
      title: Text,
      output: Text,
      read: maybe(z.array(FileVersion)),
      artifacts: maybe(z.array(Artifact)),
      hook: maybe(HookAnswer),
      changes: maybe(Changes),
    },
  ),
  /** The delegation receipt. It is stored with the intent of the parent's call, so before the child does anything. */
  delegate: kind(
    {
      call: CallId,
      parentRun: RunId,
      childRun: RunId,
      /** The child's public key. Its secret half is never stored. */
      key: Hash,
      scope: z.array(Boundary),
      /** The only tools that it may call, if a profile limits them. */
      tools: maybe(z.array(Text)),
      /** The parent's reply that made the call. */
      reasoning: Hash,
      policy: z.object({
        narrower: z.boolean(),
        reversible: z.boolean(),
        /** Set if a person had to approve the delegation itself. */
        approval: z.nullable(z.object({ ask: Hash, device: Hash })),
        /** The task's grants that the child starts with, and the device that gave each. */
        grants: z.array(z.object({ boundary: Boundary, device: Hash })),
        /** The rest of its scope, which it must ask a person for. */
        mustAsk: z.array(Boundary),
      }),
    },
    {
      prompt: Text,
      profile: maybe(Text),
      /** The outside agent that does the work, if not baton's own. */
      agent: maybe(Text),
      /** Unset: the task's model. */
      model: maybe(Text),
      /** Who it acts as. `holds` names the secrets that it was given, never their values. */
      credential: z.object({ account: Text, model: z.nullable(Text), holds: z.array(Text) }),
      /** The latest outside content that the parent had read, and how many more pieces came before. */
      outside: z.array(z.extend(Listed, { files: maybe(z.array(FileVersion)) })),
      earlier: Count,
      /** The files that the parent was given without a step: instructions and attachments. */
      given: maybe(z.array(Text)),
    },
  ),
  /** A sub-agent's close-out. Its lists cover the sub-agents below it too. */
  close: kind(
    {
      parentRun: RunId,
      childRun: RunId,
      outcome: z.enum(["done", "failed", "stopped", "interrupted"]),
      scope: z.array(Boundary),
      used: z.array(Boundary),
      proof,
    },
    {
      reason: maybe(Text),
      effects: z.array(z.extend(Listed, { outcome: z.union([Outcome, z.literal("unknown")]) })),
      refused: z.array(z.extend(Listed, { beyond: maybe(Limit) })),
      /** How many effects and refusals there were besides those listed. */
      unlisted: Count,
    },
  ),
  /** An intent was found open after a crash. With `again`, a check showed that it is safe to run again. */
  interrupted: kind(
    { call: CallId, again: z.boolean() },
    /** As far as they are known: the end of what it had printed, and what it had changed. */
    { output: maybe(Text), changes: maybe(Changes) },
  ),
  /** `spent`: the budget ran out, and starts anew. `loop`: the main run was repeating itself. `interrupted`: the user's doing. */
  halt: kind(
    {
      as: z.enum(["done", "failed", "stopped", "paused"]),
      spent: maybe(z.boolean()),
      loop: maybe(z.boolean()),
      interrupted: maybe(z.boolean()),
    },
    { reason: maybe(Text) },
  ),
  offer: kind({ to: Hash }, { manifest: Artifact, leftBehind: z.array(Text), programs: maybe(z.array(Text)) }),
  withdraw: kind({}, { reason: Text }),
  release: kind({ offer: Hash }, {}),
  /**
   * `changes` are all of the task's changes that still stand, if a conflict dropped some. `failure` says why the files
   * could not be put in place yet.
   */
  claim: kind({}, { changes: maybe(Changes), failure: maybe(Text) }),
  /**
   * `filesAt` is when the files that it starts from were current: null if there were none. They lack `lacking`, and with `partial`, what a phone never held.
   * With `lease`, it is the standby's and is not forced: the lease ran out or was released. The cut steps in `again` then run again.
   */
  seize: kind(
    { lease: maybe(z.enum(["lapsed", "released"])), again: maybe(z.array(Hash)) },
    {
      filesAt: maybe(z.nullable(Time)),
      lacking: maybe(z.array(Text)),
      origin: maybe(Origin),
      partial: maybe(z.boolean()),
      notes: maybe(z.array(Text)),
      leftBehind: maybe(z.array(Text)),
    },
  ),
  /** The device that keeps a copy of the files during this term, and the grants and files that the user gives it. With `auto`, the task is to follow it. */
  standby: kind(
    { device: z.nullable(Hash), auto: maybe(z.boolean()), allow: maybe(z.array(Boundary)) },
    { include: maybe(z.array(Text)) },
  ),
  /** See ownership.ts. `lapsed` and `renewed` only tell the views that the owner waits, and that it goes on. */
  lease: kind(
    { standby: Hash, phase: z.enum(["begun", "lapsed", "renewed", "released", "ending", "ended"]) },
    { reason: maybe(Text) },
  ),
  /** The grants that these requests gave do not count until `standby` has answered. */
  suspend: kind({ standby: Hash, grants: z.array(Hash) }, {}),
  reinstate: kind({}, {}),
  /** That device was revoked, or may no longer steer. All that the task still took from its word ends. */
  distrust: kind({ device: Hash }, {}),
  /** `holders` are the devices that the owner may have given the task to, since a phone does not know of the others. */
  redact: kind(
    {
      what: Erasable,
      records: z.array(Hash),
      blobs: z.array(Hash),
      holders: maybe(z.array(Hash)),
      days: maybe(z.number()),
    },
    {},
  ),
};
