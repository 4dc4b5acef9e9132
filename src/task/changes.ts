/** Which files a step changed, from its records alone. */

import { type Boundary, isReading } from "./boundary";
import type { Masker } from "./policy/secrets";
import type { Changes } from "./records";
import type { Step } from "./state";
import { traitsOf } from "./step-traits";

export interface Change {
  path: string;
  how: "added" | "changed" | "deleted";
  /** Set if another step ran at the same time, and may be the one that did it. */
  shared?: true;
  /** Set if the step does not name it, so that the user may have saved it meanwhile. */
  doubted?: true;
}

/** A file tool says so beforehand. For any other, the workspace was compared before and after. */
export function changesOf({ intent, receipt, interrupted, outcome }: Step): Change[] {
  const check = intent?.body?.check;
  if (typeof check === "object")
    return outcome === "ok" ? [{ path: check.after.path, how: check.before.hash === null ? "added" : "changed" }] : [];
  const changes = receipt?.ctl.changes ? receipt.body?.changes : interrupted?.body?.changes;
  return changes ? listChanges(changes) : [];
}

export function listChanges(changes: Changes): Change[] {
  const [shared, doubted] = [new Set(changes.shared), new Set(changes.doubted)];
  return (["added", "changed", "deleted"] as const).flatMap((how) =>
    changes[how].map((path) => ({
      path,
      how,
      ...(shared.has(path) && { shared: true }),
      ...(doubted.has(path) && { doubted: true }),
    })),
  );
}

export const canWrite = (boundary: Boundary): boolean => !isReading(boundary) && !/^(network$|phone:)/.test(boundary);

/** Whether a step may have changed more files than `changesOf` knows. */
export function mayHaveChangedMore({ intent, receipt, call, tool, outcome }: Step): boolean {
  if (call.child || !intent?.ctl.boundaries.some(canWrite)) return false;
  if (traitsOf({ tool }).startsAgent) return true;
  if (intent.body?.check && outcome !== "unknown") return false;
  return receipt?.ctl.changes === undefined || (receipt.ctl.changes && receipt.body?.changes?.isWhole !== true);
}

/** Most commands change nothing, and their receipts say so in one flag. */
export const tellsAnything = ({ added, changed, deleted, isWhole }: Changes): boolean =>
  !isWhole || added.length + changed.length + deleted.length > 0;

export function maskedChanges({ added, changed, deleted, shared, doubted, isWhole }: Changes, masker: Masker): Changes {
  const mask = (path: string) => masker.text(path);
  return {
    added: added.map(mask),
    changed: changed.map(mask),
    deleted: deleted.map(mask),
    shared: shared?.map(mask),
    doubted: doubted?.map(mask),
    isWhole,
  };
}
