/**
 * Every kind of record in a task. `ctl` holds what the fold decides by, and outlives a redaction, so it never holds
 * content. `body` holds the content, and may be erased.
 */
import * as z from "zod/mini";
import { Count, type Entry, Hash, Time } from "../../sync/record";
import { type Boundary as BoundaryName, CAUTIONS, isBoundary } from "./boundary";

export const MAX_INPUT_CHARS = 1_000_000;
export const MAX_ATTACHMENT_BYTES = 25 * 1024 * 1024;
/** Providers refuse larger images. 3.75 MB is 5 MB in base64. */
export const MAX_IMAGE_BYTES = 3_750_000;

const Text = z.string();
const maybe = z.optional;
const kind = <C extends z.core.$ZodLooseShape, B extends z.core.$ZodLooseShape>(ctl: C, body: B) => ({
  ctl: z.object(ctl),
  body: z.object(body),
});

export const Boundary = z.custom<BoundaryName>(isBoundary, "not a boundary");
const Caution = z.enum(CAUTIONS);
export const Limit = z.union([Boundary, Caution]);
export type Limit = z.infer<typeof Limit>;

export const Language = z.enum(["en", "ko", "zh"]);
export type Language = z.infer<typeof Language>;

const UserText = Text.check(z.maxLength(MAX_INPUT_CHARS, `is over the limit of ${MAX_INPUT_CHARS} characters`));

export const Artifact = z.object({ name: Text, hash: Hash, size: Count });
export type Artifact = z.infer<typeof Artifact>;

/** Where files come from: a term's folder as that term left it, or the copy of it that has this manifest. */
const Origin = z.object({ term: Hash, copy: z.optional(Hash) });
export type Origin = z.infer<typeof Origin>;

export const Attachment = z.extend(Artifact, {
  type: Text,
  size: Count.check(z.lte(MAX_ATTACHMENT_BYTES, `is over the limit of ${MAX_ATTACHMENT_BYTES >> 20} MB`)),
});
export type Attachment = z.infer<typeof Attachment>;

/** A file as a step found or left it. A null hash means that there was no such file. */
export const FileVersion = z.object({ path: Text, hash: z.nullable(Hash) });
export type FileVersion = z.infer<typeof FileVersion>;

/** The workspace's files that differed after a step. Without `isWhole` there were more than could be seen or listed. */
const Changes = z.object({
  added: z.array(Text),
  changed: z.array(Text),
  deleted: z.array(Text),
  isWhole: z.boolean(),
  /** Those that changed while another command or agent was running too, which may be their author. */
  shared: maybe(z.array(Text)),
});
export type Changes = z.infer<typeof Changes>;

export const Environment = z.object({
  workspace: Text,
  repository: maybe(Text),
  branch: maybe(Text),
  system: Text,
  account: Text,
  /** Null where commands run with no sandbox. */
  sandbox: z.nullable(Text),
  model: z.nullable(Text),
  /** `pin` is the hash of the set-up and definition of a tool that is not baton's own. `holds` names its secrets. */
  tools: z.array(z.object({ name: Text, provider: Text, pin: maybe(Hash), holds: maybe(z.array(Text)) })),
  /** Why tools that were set up are missing. */
  faults: maybe(z.array(Text)),
  /** Whether the model is shown the workspace's AGENTS.md. */
  instructions: maybe(z.boolean()),
});
export type Environment = z.infer<typeof Environment>;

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
  /** What "Allow for this task" would grant, or why it grants nothing here. */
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
]);
export type Refused = z.infer<typeof Refused>;

/** For files that both sides changed. `merge` stops where lines clash, and `markers` writes both versions there. */
export const ConflictChoice = z.enum(["keep", "take", "merge", "markers"]);
export type ConflictChoice = z.infer<typeof ConflictChoice>;

export const Erasable = z.enum(["inputs", "artifacts", "history"]);
export type Erasable = z.infer<typeof Erasable>;

/** Why a step was allowed to run. `unasked`: nothing allowed it. An outside agent did it, and then said so. */
const Warrant = z.discriminatedUnion("by", [
  z.object({ by: z.enum(["default", "typed", "unasked"]) }),
  z.object({ by: z.literal("ask"), ask: Hash }),
  z.object({ by: z.literal("retry"), request: Hash }),
  z.object({ by: z.literal("grant"), grants: z.array(Hash), term: Hash }),
]);
export type Warrant = z.infer<typeof Warrant>;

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
export const ToolCall = z.object({ id: Text, name: Text, arguments: Text });
export type ToolCall = z.infer<typeof ToolCall>;

