/** Where a task has been on this device, and what its files descend from, according to its history. */
import type { Origin } from "../../task/records";
import type { TaskState } from "../../task/state";

export interface PastFolder {
  workspace: string;
  /** Unset for a folder that the task has never had. */
  term?: string;
}

/** Latest first. */
export function pastFoldersOn(state: TaskState, device: string): PastFolder[] {
  return state.terms.toReversed().flatMap(({ owner, opened, environment }) => {
    const workspace = environment?.body?.workspace;
    return owner === device && workspace ? [{ workspace, term: opened.hash }] : [];
  });
}

/** The manifest with which a term handed the task away. Unset if it still lasts, or was taken over. */
export const departureOf = (state: TaskState, term: string | undefined): string | undefined =>
  state.handoffs.find(({ request, phase }) => phase === "claimed" && request.ctl.term === term)?.offer?.body?.manifest
    .hash;

/** `start`, then what its files came from, and so on. A takeover skips terms, and one with no files ends the line. */
function lineage({ terms }: TaskState, start: Origin): Origin[] {
  const line: Origin[] = [];
  let next: Origin | undefined = start;
  for (const [at, { opened }] of [...terms.entries()].toReversed()) {
    if (next?.term !== opened.hash) continue;
    line.push(next);
    const before = terms[at - 1]?.opened.hash;
    next = opened.kind === "seize" ? opened.body?.origin : before === undefined ? undefined : { term: before };
  }
  return line;
}

/**
 * The latest manifest that both the folder and the arriving files descend from. After a takeover that need not be what
 * the task left the folder with, and comparing with that would take all that the takeover lacked for deleted.
 */
export function commonManifest(state: TaskState, { term }: PastFolder, arriving: Origin): string | undefined {
  if (!term) return undefined;
  const folder = new Map(lineage(state, { term }).map(({ term, copy }) => [term, copy]));
  const shared = lineage(state, arriving).find(({ term }) => folder.has(term));
  if (!shared) return undefined;
  const [ours, theirs] = [folder.get(shared.term), shared.copy];
  if (ours && theirs && ours !== theirs) return undefined;
  return ours ?? theirs ?? departureOf(state, shared.term);
}
