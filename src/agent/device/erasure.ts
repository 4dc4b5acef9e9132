/** Forgetting: what the owner names in a redaction, and what each replica then does. */
import type { BlobRef, Platform } from "../../../sync/ports";
import type { Draft, Rec } from "../../task/records";
import { artifactsOf, attachmentsOf, type Input, isForgotten, type TaskState } from "../../task/state";
import { mayHold, type Presence } from "../../task/view/status-lines";
import type { Host } from "../ports";
import type { Task } from "./loaded-task";
import { eraseOldTexts } from "./stored-texts";

const filesOf = (records: Rec[]): string[] => records.flatMap(attachmentsOf).map(({ hash }) => hash);

/** A request that waited on an offline device must not take what was written after it. */
const precedes = ({ source }: Input, forget: Rec<"forget">): boolean =>
  source.author === forget.author ? source.seq < forget.seq : source.at <= forget.at;

/** Input that the model has used is part of the history, and goes with that. */
export function redaction(state: TaskState, forget: Rec<"forget">, presence: Presence): Draft<"redact"> {
  const { what, days } = forget.ctl;
  const inputs = [...state.inputs.values()];
  const toErase = new Set(inputs.filter((one) => what === "inputs" && one.state !== "used" && precedes(one, forget)));
  const kept = new Set(filesOf([state.root, ...inputs.filter((one) => !toErase.has(one)).map(({ source }) => source)]));
  const outputs = state.fileReceipts.flatMap(({ body }) => body?.artifacts ?? []).map(({ hash }) => hash);
  const blobs = what === "artifacts" ? outputs : filesOf([...toErase].map(({ source }) => source));
  const ctl = {
    what,
    days,
    records: [...toErase].map(({ id }) => id),
    blobs: [...new Set(blobs)].filter((hash) => !kept.has(hash)),
    holders: presence.devices.filter((peer) => mayHold(state, peer)).map(({ key }) => key),
  };
  return { kind: "redact", ctl, body: {} };
}

export const erases = ({ ctl }: Rec<"redact">, { hash }: BlobRef): boolean =>
  ctl.what === "history" || ctl.blobs.includes(hash);

/** Only a file's latest copy can be asked for, so editing it many times keeps one. Call it once the new one is on record. */
export function supersededBy(state: TaskState, file: string): string[] {
  const copies = state.fileReceipts.flatMap(({ body }) => body?.artifacts ?? []).filter(({ name }) => name === file);
  const hash = copies.at(-2)?.hash;
  if (!hash) return [];
  const attached = filesOf([state.root, ...[...state.inputs.values()].map(({ source }) => source)]);
  return attached.includes(hash) || artifactsOf(state).some((other) => other.hash === hash) ? [] : [hash];
}

/** Whether this device has yet to carry out a redaction. */
export const isErasing = (state: TaskState, self: string): boolean =>
  state.redactions.some(({ hash }) => !state.erasedOn.get(hash)?.has(self));

/** Erases what the owner has redacted, then says so in this device's lane. Safe to repeat. */
export async function carryOutRedactions(
  task: Task,
  self: string,
  platform: Pick<Platform, "blobs" | "store">,
  host?: Pick<Host, "erase">,
): Promise<void> {
  if (task.state.redactions.length === 0) return;
  const undone = () => task.state.redactions.filter(({ hash }) => !task.state.erasedOn.get(hash)?.has(self));
  const todo = undone();
  const everything = isForgotten(task.state);
  const named = new Set<unknown>(task.state.redactions.flatMap(({ ctl }) => ctl.records));
  const toErase = task.replica.entries.filter(({ hash, kind, ctl }) => {
    return everything || named.has(hash) || (kind === "revise" && named.has(ctl.input));
  });
  await task.replica.blank(new Set(toErase.map(({ hash }) => hash)));
  if (todo.length > 0) await eraseOldTexts(platform.store, task.state);
  for (const { ctl } of todo) {
    await platform.blobs.remove(task.id, everything ? undefined : ctl.blobs);
    await host?.erase(task.id, ctl.what, ctl.records);
  }
  await task.replica.write(() => {
    const done = undone().filter((redact) => todo.includes(redact));
    return { parent: null, drafts: done.map(({ hash }) => ({ kind: "erased", ctl: { redact: hash }, body: {} })) };
  });
}
