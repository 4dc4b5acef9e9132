/** The shared sentences advise a user at a terminal. These give the advice that can be followed on a phone. */
import type { Rec, Refused } from "../../task/records";
import { type Handoff, type TaskState, unknownSteps } from "../../task/state";
import { banner, eventLine, nameOf, type Presence } from "../../task/view/status-lines";
import { WORDING } from "../../task/wording";
import { labels } from "../wording";

/** A clause that names a command-line option, with the comma or semicolon that led to it. */
const OPTION_CLAUSE = /(?:[,;，；] ?|(?<=[.。]) ?)[^,.;，。；\n]*(?<![\w-])--[a-z][^.;。；\n]*([.。]?)/g;

/** For baton's own sentences only. Where a phone can do what an option does, the screen has a button for it. */
export const withoutOptions = (text: string): string =>
  text.replace(OPTION_CLAUSE, (clause, stop) => (/^[,;，；]/.test(clause) ? stop : ""));

/** Why a handoff did not happen. */
export function failureOf({ answer, withdrawal }: Handoff): string {
  const shown = answer?.kind === "decline" ? answer.body?.shown : undefined;
  return shown ?? withoutOptions(withdrawal?.body?.reason ?? "");
}

export function refusalOf({ language }: TaskState, code: Refused): string {
  const own: Partial<Record<Refused, string>> = labels.refused;
  return own[code] ?? WORDING[language].refused[code];
}

export function phoneBanner(state: TaskState): string | undefined {
  if (state.frozen) return labels.frozen;
  const answer = state.answers.get(state.root.hash);
  if (answer && answer !== "taken" && unknownSteps(state).length === 0) return refusalOf(state, answer);
  return banner(state);
}

export function phoneEventLine(state: TaskState, record: Rec, presence: Presence): string | undefined {
  const handoff = record.kind === "withdraw" && state.handoffs.find(({ withdrawal }) => withdrawal === record);
  if (!handoff) return eventLine(state, record, presence);
  return `${WORDING[state.language].event.withdraw(nameOf(presence, record.author))}: ${failureOf(handoff)}`;
}
