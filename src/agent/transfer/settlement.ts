/** What a handoff does about a path that both sides changed, and what is then left of the task's changes. */
import type { ApplyChoices, ConflictChoice } from "../../task/records";
import { type Edit, type Entry, reversed } from "../history/edits";
import { isExecutable, type Version } from "../history/version";
import { hashOf } from "./manifest";

const identityOf = (version: Version): string => {
  if (version?.kind === "file") return `${version.hash.slice(0, 24)}${isExecutable(version.mode) ? "x" : ""}`;
  if (version?.kind === "link") return `link${hashOf(version.target).toString(36)}`;
  return version?.kind === "unkept" ? `unkept${hashOf(version.stamp).toString(36)}` : (version?.kind ?? "none");
};

/** `before` is the folder's version, and `after` the task's. */
export const versionsDigest = ({ before, after }: Pick<Edit, "before" | "after">): string =>
  `${identityOf(before)} ${identityOf(after)}`;

/** A choice holds only for the two versions that the user was shown when making it. */
export function chooser(request: ApplyChoices | null | undefined) {
  const settled = new Map(request?.settled?.map((settlement) => [settlement.path, settlement]));
  return (path: string, versions: string): ConflictChoice | undefined => {
    const settlement = settled.get(path.toWellFormed());
    if (settlement) return settlement.versions === versions ? settlement.choice : undefined;
    return request?.conflicts;
  };
}

/** The entries of `history` that `base` lacks: what the task has done since the folder last had it. */
export function entriesSince(history: Entry[], base: Entry[] = []): Entry[] {
  const known = new Set(base.map(({ id }) => id));
  return history.filter(({ id }) => !known.has(id));
}

/** Entries that cancel what `entries` did to the paths that a handoff did not take. Each is in the turn of its opposite. */
export function cancelling(entries: Entry[], dropped: ReadonlySet<string>, idOf: (seed: string) => string): Entry[] {
  return entries.toReversed().flatMap(({ id, turn, at, changes }) => {
    const own = changes.filter(({ path }) => dropped.has(path));
    return own.length > 0 ? { id: idOf(id), kind: "handoff" as const, turn, at, changes: reversed(own) } : [];
  });
}