/** Set on a request that the author's assistant wrote, to the device that spoke to it. It needs the rights of both. */
const assistant = maybe(Hash);
/** The frozen task that a new one goes on from, and its last steps. */
export const Continues = z.object({ task: Text, steps: z.array(Text) });

/** The task that a new one was forked from. `past` is the JSON of its passages. With `waits`, the goal is among them. */
export const Fork = z.object({ task: Text, past: Text, waits: z.boolean() });

/** How much a task may spend, over all its runs, before it pauses. Null lifts a limit. */
export const Budget = z.object({ steps: maybe(z.nullable(Count)), tokens: maybe(z.nullable(Count)) });
export type Budget = z.infer<typeof Budget>;

/** `cached` is part of `input`. `window` is the model's, where it is not the usual one. */
const Tokens = z.object({ input: Count, output: Count, cached: maybe(Count), window: maybe(Count) });

/** Written by any device. A request does nothing until the owner cites it. */
export const REQUESTS = {
  create: kind(
    {
      nonce: Text,
      owner: Hash,
      safe: z.boolean(),
      readOnly: z.boolean(),
      private: z.boolean(),
      forbid: z.array(Limit),
      allow: z.array(Boundary),
      budget: maybe(Budget),
      assistant,
    },
    {
      goal: UserText,
      expect: maybe(UserText),
      user: Text,
      folder: Text,
      model: maybe(Text),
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
  /** `saw` is the last stop that its author knew of: input written before a stop does not undo the stop. */
  input: kind({ saw: z.nullable(Hash), assistant }, { text: UserText, attachments: maybe(z.array(Attachment)) }),
  revise: kind({ input: Hash }, { text: UserText }),
  retract: kind({ input: Hash }, {}),
  decision: kind({ ask: Hash, verdict: z.enum(["once", "task", "deny", "answer"]) }, { text: maybe(UserText) }),
  renew: kind({ ask: Hash }, {}),
  stop: kind({ assistant }, {}),
  resume: kind({ saw: z.nullable(Hash) }, {}),
  /** `saw` is the last change of trust that its author knew of. */
  mode: kind({ mode: z.enum(["safe", "ask", "auto"]), saw: Hash }, {}),
  restrict: kind({ readOnly: z.boolean(), forbid: z.array(Limit) }, {}),
  ungrant: kind({ boundary: Boundary }, {}),
  resolve: kind({ step: Hash, how: z.enum(["done", "retry", "skip"]) }, {}),
  /** With `now`, a running command is cut short. With `anyway`, the target accepts despite what it lacks. */
  handoff: kind(
    { to: Hash, term: Hash, now: z.boolean() },
    { dir: maybe(Text), anyway: maybe(z.boolean()), conflicts: maybe(ConflictChoice), exclude: maybe(z.array(Text)) },
  ),
  /** Calls off a handoff that has not been released. */
  stay: kind({ handoff: Hash }, {}),
  accept: kind({ offer: Hash }, { environment: Environment, notes: z.array(Text) }),
  /** `changed`: the files were no longer those on offer, so the owner is to offer again. */
  decline: kind({ offer: Hash, changed: maybe(z.boolean()) }, { reason: Text, conflicts: maybe(z.array(Text)) }),
  /** Moves the task to this place in the queue that it waits in. */
  reorder: kind({ place: Count.check(z.gte(1)) }, {}),
  /** Lets go of the resources that it holds, once its running step has ended. */
  yield: kind({}, {}),
  /** With `days`, nobody asked: the task had been over for that long. */
  forget: kind({ what: Erasable, days: maybe(z.number()) }, {}),
  model: kind({}, { name: Text.check(z.maxLength(200, "is over the limit of 200 characters")) }),
  /** `focus` is what the summary should dwell on. */
  compact: kind({}, { focus: maybe(UserText) }),
  budget: kind(Budget.shape, {}),
  /** Has the owner start a new task with this one's conversation, and tell it `text`. */
  fork: kind({}, { text: maybe(UserText) }),
};

/** Written by any device, and cited by none. */
export const NOTICES = {
  /** The author no longer holds what this redaction erased. */
  erased: kind({ redact: Hash }, {}),
};

/** Written by the owner, each naming its parent. */
export const CHAIN = {
  cite: kind({ request: Hash, refused: maybe(Refused) }, {}),
  environment: { ctl: z.object({}), body: Environment },
  /** These inputs go to the model now. */
  use: kind({ inputs: z.array(Hash) }, {}),
  reply: kind(
    { calls: Count.check(z.lte(1000)), run },
    {
      text: Text,
      calls: z.array(ToolCall),
      /** What the provider needs back, unchanged, with this reply. */
      echo: maybe(z.unknown()),
      tokens: maybe(Tokens),
    },
  ),
  /**
   * From here on the model is shown `summary` and `facts` in place of the replies up to `through`: null if none.
   * `before` and `after` are the context's size in tokens, and `window` its limit if the provider has just refused it.
   * `request` is the `compact` that it answers.
   */
  compaction: kind(
    { run, request: maybe(Hash), through: z.nullable(Hash), before: Count, after: Count, window: maybe(Count) },
    { summary: Text, facts: Text, model: Text, tokens: maybe(Tokens), failure: maybe(Text) },
  ),
  /** The instruction files of subfolders, which the model gets with the last reply's results. */
  guide: kind({ run }, { files: z.array(z.object({ path: Text, text: Text })) }),
  forked: kind({ request: Hash, task: Text }, {}),
  /** `binding` is the hash of all that an approval covers. An ask with no boundary is a question. */
  ask: kind(
    {
      call: CallId,
      run,
      tool: Text,
      boundary: z.nullable(Boundary),
      grantable: z.boolean(),
      binding: Hash,
      expires: z.nullable(Time),
    },
    { card: Card, inputs: z.array(FileVersion) },
  ),
  /** An approved call waits for a resource. */
  wait: kind({ call: CallId }, {}),
  void: kind({ ask: Hash, why: z.enum(["changed", "expired"]) }, {}),
  intent: kind(
    { call: CallId, run, tool: Text, boundaries: z.array(Boundary), binding: Hash, warrant: Warrant, proof, reported },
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
      /** Whether the body lists changes. Unset if the workspace was not compared. */
      changes: maybe(z.boolean()),
    },
    {
      title: Text,
      output: Text,
      read: maybe(z.array(FileVersion)),
      artifacts: maybe(z.array(Artifact)),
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
  interrupted: kind({ call: CallId, again: z.boolean() }, {}),
  /** `spent`: the budget ran out, and starts anew. `loop`: the main run was repeating itself. */
  halt: kind(
    { as: z.enum(["done", "failed", "stopped", "paused"]), spent: maybe(z.boolean()), loop: maybe(z.boolean()) },
    { reason: maybe(Text) },
  ),
  offer: kind({ to: Hash }, { manifest: Artifact, leftBehind: z.array(Text), programs: maybe(z.array(Text)) }),
  withdraw: kind({}, { reason: Text }),
  release: kind({ offer: Hash }, {}),
  claim: kind({}, {}),
  /** `filesAt` is when the files that it starts from were current: null if there were none. They lack `lacking`, and with `partial`, what a phone never held. */
  seize: kind(
    {},
    {
      filesAt: maybe(z.nullable(Time)),
      lacking: maybe(z.array(Text)),
      origin: maybe(Origin),
      partial: maybe(z.boolean()),
    },
  ),
  /** The device that keeps a copy of the files during this term. */
  standby: kind({ device: z.nullable(Hash) }, {}),
  /** The grants that these requests gave do not count until `standby` has answered. */
  suspend: kind({ standby: Hash, grants: z.array(Hash) }, {}),
  reinstate: kind({}, {}),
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

const KINDS = { ...REQUESTS, ...NOTICES, ...CHAIN };

export type Kind = keyof typeof KINDS;
export type RequestKind = keyof typeof REQUESTS;
export type ChainKind = keyof typeof CHAIN;
export type Ctl<K extends Kind> = z.infer<(typeof KINDS)[K]["ctl"]>;
export type Body<K extends Kind> = z.infer<(typeof KINDS)[K]["body"]>;

/** A stored record of one of these kinds. Its body is null once erased. */
export type Rec<K extends Kind = Kind> = K extends Kind
  ? Omit<Entry, "kind" | "ctl" | "body"> & { kind: K; ctl: Ctl<K>; readonly body: Body<K> | null }
  : never;

export type Draft<K extends Kind = Kind> = K extends Kind ? { kind: K; ctl: Ctl<K>; body: Body<K> } : never;

const SCHEMAS = new Map(Object.entries(KINDS));

/** Why a record may not be stored, or undefined if it may. Stored records are trusted to have passed this. */
export function flawIn(record: { kind: string; ctl: unknown; body: unknown }, inChain: boolean): string | undefined {
  const schema = SCHEMAS.get(record.kind);
  if (!schema) return `"${record.kind}" is not a kind of record that this version knows`;
  if (inChain !== record.kind in CHAIN) return `a ${record.kind} record is in the wrong place`;
  const error =
    schema.ctl.safeParse(record.ctl).error ?? (record.body === null ? null : schema.body.safeParse(record.body).error);
  const [issue] = error?.issues ?? [];
  return issue && `the ${record.kind}'s ${issue.path.join(".")} ${issue.message}`;
}
