/** Gives the model the user's words, with the custom commands among them turned into the text that they stand for. */
import { messageOf, Refusal } from "../../../sync/refusal";
import { reviewIn } from "../../task/commands";
import { commandNamed, invocationIn } from "../../task/messages/command-list";
import { oneLine } from "../../task/plain";
import { type Draft, MAX_INPUT_CHARS, type Rec } from "../../task/records";
import { type Input, relayedFor, type TaskState } from "../../task/state";
import type { ChainDraft, OwnedTerm } from "../term";
import { mayChangeInput, received } from "./next-move";

type Written = Input["latest"] | Rec<"create">;

/** The assistant is a model, so what it writes invokes nothing. `/review` is baton's own. */
function invocationOf(record: Written) {
  const line = (record.kind === "create" ? record.body?.goal : record.body?.text) ?? "";
  return relayedFor(record) || reviewIn(line) !== undefined ? undefined : invocationIn(line);
}

/** A line that names no custom command gets no record, and goes to the model as it is. */
async function expansionOf(owned: OwnedTerm, record: Written, signal: AbortSignal): Promise<Draft<"expansion">[]> {
  const { name, args = "" } = invocationOf(record) ?? {};
  if (!name) return [];
  const draft = (body: Draft<"expansion">["body"]) => [{ kind: "expansion" as const, ctl: { of: record.hash }, body }];
  try {
    const command = commandNamed((await (await owned.toolbox()).commands?.()) ?? [], name);
    if (!command) return [];
    const text = await command.expand(args, signal);
    if (text.length > MAX_INPUT_CHARS) throw new Refusal(`Its text is over ${MAX_INPUT_CHARS} characters long.`);
    return draft({ source: command.source, text: owned.masker.text(text) });
  } catch (error) {
    const failure = owned.masker.text(`/${oneLine(name, 80)} could not be used. ${messageOf(error)}`);
    return draft({ source: "baton", text: "", failure });
  }
}

/** Adds a pause if a custom command could not be expanded. */
function withPause(drafts: ChainDraft[]): ChainDraft[] {
  const reason = drafts.flatMap((draft) => (draft.kind === "expansion" && draft.body.failure) || []).join(" ");
  return reason ? [...drafts, { kind: "halt", ctl: { as: "paused" }, body: { reason } }] : drafts;
}

/** The records for a goal that is a custom command, and that the model has yet to be shown. */
export async function goalExpansion(owned: OwnedTerm, signal: AbortSignal): Promise<ChainDraft[]> {
  const { root, main, expansions, isGoalRewound } = owned.state;
  if (!invocationOf(root) || expansions.has(root.hash) || isGoalRewound || root.body?.fork?.waits) return [];
  return main.timeline.some(({ kind }) => kind === "reply") ? [] : withPause(await expansionOf(owned, root, signal));
}

/**
 * Expands the input that has come, and returns what to write for it inside the transaction: nothing if it has changed
 * meanwhile. A command's text is stored with its use, so that none outlives an edit or a withdrawal.
 */
export async function inputUse(owned: OwnedTerm, signal: AbortSignal) {
  const textsIn = (state: TaskState) => received(state).flatMap((id) => state.inputs.get(id)?.latest ?? []);
  const seen = textsIn(owned.state);
  const drafts: Draft<"expansion">[] = [];
  for (const record of seen) drafts.push(...(await expansionOf(owned, record, signal)));
  return (state: TaskState): ChainDraft[] | undefined => {
    const texts = textsIn(state);
    const isStale =
      (drafts.length > 0 && signal.aborted) || texts.some((one) => !seen.includes(one) && invocationOf(one));
    if (isStale || mayChangeInput(state)) return undefined;
    const current = drafts.filter(({ ctl }) => texts.some(({ hash }) => hash === ctl.of));
    return withPause([...current, { kind: "use", ctl: { inputs: received(state) }, body: {} }]);
  };
}
