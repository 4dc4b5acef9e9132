import type { StepContext } from "../../agent/ports";

/** How far one command may reach. */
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

export interface Ended {
  exit: number;
  /** Set when the sandbox is the likely cause of a failure: what it blocked, and how the model can ask for more. */
  blocked?: string;
  /** Set if it left a process running. It settles once that is known to have ended. */
  remains?: Promise<void>;
}

export interface Served {
  argv: string[];
  variables: Record<string, string | undefined>;
  input: ReadableStream<Uint8Array>;
  onConfined(program: Confined): void;
}

/** A program that lives on in a sandbox. Each call must wait for the one before. */
export interface Confined {
  /** Stops all its processes, where the platform can. Until `resume`, what appears in the workspace is the user's. */
  suspend(): Promise<void>;
  resume(): Promise<void>;
  /** Sets aside what it has planted to run later, and returns all such paths that it has not returned yet. */
  disarm(): Promise<string[]>;
}

/** One folder by two paths: as a sandboxed program sees it, and as the daemon does. */
export interface PrivateHome {
  inside: string;
  outside: string;
}

/** The ports that are listened on. */
export interface Servers {
  /** On the task's own loopback, which a command with the network does not see. */
  offline(): Promise<number[]>;
  /** On the machine's, by programs that are not the task's. */
  foreign(): Promise<number[]>;
}

/** Runs one task's commands in its workspace. Whatever it starts dies with the daemon. */
export interface Shell {
  /** The name of the sandbox, or null if this machine has none that works. */
  readonly sandbox: string | null;
  readonly servers: Servers;
  /** After an abort, returns only when the command's whole process tree is dead. */
  run(command: string, reach: Reach, execution: StepContext): Promise<Ended>;
  /** Starts a sandbox of this reach, if no command has yet, so that the first one need not wait. It runs nothing. */
  warm(reach: { write: boolean; network: boolean }): Promise<unknown>;
  /** Runs a program with no shell and no sandbox, in the user's whole environment. */
  exec(argv: string[], execution: StepContext): Promise<Ended>;
  /** Runs a program that reads `input`, with these variables on top of a command's. Undefined takes one away. */
  serve(program: Served, reach: Reach, execution: StepContext): Promise<Ended>;
  /** The sandbox's private home, which lasts until `quiet`. Fill it before anything runs that could plant a link. */
  home(): Promise<PrivateHome>;
  /** Ends every process, background ones too, and returns when they are dead. `run` still works afterwards. */
  quiet(): Promise<void>;
}
