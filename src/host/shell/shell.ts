/**
 * The `Shell` interface, through which tools and outside agents run commands. `sandbox/task-shell.ts` implements it.
 */
import type { Signal } from "../../../sync/signal";
import type { StepContext } from "../../agent/ports";

/** A real path that a command may use, though the sandbox would hide it or keep it read-only. */
export interface Opening {
  path: string;
  write: boolean;
  /** It does not exist yet, and may become a file or a folder. */
  isNew?: boolean;
  /** A named boundary opens it, and not its place in the command line. */
  isHeld?: boolean;
  /** The secret files in it open too. */
  withSecrets?: boolean;
}

/** A login of the user's that the daemon adds to one command's requests. The command never holds it. */
export interface Login {
  /** What the addresses start with: `https://host/path`, or `ssh://user@host:port/path`. */
  url: string;
  /** Who has it: git's helpers or ssh, the `gh` program, or a settings file, which gave this Authorization header. */
  from: "git" | "gh" | { header: string };
  /** Whether it may change anything there. A list names the only branches that it may push. */
  writes: boolean | string[];
  /** A variable that the command's tool expects to hold the login. It is given a placeholder. */
  variable?: string;
}

export interface FetchedRemote {
  /** As in git's config, or a folder's absolute path. */
  address: string;
  /** Whether the command may use the user's login there. */
  signsIn: boolean;
}

/** What the daemon's proxy does for one command. */
export interface ProxyAccess {
  /** As in grants: `HOST`, or `HOST:PORT` for what may be local. `*` is every public host. */
  hosts: string[];
  /** Groups of hosts for which the user is asked, if the command connects to one. With `hosts`, any other is too. */
  askable: string[][];
  logins: Login[];
  /** What git may do with the user's signing key. */
  signature?: "sign" | "verify";
  /** Maven must be told of the proxy in a file. */
  runsMaven?: boolean;
  /** Leaves the proxy variables unset, since tests that mock HTTP fail under them. Local ports still work. */
  isUnannounced?: boolean;
}

interface AnyReach {
  /** The names of the user's variables that it gets besides the harmless ones. One may end in `*`. */
  variables?: string[];
  /** It is a job, whose servers the user can open. */
  isJob?: boolean;
}

export interface Confinement extends AnyReach {
  sandbox: true;
  /** Whether the workspace is writable. */
  write: boolean;
  /** Whether it is on the machine's own network, for programs that ignore a proxy. */
  network: boolean;
  open: Opening[];
  proxy?: ProxyAccess;
  /** Whether git may replace files that run later, and set upstreams, which is then checked instead of prevented. */
  rewritesTree?: boolean;
  /** The git subcommands that it runs, if it may write. */
  git?: string[];
  /** The remotes that git fetches from. */
  fetches?: FetchedRemote[];
  /** The branches that git may push. `*` is any. */
  pushes?: string[];
  /** Paths in the workspace that undo has no copy of. They are read-only, unless `open` has them. */
  uncopied?: string[];
  /** Read-only folders in which new files may be made, and are dropped afterwards. */
  drafts?: string[];
  /** It gets the writable home of `Shell.home`. */
  ownHome?: boolean;
}

/** What one command may access. */
export type Reach = Confinement | ({ sandbox: false } & AnyReach);

export interface CommandResult {
  exit: number;
  /** What the sandbox blocked or made different, and how the model can ask for more. */
  blocked?: string;
  /** The sandbox took back some of what it did, so it has failed whatever its exit status. */
  isUndone?: boolean;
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
  /** Moves away the new hooks and settings that would run later. Returns what it has not yet said of that. */
  quarantineNew(): Promise<string | undefined>;
}

/** One folder by two paths: as a sandboxed program sees it, and as the daemon does. */
export interface PrivateHome {
  inside: string;
  outside: string;
}

export const MAX_SERVERS = 32;

/** A TCP port on which a job, or a process that a command left, listens. */
export interface Server {
  port: number;
  /** The machine's loopback address at which it is reached. */
  userHost: string;
  /** Its port on the machine's loopback, which differs if another program has the same number. */
  userPort: number;
}

export interface TaskPorts {
  changed: Signal;
  /** As last seen. */
  readonly known: Server[];
  /** When one of them last had a connection. */
  readonly activeAt: number;
  /** Looks now. */
  own(): Promise<Server[]>;
  /** The ports on the machine's own network of programs that are not the task's. */
  foreign(): Promise<number[]>;
}

/** Runs one task's commands in its workspace. Whatever it starts dies with the daemon. */
export interface Shell {
  /** The name of the sandbox, or null if this machine has none that works. */
  readonly sandbox: string | null;
  readonly servers: TaskPorts;
  /** After an abort, returns only when its whole process tree is dead. `scripts` is the text of the files that it names. */
  run(command: string, reach: Reach, execution: StepContext, scripts?: string): Promise<CommandResult>;
  /** What there is to say of the processes in the background, since it was last said. */
  news(): Promise<string[]>;
  /** Starts a sandbox of this reach, if no command has yet, so that the first one need not wait. It runs nothing. */
  warm(reach: { write: boolean; network: boolean }): Promise<unknown>;
  /** The `.git` folders that the sandbox finds in the workspace, as real paths. */
  repositories(): Promise<string[]>;
  /** Runs a program with no shell and no sandbox, in the user's whole environment. */
  exec(argv: string[], execution: StepContext): Promise<CommandResult>;
  /** Runs a program that reads `input`, with these variables on top of a command's. Undefined takes one away. */
  serve(program: ResidentProgram, reach: Reach, execution: StepContext): Promise<CommandResult>;
  /** A fresh, writable home for `serve`. Fill it before anything runs that could plant a link. */
  home(): Promise<PrivateHome>;
  /** Ends every process but the servers, and returns whether there are any. If not, it is the same as `quiet`. */
  rest(): Promise<boolean>;
  /** Ends every process, background ones too, and returns when they are dead. `run` still works afterwards. */
  quiet(): Promise<void>;
}
