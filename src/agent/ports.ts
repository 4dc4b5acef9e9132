/** What the agent needs from the device that executes it. The daemon supplies one set; a phone can supply another. */

import type * as z from "zod/mini";
import type { Link } from "../../sync/link";
import type { Bytes } from "../../sync/ports";
import { Refusal } from "../../sync/refusal";
import type { Signal } from "../../sync/signal";
import type { Boundary, Need } from "../task/boundary";
import type { DelegationRequest, RunSetup } from "../task/delegation";
import type { ListedCommand } from "../task/messages/command-list";
import type { ListedModel } from "../task/messages/model-list";
import type { ModelWait } from "../task/messages/model-wait";
import type { Masker } from "../task/policy/secrets";
import type { Standing } from "../task/policy/standing";
import type {
  Artifact,
  Attachment,
  Body,
  Changes,
  Conflict,
  Ctl,
  Effort,
  Environment,
  Erasable,
  FileVersion,
  Route,
  ToolCall,
} from "../task/records";
import type { Call, Run, TaskState } from "../task/state";
import type { Action, Copies } from "../task/view/card";
import type { ANSWERS } from "./history/answers";
import type { TaskFiles } from "./history/task-files";

export type Image = { type: "image"; mediaType: string; base64: string };
export type Part = { type: "text"; text: string } | Image;

/** A role carries no authority. Besides a person's words, `user` holds a parent's prompt and attachments, labelled. */
export type Message =
  | { role: "user"; parts: Part[] }
  /** What the assistant wrote to a task. Vendors have no such role, so it is sent quoted, under its author's name. */
  | { role: "relay"; text: string }
  /** `moved`: what came before it has been compacted since it was written. */
  | { role: "assistant"; text: string; calls: ToolCall[]; echo?: unknown; moved?: boolean }
  | { role: "tool"; call: string; text: string; failed: boolean; images?: Image[] };

export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema for an object. */
  parameters: Record<string, unknown>;
}

export interface Prompt {
  system: string;
  /** A message is the same object from one call to the next, so its translation can be cached. */
  messages: Message[];
  tools: ToolSpec[];
  /** The same for requests that share their start, so that a provider can send them to one cache. */
  cacheKey?: string;
  /** Unset: the config's, or the model's usual one. */
  effort?: Effort;
}

/** The provider refused a prompt for its size. `window` is the limit in tokens, if it named one. */
export class TooLong extends Refusal {
  constructor(
    message: string,
    readonly model: string,
    readonly window?: number,
  ) {
    super(message, "model");
  }
}

/** No answer at all came from the provider's address. */
export class ProviderUnreachable extends Refusal {
  constructor(message: string) {
    super(message, "model");
  }
}

export type Reply = Body<"reply"> & { end: "finished" | "length" | "refused" };

export interface ReplyListener {
  signal: AbortSignal;
  /** A person is waiting for this very answer, so an outage is not waited out. */
  isAttended?: boolean;
  onText(text: string): void;
  onReasoning?(text: string): void;
  /** All that has been streamed is void. */
  onRetry(): void;
  /** Undefined once the wait is over. */
  onWait?(wait: ModelWait | undefined): void;
}

export interface Model {
  /** `provider/model` */
  name: string;
  /** Who gets its requests. */
  host?: string;
  /** The size of its context in tokens, if the config, its server or the catalog gives one. */
  window?(): Promise<number | undefined>;
  /** Retries, and turns to its fallbacks. When it gives up it throws a `Refusal` that names the cause and the fix. */
  reply(prompt: Prompt, listener: ReplyListener): Promise<Reply>;
  /** The model that writes its summaries, if that is another. */
  summarizer?(): Promise<Model>;
  /** Throws a `Refusal` if the provider cannot be reached, or rejects the key. */
  check?(): Promise<void>;
}

/** A model that the user has named for a task, with `/model` or with a handoff. Unnamed, it is the device's usual one. */
export interface ModelChoice {
  name?: string;
  forHandoff?: boolean;
}

