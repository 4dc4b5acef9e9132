/** Plan mode. A plan under review is an ask like any other, whose approval lets the task change things again. */
import type { Seed } from "../../sync/yjs/text-doc";
import { type Ask, openAsks, type Step, type TaskState } from "./state";

/** The tool with which a model presents its plan. */
export const PLAN = "plan";

export const isPlan = ({ record }: Ask): boolean => record.ctl.tool === PLAN;

export const openPlan = (state: TaskState): Ask | undefined => openAsks(state).find(isPlan);

/** As the model wrote it. */
export const proposedText = ({ record }: Ask): string => record.body?.card.action ?? "";

/** As the person who decided on it saw it. */
export const decidedText = (ask: Ask): string => ask.decision?.body?.plan ?? proposedText(ask);

export const isApproved = ({ decision }: Ask): boolean => !!decision && decision.ctl.verdict !== "deny";

/** What a timeline shows of a plan that is no longer under review. Nothing, if it is the reply above it. */
export function pastText(ask: Ask): string {
  const text = ask.state === "open" ? "" : decidedText(ask);
  return text === ask.call.reply.body?.text.trim() ? "" : text;
}

/** Its ask and its decision say all that there is to say of such a step. */
export const isDecidedPlan = ({ tool, outcome }: Step): boolean => tool === PLAN && outcome === "ok";

export const wasEdited = (ask: Ask): boolean => decidedText(ask) !== proposedText(ask);

/** The shared text in which a plan is edited. It goes by the call, so that edits outlive a handoff, which asks anew. */
export const sharedPlan = (ask: Ask): { name: string; seed: Seed } => ({
  name: `${PLAN} ${ask.call.id}`,
  seed: { client: Number.parseInt(ask.call.id.slice(0, 12), 16) + ask.call.index, text: proposedText(ask) },
});

/** It can no longer be decided. */
export const isClosedPlan = (ask: Ask): boolean => isPlan(ask) && !!ask.call.step;

/** The names of the shared texts of the closed plans. */
export const closedPlans = ({ asks }: TaskState): string[] =>
  [...asks.values()].flatMap((ask) => (isClosedPlan(ask) ? sharedPlan(ask).name : []));

/** The lines that `edited` removes (`-`) from the proposal or adds (`+`) to it, and the decided text does not. */
export function missedEdits(ask: Ask, edited: string): string[] {
  const linesOf = (text: string) => text.split("\n").flatMap((line) => line.trimEnd() || []);
  const [proposed, decided, own] = [linesOf(proposedText(ask)), linesOf(decidedText(ask)), linesOf(edited)];
  const isRewritten = !own.some((line) => proposed.includes(line));
  const removed = isRewritten ? [] : proposed.filter((line) => !own.includes(line) && decided.includes(line));
  const added = own.filter((line) => !proposed.includes(line) && !decided.includes(line));
  return [...removed.map((line) => `- ${line}`), ...added.map((line) => `+ ${line}`)];
}

/** What the model is told of the decision. */
export function planResult(ask: Ask): string {
  const edits = wasEdited(ask) ? ` They edited it, and their version replaces yours:\n${decidedText(ask)}` : "";
  if (isApproved(ask))
    return `The user approved the plan, so plan mode is over. Carry it out now, and keep a checklist.${edits}`;
  const next = ask.decision?.body?.text ? "Revise it as their next message says." : "Ask what should change.";
  return `The user sent the plan back. ${edits ? "Present it again, with their edits and any message of theirs." : next}${edits}`;
}
