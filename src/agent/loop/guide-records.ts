/** The records of the instruction files that a model is shown, since the audit needs all of that. */
import { topGuideOf } from "../../task/context/guides";
import type { Draft } from "../../task/records";
import type { Run } from "../../task/state";
import type { InstructionFile } from "../ports";
import type { OwnedTerm } from "../term";

type Recorder = Pick<OwnedTerm, "masker" | "device">;

export function guideRecord({ masker }: Recorder, run: Run, found: InstructionFile[], isTop?: true): Draft<"guide"> {
  const files = found.map(({ path, text, is }) => ({ path, text: masker.text(text), is }));
  return { kind: "guide", ctl: { run: run.parent && run.id, isTop }, body: { files } };
}

/** On a device where the user has no instructions, such as a phone or a rented host, those that came with the task hold. */
export function withCarried({ device }: Recorder, run: Run, found: InstructionFile[]): InstructionFile[] {
  if (found.some(({ is }) => is === "user")) return found;
  const carried = topGuideOf(run, (record) => record.author !== device.key)?.body?.files ?? [];
  return [...carried.filter(({ is }) => is === "user"), ...found];
}

/** Undefined if these are on record already. A sub-agent that is shown the same as those above it repeats nothing. */
export function topGuideUpdate(owned: Recorder, run: Run, found: InstructionFile[]): Draft<"guide"> | undefined {
  const draft = guideRecord(owned, run, found, true);
  const recorded = topGuideOf(run)?.body?.files ?? [];
  return JSON.stringify(recorded) === JSON.stringify(draft.body.files) ? undefined : draft;
}