export interface StepContext {
  signal: AbortSignal;
  /**
   * Adds to the step's output. The gate masks it, shows it live, caps it for the model and keeps the whole. Wait for
   * the promise before sending more.
   */
  output(text: string, source?: "stdout" | "stderr"): Promise<void>;
  /** Told which files the step changed, however it ends. */
  changed?(changes: Changes): void;
  /** Asks the user for more hosts, and waits. False if that is denied, or the step ends first. */
  widen?(boundaries: Need["boundaries"]): Promise<boolean>;
  /** Asks the user a question, and waits. Null if they decline, and undefined if the question becomes void. */
  ask?(title: string, question: string): Promise<string | null | undefined>;
  /** The real paths that undo has no copy of, which a sandbox keeps read-only. */
  uncopied?: string[];
  /** Lists the files that the step may have written so far, as real paths. */
  written?(): Promise<string[]>;
  /** Also gets a program's output, before it is read as text. */
  bytes?(bytes: Uint8Array, source: "stdout" | "stderr"): Promise<void>;
}

export type Picture = { format: "png" | "jpeg"; bytes: Bytes };

export interface Result {
  ok: boolean;
  /** Follows whatever went to `output`. */
  text?: string;
  exit?: number;
  /** Nobody can say whether it happened, as after a crash. */
  unknown?: boolean;
  /** An outside agent has not said how it ended. */
  unfinished?: boolean;
  /** Files that the step read as its input. */
  read?: FileVersion[];
  /** Files that it wrote, to keep as artifacts. */
  wrote?: { name: string; text: string }[];
  /** Screenshots, kept as artifacts and shown to the model. */
  images?: Picture[];
  /** What a hook has answered. */
  hook?: Body<"receipt">["hook"] & { verdict?: Ctl<"receipt">["hook"] };
  /** Set if the step left a process running. It settles once that is known to have ended. */
  remains?: Promise<void>;
}

/** Something that only one run may use at a time. */
export interface Resource {
  name: string;
  /** Tries, without waiting, the lock that keeps other daemons out. Returns how to undo it, or undefined if it is taken. */
  lock?(): (() => void) | undefined;
}

/** One call, worked out but not yet run. */
export interface Plan {
  need: Need;
  action: Action;
  /**
   * What an approval is bound to besides the arguments: the file to edit, the scripts that a command names. Give
   * `text` for small text files that are not secret, so that a new ask can show what changed.
   */
  inputs: (FileVersion & { text?: string })[];
  check?: Body<"intent">["check"];
  /** What undo has no copy of, for the card. An approval is not bound to it. */
  copies?: Copies;
  /** The git subcommands that a command runs. */
  git?: string[];
  /** The user typed it, which is its approval. */
  typed?: boolean;
  /** It is a hook that the user has set up or trusted, which is its approval. */
  isSetUp?: boolean;
  /** A person has to approve it, whatever is granted. */
  mustAsk?: boolean;
  /**
   * An outside agent does it. If it has not asked, the gate can only take note. baton has only its word, but for what
   * it has `seen` for itself, which the agent neither asked for nor reported.
   */
  reported?: "asked" | "unasked" | "seen";
  /** Taken once it is approved, and kept until the run ends or lets go. */
  resources?: Resource[];
  /** Gets ready while the call waits for the user or a resource. It has no effect on anything of the user's. */
  warm?(): Promise<unknown>;
  /** After an abort it returns only when all that it started is dead. A `Refusal` thrown fails the step. */
  execute(execution: StepContext): Promise<Result>;
}

/** How the gate and the toolbox must treat a tool's calls. What a stored step implies is in task/step-traits.ts. */
export interface ToolTraits {
  /** Its calls change nothing, so those that are adjacent in one reply may run in parallel. */
  parallel?: boolean;
  /** It replaces a whole file, so the run must have read the version that it replaces if others work in the folder. */
  overwrites?: boolean;
  /** It waits for a background process, so what that process writes meanwhile counts as the step's changes. */
  awaitsBackground?: boolean;
}

export interface Tool<Arguments = unknown> extends ToolTraits {
  name: string;
  description: string;
  schema: z.ZodMiniType<Arguments>;
  /** What every call of it needs, so that a sub-agent whose scope lacks that is not told of it. */
  boundary?: Boundary;
  /** Set for a tool that another program provides. The model is shown `parameters`, and that program checks by them. */
  foreign?: { provider: string; pin: string; holds?: string[]; parameters: ToolSpec["parameters"] };
  /**
   * Has no effect, and is called again just before the intent. A `Refusal` thrown goes to the model as the
   * result, unless its code is "pause": the task then waits for the user to put that right.
   */
  plan(args: Arguments, state: TaskState, call: Call): Promise<Plan>;
}

