/** The form of a rule about a program. Lists are words with spaces between. */
import type { Destination, EffectKind, Use } from "./effects";
import { listOf } from "./options";

/** `text` is no path, `address` is a URL, `remote` is a local path or `host:path`, and `code` is a shell script. */
export type Role = Use | "text" | "address" | "remote" | "code";

export interface Behaviour {
  /** Unset: `run`. Empty: it only reads. */
  does?: EffectKind[];
  /** What the operands are. Unset: `mention`. */
  operands?: Role;
  first?: Role;
  second?: Role;
  last?: Role;
  /** Where it connects to, through a proxy if one is set. Unset: anywhere, by any means. */
  reaches?: Destination["is"];
  /** It downloads what it lacks, though it is not run for that. */
  mayDownload?: boolean;
  runsTests?: boolean;
  /** Files that it uses without naming them. */
  implies?: Partial<Record<Use, string>>;
}

/** Holds when all its conditions do. */
export interface Case extends Behaviour {
  /** Matches the operands, joined by spaces. */
  words?: RegExp;
  /** One of these options is given. */
  flags?: string;
  /** Matches all arguments, joined by spaces. */
  line?: RegExp;
}

export interface Rule extends Behaviour {
  /** The options that take a value, by what that value is. After `folder`, the program works there. */
  options?: Partial<Record<Role | "folder", string>>;
  /** Options end at the first operand. */
  ordered?: boolean;
  /** It runs the command that follows its options and this many operands. */
  wraps?: number;
  /** The first that holds overrides the rest of the rule. */
  cases?: Case[];
}

export type Rules = [programs: string, rule: Rule][];

export const byProgram = (rules: Rules): Map<string, Rule> =>
  new Map(rules.flatMap(([programs, rule]) => listOf(programs).map((program) => [program, rule] as const)));

/** Matches operands that begin with one of these alternatives. */
export const sub = (alternatives: string): RegExp => new RegExp(`^(${alternatives})( |$)`);

export const READS: EffectKind[] = [];
export const ONLINE: EffectKind[] = ["run", "network"];
export const PUBLISHES: EffectKind[] = ["run", "network", "publish"];
export const SENDS: EffectKind[] = ["run", "network", "send"];
export const DESTROYS: EffectKind[] = ["run", "destructive"];
export const DESTROYS_ONLINE: EffectKind[] = ["run", "network", "destructive"];

export const VERSION: Case = { line: /^(--version|-V|-version)$/, does: READS, implies: {}, mayDownload: false };
