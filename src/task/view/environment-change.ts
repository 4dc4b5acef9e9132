/** A task on a new device: whether its tools are there, and what every view and the agent are told of the change. */

import type { Boundary } from "../boundary";
import { providerOf } from "../outside-agent";
import type { Environment } from "../records";
import { lastComputer, type TaskState, type Term, titleOf } from "../state";
import { WORDING, type Wording } from "../wording";
import { FOLLOWING_WORDING } from "../wording/following";
import { OUTSIDE_AGENT_WORDING } from "../wording/outside-agent";
import { PHONE_WORDING } from "../wording/phone";
import { grantLabel } from "./card";

const MAX_NAMES_LISTED = 20;

export function listed(names: readonly string[]): string {
  const more = names.length - MAX_NAMES_LISTED;
  return names.slice(0, MAX_NAMES_LISTED).join(", ") + (more > 0 ? ` (+${more})` : "");
}

/**
 * Why the task's tools cannot be had in the environment `there`, if they cannot. A name alone identifies no tool.
 * A phone and a computer are expected to lack each other's.
 */
export function toolObjection(state: TaskState, there: Environment, withPhone = false): string | undefined {
  const { unfit } = WORDING[state.language].move;
  const agent = state.root.body?.agent;
  if (agent && there.model !== providerOf(agent)) return OUTSIDE_AGENT_WORDING[state.language].absent(agent);
  const used = new Set(state.steps.flatMap(({ tool, intent }) => (intent ? tool : [])));
  for (const { name, provider } of lastComputer(state)?.tools ?? []) {
    const namesake = there.tools.find((tool) => tool.name === name);
    if (namesake && namesake.provider !== provider) return unfit.namesake(name, provider, namesake.provider);
    if (!namesake && !withPhone && used.has(name)) return unfit.tool(name, provider);
  }
  return undefined;
}

/** The handoff that opened a term. */
const handoffInto = (state: TaskState, term: Term) => {
  const before = state.terms[state.terms.indexOf(term) - 1];
  return state.handoffs.find(({ phase, request }) => phase === "claimed" && request.ctl.term === before?.opened.hash);
};

/** What did not come along into a term, by a handoff or in a standby's copy. */
export const leftBehindIn = (state: TaskState, term = state.term): string[] =>
  (term.opened.kind === "seize" ? term.opened : handoffInto(state, term)?.offer)?.body?.leftBehind ?? [];

export function differences(before: Environment, after: Environment, { move }: Wording): string[] {
  const changed = (["system", "account", "sandbox", "model", "branch"] as const)
    .filter((field) => (before[field] ?? null) !== (after[field] ?? null))
    .map((field) => `${move.field[field]}: ${before[field] ?? move.none} → ${after[field] ?? move.none}`);
  const onlyIn = (one: Environment, other: Environment) =>
    one.tools.flatMap(({ name, provider }) =>
      other.tools.some((tool) => tool.name === name && tool.provider === provider)
        ? []
        : name + (provider === "baton" ? "" : ` (${provider})`),
    );
  const [lost, gained] = [onlyIn(before, after), onlyIn(after, before)];
  return [
    ...changed,
    ...(lost.length > 0 ? [move.lostTools(listed(lost))] : []),
    ...(gained.length > 0 ? [move.newTools(listed(gained))] : []),
  ];
}

/** The new environment, what differs, what did not come along and what must be approved again. */
export function arrivalLines(state: TaskState, term = state.term, words = WORDING[state.language]): string[] {
  const { move } = words;
  const before = state.terms[state.terms.indexOf(term) - 1]?.environment?.body;
  const here = term.environment?.body;
  if (term.opened.kind === "create" || !here) return [];
  const { answer } = handoffInto(state, term) ?? {};
  const agent = state.root.body?.agent;
  const leftBehind = leftBehindIn(state, term);
  const differs = before ? differences(before, here, words) : [];
  const { filesAt, partial, lacking = [], notes = [] } = (term.opened.kind === "seize" && term.opened.body) || {};
  const label = (boundary: Boundary) => grantLabel(boundary, words === WORDING.en ? "en" : state.language);
  const [granted, lapsed] = [
    (term.granted ?? []).map(({ boundary }) => label(boundary)),
    (term.lapsed ?? []).map(label),
  ];
  const cut = (term.opened.kind === "seize" && term.opened.ctl.again) || [];
  const again = cut.flatMap((id) => state.steps.findLast((step) => step.id === id) ?? []).map(titleOf);
  const facts = (["system", "account", "sandbox", "model"] as const).map(
    (field) => `${move.field[field]}: ${here[field] ?? move.none}`,
  );
  return [
    `${move.field.workspace}: ${here.workspace}`,
    facts.join(" · "),
    differs.length > 0 ? move.differs(differs.join("; ")) : move.same,
    ...(agent ? [OUTSIDE_AGENT_WORDING[words === WORDING.en ? "en" : state.language].fromBrief(agent)] : []),
    ...((answer?.kind === "accept" && answer.body?.notes) || notes),
    ...(leftBehind.length > 0 ? [words.leftBehind(listed(leftBehind))] : []),
    ...(before?.enclosing && !here.repository
      ? [FOLLOWING_WORDING[words === WORDING.en ? "en" : state.language].cameWithoutGit(before.enclosing)]
      : []),
    ...(filesAt === null ? [move.noFiles] : []),
    ...(partial ? [PHONE_WORDING[words === WORDING.en ? "en" : state.language].partialCopy] : []),
    ...(again.length > 0 ? [FOLLOWING_WORDING[words === WORDING.en ? "en" : state.language].again(listed(again))] : []),
    ...(lacking.length > 0 ? [move.lacking(listed(lacking))] : []),
    ...(granted.length > 0 ? [move.granted(granted.join("; "))] : []),
    ...(lapsed.length > 0 ? [move.approveAgain(lapsed.join("; "))] : []),
  ];
}
