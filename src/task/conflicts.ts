/** Binds the user's choices for the conflicts of a handoff or an `apply` to the versions that they were shown. */
import { Refusal } from "../../sync/refusal";
import { type ApplyChoices, type Conflict, ConflictChoice, type Settlement } from "./records";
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
function bound(
  what: string,
  { conflicts, choices = {} }: Omit<Choices, "to">,
  asked?: ApplyChoices | null,
  met?: Conflict[],
): ApplyChoices {
  const paths = met?.map(({ path }) => path) ?? [];
  const chosen = new Map(Object.entries(choices));
  const earlier = (asked?.settled ?? [])
    .filter(({ path }) => !paths.includes(path))
    .map((one) => ({ ...one, choice: chosen.get(one.path) ?? one.choice }));
  const shown = new Set([...paths, ...earlier.map(({ path }) => path)]);
  const unknown = [...chosen.keys()].find((path) => !shown.has(path));
  if (unknown)
    throw new Refusal(`The last ${what} showed no conflict in ${unknown}. Try it with no choice to see them.`);
  if (!met || (!conflicts && chosen.size === 0)) return { conflicts };
  const fresh = met.flatMap(({ path, versions }): Settlement[] => {
    const choice = chosen.get(path) ?? conflicts;
    return choice ? [{ path, versions, choice }] : [];
  });
  // A merge drops nothing of either side's, so one that was asked for blindly goes on for the files that it suited.
  return { settled: [...earlier, ...fresh], conflicts: asked?.conflicts === "merge" ? "merge" : undefined };
}

export function choicesFor(state: TaskState, choices: Choices): ApplyChoices {
  const { asked, declined } = lastConflicted(state, choices.to) ?? {};
  const met = declined?.conflicts?.map((path, at) => ({ path, versions: declined.versions?.[at] ?? "" }));
  return bound("handoff", choices, asked, met);
}

export function choicesForApply({ reverts }: TaskState, choices: Omit<Choices, "to">): ApplyChoices {
  const last = reverts.findLast(({ body }) => body?.revert.apply && !body.failure)?.body;
  return bound("apply", choices, last?.conflicts && last.revert.apply, last?.conflicts);
}

/** For a view that has just shown these conflicts. */
export const settledWith = (
  { settled = [] }: ApplyChoices,
  shown: Conflict[],
  choice: ConflictChoice,
): ApplyChoices => ({
  settled: [
    ...settled.filter(({ path }) => !shown.some((one) => one.path === path)),
    ...shown.map(({ path, versions }) => ({ path, versions, choice })),
  ],
});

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