/** The profiles and outside agents that a device can give work to. */
export interface SubAgentOptions {
  /** For the model: what there is to choose from. Empty if nothing. */
  choices: string;
  /** What a sub-agent would run with. Throws a `Refusal` if it cannot be had. */
  vet(order: DelegationRequest, state: TaskState): Promise<RunSetup>;
}

/** An AGENTS.md, a rule or the like. The path of a repository's is from the workspace. */
export type InstructionFile = Body<"guide">["files"][number];

export interface CustomCommand extends ListedCommand {
  /** The text that the model gets for it. `args` is the rest of the line. A `Refusal` pauses the task with that reason. */
  expand(args: string, signal: AbortSignal): Promise<string>;
}

export type HookMoment = { when: "before" | "after"; call: Call } | { when: "stop"; call?: undefined };

/** The programs that the user has run before and after a run's calls, and when it ends. */
export interface Hooks {
  /** Whether any comes before this call. */
  guards(call: Call): boolean;
  /** With `isTrust`, the one call asks the user to trust a repository's hooks, and the moment is still to come. */
  callsAt(moment: HookMoment, state: TaskState, run: Run): Promise<{ calls: ToolCall[]; isTrust?: boolean }>;
  /** For one of those calls. */
  plan(state: TaskState, call: Call): Promise<Plan>;
}

export interface DriverIO {
  signal: AbortSignal;
  onText(text: string): void;
  /** Puts a file where the agent can read it, and returns a line that says where. */
  attach(attachment: Attachment): Promise<string>;
}

/** An outside agent, in a model's place. Its calls are for the tools of its own toolbox. */
export interface Driver {
  /** After an abort it returns only when the agent is dead. */
  reply(state: TaskState, io: DriverIO): Promise<Reply>;
  /** Whether input has to wait, because the agent can take none until its turn ends. */
  holdsInput(): boolean;
  /** Ends the agent, and returns the calls that it reported and no reply holds. */
  end(state: TaskState): Promise<ToolCall[]>;
}

/** One run's tools, model and environment on this device, for one term. */
export interface Toolbox {
  tools: Tool[];
  subAgents?: SubAgentOptions;
  driver?: Driver;
  hooks?: Hooks;
  /** Set on a phone. What to ask the user about a call that takes a computer, if this is one. `need` sets the call out. */
  elsewhere?(tool: string, need: string): Action | undefined;
  /** Throws a `Refusal` that says how to set one up. */
  model(): Promise<Model>;
  environment(): Promise<Environment>;
  /** The instruction files that hold for the whole workspace. */
  instructions(): Promise<InstructionFile[]>;
  /** The instruction files of the subfolders that these paths lie in, and their rules, but for those whose paths are `known`. */
  nestedInstructions?(paths: string[], known: ReadonlySet<string>): Promise<InstructionFile[]>;
  /** Asked for only when the user has written a line that starts with a slash. */
  commands?(): Promise<CustomCommand[]>;
  /** Runs what the user typed for `baton exec`. */
  typed(command: string[]): Plan;
  version(path: string): Promise<FileVersion>;
  /** Ends every process that the run started, and returns when they are dead. Tools still work afterwards. */
  quiet(): Promise<void>;
  /** In place of `quiet` when the turn is over: the task's servers stay up, until `Host.servers` ends them. */
  rest?(): Promise<void>;
  /** What the user's config grants work in this folder. */
  standing?: Standing;
}

/** The servers that tasks have started on this device. They outlive a turn, and so its toolbox. */
export interface Servers {
  changed: Signal;
  /** The ports on the device's loopback, by task. */
  ports(): Record<string, number[]>;
  /** Ends those that a task's earlier turn left, and returns when they are dead. */
  end(task: string): Promise<void>;
}

/** `notes` tell the user and the agent of merges. `shown` sets out the conflicts for the user. */
export type Staged = { workspace: string; notes?: string[] } | { conflicts: Conflict[]; shown?: string };

export interface Applied {
  /** The paths that were left alone, because the user has changed them since they were staged. */
  kept: string[];
  /** If some of the task's changes were dropped: those that stand. */
  changes?: Changes;
  /** Why the files could not be put in place, as on a full disk. `apply` may be tried again. */
  failure?: string;
}

/** `isPartial`: the copy was a phone's, and the folder lacks some of what the task had. */
export interface Restored {
  workspace: string;
  isPartial?: boolean;
  notes?: string[];
}

