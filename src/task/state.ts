/** What the fold makes of a task's records. Only the fold changes it. */

import type { Boundary } from "./boundary";
import type {
  Artifact,
  Attachment,
  ChainKind,
  Effort,
  Language,
  Limit,
  Outcome,
  Rec,
  Refused,
  RequestKind,
} from "./records";
import { traitsOf } from "./step-traits";

export type Request = Rec<RequestKind>;

export interface Input {
  /** The record that made it: an `input`, or a denial with an instruction. */
  id: string;
  source: Rec<"input" | "decision">;
  /** The record that holds its present text. */
  latest: Rec<"input" | "decision" | "revise">;
  state: "queued" | "received" | "used" | "withdrawn";
}

export interface Ask {
  id: string;
  record: Rec<"ask">;
  call: Call;
  /** `allowed` until an intent uses it up. */
  state: "open" | "allowed" | "used" | "denied" | "answered" | "void";
  decision?: Rec<"decision">;
  /** When the owner cited the decision, on the owner's clock. */
  decidedAt?: number;
  voided?: "changed" | "expired" | "closed";
}

/** One agent loop: the task's main one, or a sub-agent's. */
export interface Run {
  id: string;
  /** 0 for the main run, which has no `parent`, `via` or `opened`, and is never `closed`. */
  depth: number;
  parent?: Run;
  /** The parent's call that started it. */
  via?: Call;
  opened?: Rec<"delegate">;
  closed?: Rec<"close">;
  children: Run[];
  /** Whether the model has something that it has not answered. */
  modelsTurn: boolean;
  /** The receipt of a hook that has told it to stop, until it has. */
  haltedBy?: Rec<"receipt">;
  /** The last reply's calls that have no result yet, in order, after those of any hooks. */
  calls: Call[];
  /** Its own share of the task's timeline, with only the events that change what its model is shown. A rewind puts a shorter list in its place. */
  timeline: Item[];
  steps: Step[];
}

/** A tool call that the model asked for. */
export interface Call {
  id: string;
  run: Run;
  reply: Rec<"reply">;
  index: number;
  ask?: Ask;
  /** The latest ask that its running step has made. */
  midStepAsk?: Ask;
  /** Set while it is queued for a resource. */
  wait?: Rec<"wait">;
  /** Its latest attempt. */
  step?: Step;
  /** The user's word to run it again, good for one intent in this term. */
  retry?: Rec<"resolve">;
  /** The calls of the hooks that were run for it. */
  hooks?: { before?: Call[]; after?: Call[] };
  /** For a hook, the model's call that it is run for. */
  subject?: Call;
  /** The sub-agent that it started. Its step lasts until that one is over. */
  child?: Run;
}

export interface Step {
  id: string;
  call: Call;
  tool: string;
  device: string;
  /** Unset if the step never ran. */
  intent?: Rec<"intent">;
  receipt?: Rec<"receipt">;
  outcome: Outcome | "running" | "unknown";
  /** Set if a crash cut it short. */
  interrupted?: Rec<"interrupted">;
  settled?: Rec<"resolve">;
  /** It was allowed more hosts while it ran. */
  isWidened?: boolean;
}

export interface Grant {
  boundary: Boundary;
  /** The request that gave it, or the record of the owner's config or of its choice of standby. */
  from: Rec<"create" | "decision" | "mode" | "grant" | "handoff" | "standing" | "standby">;
}

export interface Trust {
  safe: boolean;
  readOnly: boolean;
  /** In plan mode: read-only until a plan is approved. The mode and the grants underneath are kept for then. */
  planning: boolean;
  forbid: Limit[];
  grants: Grant[];
  /** Grants from before a restart or a sleep, set aside until the standby says that it has not taken over. */
  suspended?: { standby: string; grants: Grant[] };
  /** The record that last changed the mode or took trust away. */
  mark: string;
  /** When the owner last did anything, on its clock. */
  activeAt: number;
}

export interface Handoff {
  request: Rec<"handoff">;
  phase: "quieting" | "offered" | "accepted" | "released" | "claimed" | "failed";
  offer?: Rec<"offer">;
  /** How many offers were made. Each but the last was overtaken by a change to the files. */
  offers?: number;
  answer?: Rec<"accept" | "decline">;
  withdrawal?: Rec<"withdraw">;
  /** It was withdrawn on the user's word. */
  isCalledOff?: boolean;
}

/** The owner's agreement to start steps only under the standby's promise. */
export interface Lease {
  standby: string;
  phase: "begun" | "ending" | "released";
  began: Rec<"lease">;
  /** The record that the standby has to confirm before the lease is over. */
  ending?: string;
  /** Set while the owner has no promise, and waits. */
  lapse?: Rec<"lease">;
}

export interface Term {
  opened: Rec<"create" | "claim" | "seize">;
  owner: string;
  environment?: Rec<"environment">;
  /** All that were recorded during it, that one last. */
  environments?: Rec<"environment">[];
  /** Set if the branch has changed since the last of those. */
  branch?: Rec<"branch">;
  /** The model that the user chose during it. */
  model?: string;
  /** The call by which baton installs the dependencies. */
  setup?: Call;
  /** What the user had granted for it beforehand. */
  granted?: Grant[];
  /** What else was granted when the term before it ended. */
  lapsed?: Boundary[];
}

