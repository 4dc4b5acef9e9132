/** What a command line says that it will do. The sandbox enforces; this only explains and escalates. */
import type { Caution } from "../boundary";

/** A command with no deed only reads. `host` cannot work in a sandbox, and `baton` is never allowed. */
export type Deed = "run" | "network" | "host" | "baton" | Caution;

/**
 * What is done to a path. `list` sees only names, `edit` reads and then writes, `wipe` removes a whole tree, and
 * `mention` is an argument to a program that no rule describes, which may be no path at all.
 */
export type Use = "list" | "enter" | "read" | "script" | "mention" | "write" | "edit" | "remove" | "wipe";

export const changes = (use: Use): boolean => use === "write" || use === "edit" || use === "remove" || use === "wipe";

export interface Named {
  /** Absolute, but with its links, `..` and globs not yet resolved. */
  path: string;
  use: Use;
}

export interface Effects {
  deeds: Set<Deed>;
  paths: Named[];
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
