/**
 * The `Shell` interface, through which tools and outside agents run commands. `sandbox/task-shell.ts` implements it.
 */
import type { StepContext } from "../../agent/ports";

/** What one command may access. */
export type Reach =
  | { sandbox: false }
  | {
      sandbox: true;
      /** Whether the workspace is writable. */
      write: boolean;
      network: boolean;
      /** Real paths that the user approved for this one command: secret files, git config, files outside. */
      open: { path: string; write: boolean }[];
      /** Read-only folders in which new files may be made, and are dropped afterwards. */
      drafts?: string[];
    };

export interface CommandResult {
  exit: number;
  /** Set when the sandbox is the likely cause of a failure: what it blocked, and how the model can ask for more. */
  blocked?: string;
  /** Set if it left a process running. It settles once that is known to have ended. */
  remains?: Promise<void>;
}

export interface ResidentProgram {
  argv: string[];
  variables: Record<string, string | undefined>;
  input: ReadableStream<Uint8Array>;
  onConfined(program: SandboxedProcess): void;
}

/** A long-running program in a sandbox. Each call must wait for the one before. */
export interface SandboxedProcess {
  /**
   * Stops its processes (SIGSTOP), where the platform can. Until `resume`, what appears in the workspace is the user's.
   */
  suspend(): Promise<void>;
  resume(): Promise<void>;
  /** Renames the new hooks and settings that would run later. Returns all such paths that it has not returned yet. */
  quarantineNew(): Promise<string[]>;
}

/** One folder by two paths: as a sandboxed program sees it, and as the daemon does. */
export interface PrivateHome {
  inside: string;
  outside: string;
}

/** The TCP ports that have a listener. */
export interface ListeningPorts {
  /** In the task's network namespace, which a command with the network does not see. */
  offline(): Promise<number[]>;
  /** On the machine's own network, by programs that are not the task's. */
  foreign(): Promise<number[]>;
}

/** Runs one task's commands in its workspace. Whatever it starts dies with the daemon. */
export interface Shell {
  /** The name of the sandbox, or null if this machine has none that works. */
  readonly sandbox: string | null;
  readonly servers: ListeningPorts;
  /** After an abort, returns only when the command's whole process tree is dead. */
  run(command: string, reach: Reach, execution: StepContext): Promise<CommandResult>;
  /** Starts a sandbox of this reach, if no command has yet, so that the first one need not wait. It runs nothing. */
  warm(reach: { write: boolean; network: boolean }): Promise<unknown>;
  /** Runs a program with no shell and no sandbox, in the user's whole environment. */
  exec(argv: string[], execution: StepContext): Promise<CommandResult>;
  /** Runs a program that reads `input`, with these variables on top of a command's. Undefined takes one away. */
  serve(program: ResidentProgram, reach: Reach, execution: StepContext): Promise<CommandResult>;
  /** The sandbox's private home, which lasts until `quiet`. Fill it before anything runs that could plant a link. */
  home(): Promise<PrivateHome>;
  /** Ends every process, background ones too, and returns when they are dead. `run` still works afterwards. */
  quiet(): Promise<void>;
}