/** A task's timeline. It only grows, and each view is made from it. */
export type Item =
  | { kind: "input"; input: Input }
  | { kind: "reply"; record: Rec<"reply">; calls: Call[]; run: Run }
  | { kind: "run"; run: Run }
  | { kind: "ask"; ask: Ask }
  | { kind: "step"; step: Step }
  | { kind: "event"; record: Request | Rec<ChainKind> };

export interface TaskState {
  id: string;
  root: Rec<"create">;
  /** The owner record that the next one follows. */
  head: string;
  terms: Term[];
  term: Term;
  /** `new` until the owner takes it on. */
  phase: "new" | "active" | "stopping" | "paused" | "stopped" | "done" | "failed";
  halt?: Rec<"halt" | "seize">;
  /** The last stop that the owner cited, or the last takeover. */
  stop: string | null;
  /** The user has interrupted, and the runs have yet to wind down. */
  isInterrupting?: boolean;
  /** The main run's last call that set it. `isOld`: a new turn has begun since. */
  checklist?: { call: Call; isOld: boolean };
  language: Language;
  trust: Trust;
  main: Run;
  runs: Map<string, Run>;
  /** The main run, then each sub-agent that is not over: it has no close-out yet, or a step that is not settled. */
  activeRuns: Run[];
  timeline: Item[];
  steps: Step[];
  asks: Map<string, Ask>;
  inputs: Map<string, Input>;
  /** By the record that holds a custom command. */
  expansions: Map<string, Rec<"expansion">>;
  /** Receipts that name files or artifacts. */
  fileReceipts: Rec<"receipt">[];
  /** How many of those have had their artifacts erased. */
  erasedReceipts: number;
  /** Requests that the owner has not cited, oldest first. */
  pending: Map<string, Request>;
  /** What the owner said to each of the others. */
  answers: Map<string, Refused | "taken">;
  /** The `/compact` that has yet to be carried out. */
  compacting?: Rec<"compact">;
  /** What each undo, rewind and restore did. */
  reverts: Rec<"reverted">[];
  /** A rewind has taken even the goal out of the conversation. */
  isGoalRewound: boolean;
  /** The handoff under way. */
  handoff?: Handoff;
  handoffs: Handoff[];
  /** The key of the device that keeps a copy of the files during this term. */
  standby?: string;
  /** The record that last named it. */
  standbyNaming?: Rec<"standby">;
  lease?: Lease;
  /** How many leases have begun, in all terms. */
  leases: number;
  /** The devices that made or owned the task, or that it was to be handed or to follow to, also on a branch that lost. */
  parties: string[];
  /** The cited requests to forget. The owner follows each with a redaction. */
  forgets: Rec<"forget">[];
  redactions: Rec<"redact">[];
  /** The last is in force. */
  routes: Rec<"route">[];
  effort?: Effort;
  /** The cited requests that are for the scheduler. */
  queueRequests: Rec<"reorder" | "yield">[];
  /** For each redaction, the devices that have carried it out. */
  erasedOn: Map<string, Set<string>>;
  /** Owner records that lost to a takeover. */
  abandoned: Rec<ChainKind>[];
  /** A device was cloned or restored. Nothing executes again. */
  frozen: boolean;
  updatedAt: number;
}

export type Status = "running" | "waiting" | "queued" | "moving" | "paused" | "stopped" | "done" | "failed";

export const openCalls = (state: TaskState): Call[] => state.activeRuns.flatMap(({ calls }) => calls);

/** Oldest first, so that a new ask never takes the place of the one that the user is reading. */
export const openAsks = (state: TaskState): Ask[] =>
  openCalls(state)
    .flatMap(({ ask, midStepAsk }) => [ask, midStepAsk].flatMap((one) => (one?.state === "open" ? [one] : [])))
    .sort((a, b) => a.record.seq - b.record.seq);

/** A step that waits for a sub-agent does nothing itself, so it is never counted. */
const stepsThatAre = (calls: Call[], outcome: Step["outcome"]): Step[] =>
  calls.flatMap(({ step, child }) => (step?.outcome === outcome && !child ? [step] : []));

export const runningIn = (run: Run): Step[] => stepsThatAre(run.calls, "running");
export const runningSteps = (state: TaskState): Step[] => stepsThatAre(openCalls(state), "running");
export const unknownSteps = (state: TaskState): Step[] => stepsThatAre(openCalls(state), "unknown");

/** The sub-agents that have no close-out yet. */
export const openChildren = (state: TaskState): Run[] => state.activeRuns.filter((run) => run.parent && !run.closed);

