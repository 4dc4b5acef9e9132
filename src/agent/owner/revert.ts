/** Carries out an undo, a rewind or a restore that the owner is about to cite. */
import { messageOf } from "../../../sync/refusal";
import { maskedChanges } from "../../task/changes";
import type { Rec, Revert } from "../../task/records";
import { filesHere } from "../device/file-calls";
import { standingChanges } from "../history/edits";
import { revertIn } from "../history/target";
import type { ChainDraft, OwnedTerm } from "../term";

/** Well within what one record may hold. */
const MAX_LISTED = 5000;

/** The files change first. A crash before the records are written repeats this, which then finds its own entry. */
export async function revert(owned: OwnedTerm, request: Rec<"revert">, asked: Revert): Promise<ChainDraft[]> {
  const { device, host, state } = owned;
  const mask = (text: string) => host.masker.text(text).toWellFormed();
  const base = {
    revert: { ...asked, only: undefined, except: undefined },
    device: request.author,
    restored: [],
    kept: [],
  };
  const record = (body: Rec<"reverted">["body"] & {}, from?: string): ChainDraft => ({
    kind: "reverted",
    ctl: { request: request.hash, from },
    body,
  });
  let body: Rec<"reverted">["body"] = base;
  try {
    const files = asked.files && state.terms.some(({ environment }) => environment) && (await filesHere(device, state));
    if (files) {
      const entry = { id: request.hash.slice(0, 16), at: Math.round(owned.now), language: state.language };
      const { restored, kept, ...done } = await revertIn(state, files, asked, entry);
      body = {
        ...base,
        ...done,
        restored: restored.slice(0, MAX_LISTED).map(mask),
        kept: kept.slice(0, MAX_LISTED).map((left) => ({ ...left, path: mask(left.path) })),
        changes: maskedChanges(standingChanges(await files.entries()), host.masker),
      };
    }
  } catch (error) {
    return [record({ ...base, failure: mask(messageOf(error)) })];
  }
  if (!asked.conversation) return [record(body)];
  // Nothing is left for it to go on with, until the user writes.
  const halt: ChainDraft[] = state.phase === "done" ? [] : [{ kind: "halt", ctl: { as: "stopped" }, body: {} }];
  return [record(body, asked.turn), ...halt];
}
