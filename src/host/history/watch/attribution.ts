/** Whose change it is, when several steps, and the user, could have made it. */
import type { Doubt } from "../../../agent/history/edits";
import { isWithin } from "../../../task/policy/paths";
import type { Position } from "../../../task/turns";
import { pathAndParents } from "../../os/fs";

/** What a command line says of the files that it changes. Paths are real and absolute. */
export interface Footprint {
  /** What it changes by name. A folder stands for all that is in it. */
  changes: string[];
  /** Those of them that it removes with all that they hold. */
  wipes: string[];
  /** Its other arguments, which a program that baton does not know may change too. */
  mentions: string[];
  /** It changes nothing else. */
  isClosed: boolean;
  /** It runs in the sandbox, so whatever it writes is written by one of its own processes. */
  isConfined: boolean;
}

/** Something that may write to a folder now. */
export interface Author {
  task: string;
  workspace: string;
  start: number;
  /** `agent`: an outside agent, for as long as it works. `background`: a process that a step left running. */
  role: "step" | "agent" | "background";
  position(): Position;
  /** Set if it writes exactly these absolute paths, which include their folders. */
  only?: ReadonlySet<string>;
  /** With `only`: it may also write in this `.git`, the folder's own, from a task that works elsewhere in the repository. */
  gitDir?: string;
  footprint?: Pick<Footprint, "changes" | "isClosed" | "isConfined">;
}

export interface Verdict<A> {
  /** Several, if it is not known which. */
  authors: A[];
  doubt?: Doubt;
}

/** As sets, since a pattern may name many thousands of files. */
const namedSets = new WeakMap<string[], { named: Set<string>; above: Set<string> }>();

export function names({ footprint, workspace }: Author, path: string): boolean {
  if (!footprint) return false;
  const { named, above } = namedSets.getOrInsertComputed(footprint.changes, (changes) => {
    const named = new Set(changes.filter((each) => each !== workspace));
    return { named, above: new Set([...named].flatMap(pathAndParents)) };
  });
  return above.has(path) || pathAndParents(path).some((each) => named.has(each));
}

/** Those that pass the test, or all of them if none does. */
function preferring<A>(authors: A[], test: (author: A) => boolean): A[] {
  const passing = authors.filter(test);
  return passing.length > 0 ? passing : authors;
}

/**
 * No unprivileged interface says who wrote a file, so only a change that a step names is surely that step's.
 * Undefined if no step can have done it.
 */
export function attribute<A extends Author>(path: string, running: A[]): Verdict<A> | undefined {
  const reaching = running.filter(({ only, workspace, gitDir }) =>
    only ? only.has(path) || (!!gitDir && isWithin(gitDir, path)) : isWithin(workspace, path),
  );
  const says = (author: A) => !!author.only || names(author, path);
  const able = preferring(reaching, (author) => says(author) || !author.footprint?.isClosed);
  const naming = preferring(preferring(able, says), ({ only }) => !!only);
  const authors = preferring(naming, ({ role }) => role !== "background");
  const [first] = authors;
  if (!first) return undefined;
  if (authors.some(({ task }) => task !== first.task)) return { authors, doubt: "shared" };
  if (first.role === "background") return { authors, doubt: "background" };
  if (authors.some(says)) return { authors };
  return { authors, doubt: first.footprint?.isClosed ? "unnamed" : "long" };
}