export function runOf(state: TaskState, item: Item): Run {
  if (item.kind === "step" || item.kind === "ask") return (item.kind === "step" ? item.step : item.ask).call.run;
  if (item.kind === "event" && item.record.kind === "close")
    return state.runs.get(item.record.ctl.childRun) ?? state.main;
  if (item.kind === "event" && item.record.kind === "compaction")
    return state.runs.get(item.record.ctl.run ?? "") ?? state.main;
  return "run" in item ? item.run : state.main;
}

export const lastReply = (run: Run) => run.timeline.findLast((item) => item.kind === "reply");

/** Whether it is a phone's question about a call that only a computer can carry out. */
export const needsComputer = ({ record: { ctl } }: Ask): boolean =>
  ctl.boundary === null && !!traitsOf(ctl).needsComputer;

export const isForgotten = (state: TaskState): boolean => state.redactions.some(({ ctl }) => ctl.what === "history");

/** A task that has halted is compacted as it stands, without being set going. */
export const compactsAtRest = (state: TaskState): boolean =>
  !!state.compacting && !!state.halt && !state.handoff && !isForgotten(state);

/** Whether its owner has work to do, or waits for something that would give it some. */
export const isBusy = (state: TaskState): boolean =>
  !state.frozen &&
  (state.phase === "active" ||
    state.phase === "stopping" ||
    state.pending.size > 0 ||
    state.handoff !== undefined ||
    state.lease !== undefined ||
    compactsAtRest(state) ||
    openChildren(state).length > 0 ||
    state.forgets.length > state.redactions.length);

/** The folder that the task works in now. */
export const folderOf = ({ term, root }: TaskState): string =>
  term.environment?.body?.workspace ?? root.body?.folder ?? "";

export const branchOf = ({ term }: TaskState): string | undefined =>
  term.branch ? term.branch.body?.name : term.environment?.body?.branch;

export const isCommand = (state: TaskState): boolean => state.root.body?.command !== undefined;

/** A command as it was typed, without the shell that runs one entered after `!`. */
export function typedLine({ root: { body } }: TaskState): string {
  const [shell, option, line, ...more] = body?.command ?? [];
  return (shell === "bash" && option === "-c" && more.length === 0 && line) || (body?.goal ?? "");
}

export const textOf = (input: Input): string => input.latest.body?.text ?? "";

export const attachmentsOf = (record: Rec): Attachment[] =>
  ((record.kind === "input" || record.kind === "create") && record.body?.attachments) || [];

/** For a record that an assistant wrote, the key of the device that spoke to it. */
export const relayedFor = (record: Rec): string | undefined =>
  "assistant" in record.ctl ? record.ctl.assistant : undefined;

export const interrupts = (record: Rec): boolean =>
  record.kind === "interrupt" || (record.kind === "input" && !!record.ctl.now);

/** It paused because the user interrupted it, and said nothing more. */
export const isInterrupted = ({ halt }: TaskState): boolean => halt?.kind === "halt" && !!halt.ctl.interrupted;

export const isScreenshot = ({ name }: Artifact): boolean => /^screen-\w+\.(png|jpeg)$/.test(name);

export const screenshotsOf = (receipt: Rec<"receipt"> | undefined): Artifact[] =>
  (receipt && traitsOf(receipt.ctl).returnsImages && receipt.body?.artifacts?.filter(isScreenshot)) || [];

export const titleOf = (step: Step): string => (step.intent ?? step.receipt)?.body?.title ?? step.tool;

export const hasEnded = ({ status }: { status: Status }): boolean => ["done", "failed", "stopped"].includes(status);

export function statusOf(state: TaskState): Status {
  const { phase } = state;
  if (state.frozen) return "paused";
  if (state.handoff || (state.lease?.phase === "released" && !state.lease.lapse)) return "moving";
  if (phase === "new") return "queued";
  if (phase === "stopping") return "running";
  if (phase !== "active") return phase;
  if (openAsks(state).length + unknownSteps(state).length > 0 || state.lease?.lapse) return "waiting";
  return openCalls(state).some(({ wait }) => wait) && runningSteps(state).length === 0 ? "queued" : "running";
}

/** Whether nothing of it runs, or will by itself: it has halted, or waits to be told about a crash. */
export function isAtRest(state: TaskState): boolean {
  const waitsOnCrash = unknownSteps(state).length > 0 && openChildren(state).length === 0 && !state.handoff;
  const hasHalted = ["done", "failed", "stopped", "paused"].includes(statusOf(state));
  return runningSteps(state).length === 0 && (hasHalted || waitsOnCrash);
}

/** The stored outputs that have not been erased: for a file, its latest copy. */
export function artifactsOf(state: TaskState): Artifact[] {
  const all = state.fileReceipts.slice(state.erasedReceipts).flatMap(({ body }) => body?.artifacts ?? []);
  return [...new Map(all.map((artifact) => [artifact.name, artifact])).values()];
}

/** What a phone gives as its system and its sandbox. */
export const BROWSER = "browser";

/** A computer that takes a task is compared with the last that had it: a stay on a phone neither hides nor makes a difference. */
export const lastComputer = ({ terms }: TaskState) =>
  terms.map(({ environment }) => environment?.body).findLast((body) => body && body.system !== BROWSER);
