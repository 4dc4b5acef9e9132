/** What a command line says that it will do. The sandbox enforces; this only explains and escalates. */
import type { Caution } from "../boundary";

/** A command with none of these effects only reads. `host` cannot work in a sandbox, and `baton` is never allowed. */
export type EffectKind = "run" | "network" | "host" | "baton" | Caution;

/** `list` sees only names. `mention` is an argument to a program that no rule describes, and may be no path at all. */
type Look = "list" | "enter" | "read" | "script" | "mention";
/**
 * `edit` reads and then writes. `make` and `move` change the folder that holds the name. `wipe` removes a tree.
 * `create` makes a file or a folder of exactly this name.
 */
const CHANGES = ["write", "edit", "create", "make", "move", "wipe"] as const;
/** What is done to a path. To remove a file, or to swap it for a new one, is to `move` it. */
export type Use = Look | (typeof CHANGES)[number];

export const changes = (use: Use): boolean => CHANGES.some((change) => change === use);

export interface NamedPath {
  /** Absolute, but with its links, `..` and globs not yet resolved. */
  path: string;
  use: Use;
  /** It is a folder's contents that are meant, not the folder. */
  contents?: boolean;
}

export type Registry = "npm" | "yarn" | "pip" | "cargo" | "go" | "maven" | "gradle";

/** Where one program of a command line connects to. The host works out which hosts that means. */
export interface Destination {
  /** `address`: those that it is given. `any`: unknown, or it ignores a proxy. */
  is: Registry | "git" | "gh" | "address" | "any";
  folder: string;
  addresses: string[];
  /** Its subcommand and operands, and the names of its options. */
  words: string[];
  flags: string[];
  /** False for a build, which connects only if it lacks a package. */
  isCertain: boolean;
  publishes: boolean;
}

export interface Effects {
  effectKinds: Set<EffectKind>;
  paths: NamedPath[];
  /** Those of the loopback that it connects to. */
  ports: number[];
  destinations: Destination[];
  /** The subcommands of git that it runs. */
  git: Set<string>;
  /** It starts a test runner. */
  runsTests?: boolean;
  /** The names that it looks up on the PATH. */
  programs: Set<string>;
}

/** What the shell knows at one point of a script. */
export interface Scope {
  folder: string;
  variables: Map<string, string>;
  /** How many scripts and loops enclose this point. */
  depth: number;
}

export const forked = (scope: Scope): Scope => ({ ...scope, variables: new Map(scope.variables) });

/** Stand in for text that is known only when the command runs: a variable's value, and a command's output. */
export const UNSET = "\uE000";
export const OUTPUT = "\uE001";
export const UNKNOWN = /[\uE000\uE001]/;
