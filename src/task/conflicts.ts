/** Binds the user's choices for a handoff's conflicts to the versions that they were shown. */
import { Refusal } from "../../sync/refusal";
import { type Body, ConflictChoice, type Settlement } from "./records";
import type { TaskState } from "./state";

export interface Choices {
  to: string;
  conflicts?: ConflictChoice;
  choices?: Record<string, ConflictChoice>;
}

/** The last handoff of this term to that device that stopped at conflicts. */
function lastConflicted({ handoffs, term }: TaskState, to: string) {
  const own = handoffs.filter(({ request: { ctl } }) => ctl.term === term.opened.hash && ctl.to === to);
  const { request, answer } = own.findLast(({ answer }) => answer?.kind === "decline" && answer.body?.versions) ?? {};
  return request && answer?.kind === "decline" ? { asked: request.body, declined: answer.body } : undefined;
}

/**
 * Earlier choices stand for the files that are no longer listed, so that "merge" and then "take" takes only what
 * could not be merged. If nothing has been shown, `conflicts` is for whatever turns up.
 */
export function choicesFor(
  state: TaskState,
  { to, conflicts, choices = {} }: Choices,
): Pick<Body<"handoff">, "conflicts" | "settled"> {
  const { asked, declined } = lastConflicted(state, to) ?? {};
  const { conflicts: paths = [], versions = [] } = declined ?? {};
  const chosen = new Map(Object.entries(choices));
  const earlier = (asked?.settled ?? [])
    .filter(({ path }) => !paths.includes(path))
    .map((one) => ({ ...one, choice: chosen.get(one.path) ?? one.choice }));
  const shown = new Set([...paths, ...earlier.map(({ path }) => path)]);
  const unknown = [...chosen.keys()].find((path) => !shown.has(path));
  if (unknown)
    throw new Refusal(`The last handoff showed no conflict in ${unknown}. Hand off with no choice to see them.`);
  if (!declined || (!conflicts && chosen.size === 0)) return { conflicts };
  const fresh = paths.flatMap((path, at): Settlement[] => {
    const choice = chosen.get(path) ?? conflicts;
    return choice ? [{ path, versions: versions[at] ?? "", choice }] : [];
  });
  // A merge drops nothing of either side's, so one that was asked for blindly goes on for the files that it suited.
  return { settled: [...earlier, ...fresh], conflicts: asked?.conflicts === "merge" ? "merge" : undefined };
}

/** Reads `CHOICE` and `FILE=CHOICE` words. */
export function parseChoices(words: string[]): Omit<Choices, "to"> {
  const parsed: Omit<Choices, "to"> = {};
  for (const word of words) {
    const at = word.lastIndexOf("=");
    const choice = ConflictChoice.safeParse(word.slice(at + 1)).data;
    if (!choice)
      throw new Refusal(`Follow --conflicts with ${ConflictChoice.options.join(", ")} or FILE=CHOICE.`, "usage");
    if (at < 0) parsed.conflicts = choice;
    else parsed.choices = { ...parsed.choices, [word.slice(0, at)]: choice };
  }
  return parsed;
}
