/** Forgetting: what the owner names in a redaction, and what each replica then does. */
import type { Platform } from "../../sync/ports";
import type { Draft, Erasable } from "../task/records";
import { artifactsOf, attachmentsOf, isForgotten, type TaskState } from "../task/state";
import type { Host } from "./ports";
import type { Task } from "./task";

/** Input that the model has used is part of the history, and goes with that. */
export function redaction(state: TaskState, what: Erasable): Draft<"redact"> {
  const inputs = [...state.inputs.values()];
  const hashesIn = (some: typeof inputs) => some.flatMap(({ source }) => attachmentsOf(source)).map(({ hash }) => hash);
  const unused = inputs.filter((input) => input.state !== "used");
  const attached = hashesIn(what === "inputs" ? inputs.filter((input) => input.state === "used") : inputs);
  const kept = new Set([...attached, ...attachmentsOf(state.root).map(({ hash }) => hash)]);
  const outputs = state.fileReceipts.flatMap(({ body }) => body?.artifacts ?? []).map(({ hash }) => hash);
  const blobs = { inputs: hashesIn(unused), artifacts: artifactsOf(state).length > 0 ? outputs : [], history: [] }[
    what
  ];
  const records = what === "inputs" ? unused.map(({ id }) => id) : [];
  return {
    kind: "redact",
    ctl: { what, records, blobs: [...new Set(blobs)].filter((hash) => !kept.has(hash)) },
    body: {},
  };
}

/** Erases what the owner has redacted, then says so in this device's lane. Safe to repeat. */
export async function carryOutRedactions(task: Task, self: string, platform: Platform, host?: Host): Promise<void> {
  if (task.state.redactions.length === 0) return;
  const undone = () => task.state.redactions.filter(({ hash }) => !task.state.erasedOn.get(hash)?.has(self));
  const todo = undone();
  const everything = isForgotten(task.state);
  const named = new Set<unknown>(task.state.redactions.flatMap(({ ctl }) => ctl.records));
  const doomed = task.replica.entries.filter(({ hash, kind, ctl }) => {
    return everything || named.has(hash) || (kind === "revise" && named.has(ctl.input));
  });
  await task.replica.blank(new Set(doomed.map(({ hash }) => hash)));
  for (const { ctl } of todo) {
    await platform.blobs.remove(task.id, everything ? undefined : ctl.blobs);
    await host?.erase(task.id, ctl.what);
  }
  await task.replica.write(() => {
    const done = undone().filter((redact) => todo.includes(redact));
    return { parent: null, drafts: done.map(({ hash }) => ({ kind: "erased", ctl: { redact: hash }, body: {} })) };
  });
}