/** Moves a workspace. Each method may be repeated after a crash; a `Refusal` is shown to the user. */
export interface Mover {
  /** On the owner. The same files give the same manifest hash. */
  pack(state: TaskState): Promise<Body<"offer">>;
  /** On the target: fetches the files, changing no folder of the user's. Returns where they will go. */
  stage(state: TaskState, manifest: Artifact, owner: Link): Promise<Staged>;
  /** On the target, after the release: puts the staged files in `workspace`. Needs no peer. */
  apply(state: TaskState, manifest: Artifact, workspace: string): Promise<Applied>;
  /** On a standby: fetches what its copy lacks of a manifest from `pack`. If that fails, the last copy is still whole. */
  mirror(state: TaskState, manifest: Artifact, owner: Link): Promise<void>;
  /**
   * On a takeover, with no peer: puts one of the last two mirrored copies in the folder that the task had here, or if
   * that conflicts, in a fresh one. With no manifest it gives that folder as it is, or an empty one. `term` is
   * the one in which the copy was made, if not the present one.
   */
  restore(state: TaskState, manifest: Artifact | undefined, term?: string): Promise<Restored>;
  /** Whether the folder that the task last had here still holds anything. */
  hasFolder(state: TaskState): boolean;
  /** The command that installs the dependencies that the task had before it came here, if the folder needs that. */
  setupOf?(state: TaskState): string | undefined;
}

/** What a computer knows of itself that bears on a handoff. */
export interface HandoffChecks {
  /** On the owner: the installed programs that the task's commands have named. */
  programs(state: TaskState): string[];
  /** Throws a `Refusal` if this device's policy takes no task from the device of that name. */
  admit(from: string): void;
  /** On the target: what it lacks, which the user may overrule. Throws a `Refusal` for what they may not. */
  examine(state: TaskState, here: Environment, programs: string[]): Promise<string[]>;
}

export interface Host {
  masker: Masker;
  servers?: Servers;
  /** Set if this home is a copy of another, or was restored: when it was first started as one. */
  copiedAt?: number;
  /** Milliseconds on a clock that counts sleep and cannot be set. A device with none neither holds nor gives a lease. */
  uptime?(): number;
  /** How long an ask, and then its approval, stays good. */
  askMs(): number;
  /** Throws a `Refusal` if the folder is missing. */
  toolbox(state: TaskState, workspace: string, run: Run): Promise<Toolbox>;
  /** The route that a task has here, or would have after `choice`. Throws a `Refusal` if this device cannot follow it. */
  route?(state: TaskState, choice?: ModelChoice): Promise<Route>;
  /** The models that a task could be given here. With no task, for a new one, and its usual model is marked. */
  models?(state?: TaskState): Promise<ListedModel[]>;
  /** The custom commands of a task or, with no task, of a new one in this folder. */
  commands?(folder: string, state?: TaskState): Promise<ListedCommand[]>;
  /** Gives a fork the environment that its original runs with. Unset where two tasks cannot share a folder. */
  shareEnvironment?(state: TaskState, fork: string): void;
  mover(): Promise<Mover>;
  /** The git branch that a folder is on now. */
  branch?(folder: string): Promise<string | undefined>;
  /** The task's files in its latest folder on this device, or in `workspace`. Undefined if it has had none here. */
  files?(state: TaskState, workspace?: string): Promise<TaskFiles | undefined>;
  /** The code that answers from those files, which a phone that only steers never loads. */
  fileAnswers?(): Promise<typeof ANSWERS>;
  /** Unset where there are no programs, screen or policy to check. */
  handoffChecks?(): Promise<HandoffChecks>;
  /** The environment that a task would have here, with that model. Throws a `Refusal` if this device cannot do the job. */
  preview(state: TaskState, workspace: string, model: string | undefined): Promise<Environment>;
  /** Whether a task is using this device's mouse or keyboard, or has just done so. */
  isSendingInput?(): boolean;
  /** Whether other devices may start tasks in this folder. */
  offers(folder: string): Promise<boolean>;
  /** Puts an attached file where the task's tools can read it, and returns its path. */
  attach(task: string, name: string, bytes: Bytes): Promise<string>;
  /** Deletes what the host keeps for a task beyond its records and blobs. Never touches a workspace. */
  erase(task: string, what: Erasable, inputs: string[]): Promise<void>;
}
