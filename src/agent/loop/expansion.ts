/** Turns the custom commands among the user's words into the text that they stand for. */
import { messageOf, Refusal } from "../../../sync/refusal";
import { commandNamed, invocationIn } from "../../task/messages/command-list";
import { oneLine } from "../../task/plain";
import type { Masker } from "../../task/policy/secrets";
import { type Draft, MAX_INPUT_CHARS, type Rec } from "../../task/records";
import { type Input, relayedFor, type TaskState } from "../../task/state";
import type { Toolbox } from "../ports";

type Written = Input["latest"] | Rec<"create">;

const lineOf = (record: Written): string => (record.kind === "create" ? record.body?.goal : record.body?.text) ?? "";

/** The assistant is a model, so what it writes invokes nothing. */
export const mayBeCommand = (record: Written): boolean => !relayedFor(record) && !!invocationIn(lineOf(record));

/** The goal, if the model has yet to be shown it and it may be a custom command. */
export function unexpandedGoal({ root, main, expansions, isGoalRewound }: TaskState): Written[] {
  if (!mayBeCommand(root) || expansions.has(root.hash) || isGoalRewound || root.body?.fork?.waits) return [];
  return main.timeline.some(({ kind }) => kind === "reply") ? [] : [root];
}

/** A line that names no custom command gets no record, and goes to the model as it is. */
export async function expansionsOf(
  records: Written[],
  toolbox: Toolbox,
  masker: Masker,
  signal: AbortSignal,
): Promise<Draft<"expansion">[]> {
  const drafts: Draft<"expansion">[] = [];
  for (const record of records.filter(mayBeCommand)) {
    const { name = "", args = "" } = invocationIn(lineOf(record)) ?? {};
    const command = commandNamed((await toolbox.commands?.()) ?? [], name);
    if (!command) continue;
    const draft = (body: { text: string; failure?: string }) =>
      drafts.push({ kind: "expansion", ctl: { of: record.hash }, body: { source: command.source, ...body } });
    try {
      const text = await command.expand(args, signal);
      if (text.length > MAX_INPUT_CHARS) throw new Refusal(`Its text is over ${MAX_INPUT_CHARS} characters long.`);
      draft({ text: masker.text(text) });
    } catch (error) {
      draft({ text: "", failure: masker.text(`/${oneLine(name, 80)} could not be used. ${messageOf(error)}`) });
    }
  }
  return drafts;
}
