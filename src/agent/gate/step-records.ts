/** A step's two records, with secrets masked. */
import { utf8 } from "../../../sync/bytes";
import { tellsAnything } from "../../task/changes";
import { statementOf } from "../../task/fold/runs";
import type { Body, Ctl, Draft, Outcome } from "../../task/records";
import type { Call, Run } from "../../task/state";
import type { Plan, Result } from "../ports";
import type { OwnedTerm } from "../term";

type Named = { tool: string; title: string };
type Extra = Pick<Result, "hook"> &
  Pick<Body<"receipt">, "read" | "artifacts" | "changes"> &
  Pick<Ctl<"receipt">, "exit" | "beyond" | "reported" | "unfinished">;

/** How a record names its call. */
export const callFields = ({ id, run }: Call) => ({ call: id, run: run.parent && run.id });

/** Adds the run's own signature, if it has a key. */
export function signedByRun<D extends Draft<"intent" | "close">>(
  owned: Pick<OwnedTerm, "keys">,
  run: Run,
  draft: D,
): D {
  const signer = owned.keys.get(run.id);
  return signer ? { ...draft, ctl: { ...draft.ctl, proof: signer.sign(utf8(statementOf(draft))).toBase64() } } : draft;
}

export function intentOf(
  owned: Pick<OwnedTerm, "masker" | "keys">,
  call: Call,
  { tool, title }: Named,
  authority: Pick<Ctl<"intent">, "boundaries" | "binding" | "warrant" | "reported" | "confined">,
  check?: Plan["check"],
): Draft<"intent"> {
  const ctl = { ...callFields(call), tool, ...authority };
  return signedByRun(owned, call.run, { kind: "intent", ctl, body: { title: owned.masker.text(title), check } });
}

export function receiptOf(
  { masker }: Pick<OwnedTerm, "masker">,
  call: Call,
  { tool, title }: Named,
  outcome: Outcome,
  output: string,
  { read, artifacts, changes, hook, ...facts }: Extra = {},
): Draft<"receipt"> {
  const files = !!(read?.length || artifacts?.length) || undefined;
  const { verdict, ...said } = hook ?? {};
  const texts = Object.entries(said).flatMap(([key, text]) => (text === undefined ? [] : [[key, masker.text(text)]]));
  const body = {
    title: masker.text(title),
    output: masker.text(output),
    ...(files && { read, artifacts }),
    ...(texts.length > 0 && { hook: Object.fromEntries(texts) }),
  };
  const lists = changes && tellsAnything(changes);
  const ctl = { ...callFields(call), tool, outcome, files, changes: lists, hook: verdict, ...facts };
  return { kind: "receipt", ctl, body: lists ? { ...body, changes } : body };
}
