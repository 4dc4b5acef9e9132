/** Recognises, from its records, a step that an agent took without asking and that no grant covers. */
import { resolve } from "node:path";
import { type Boundary, includes } from "../../task/boundary";
import { listChanges } from "../../task/changes";
import { isWithin } from "../../task/policy/paths";
import { grantsInForce } from "../../task/policy/policy";
import { changes, type EffectKind } from "../../task/shell/effects";
import { effectsOf } from "../../task/shell/script";
import type { Step, Trust } from "../../task/state";
import { TOOLS } from "./report";
import { argumentsOf } from "./step-arguments";

const HARMFUL: EffectKind[] = ["publish", "send", "destructive"];

export const isGranted = (trust: Trust, wanted: Boundary): boolean =>
  grantsInForce(trust, Date.now()).some(({ boundary }) => includes(boundary, wanted));

/**
 * Only a call that the agent reported counts, since a change that it did not report may be the user's own. Agents
 * run some commands unasked that they know only read, and announce others before they ask. So a command counts only if
 * its step changed a file, or if it succeeded and plainly writes, publishes, sends or destroys.
 */
export function isUnapproved({ intent, receipt, tool, call }: Step, trust: Trust, workspace: string): boolean {
  if (intent?.ctl.warrant.by !== "unasked" || !intent.ctl.reported || !receipt || isGranted(trust, "run")) return false;
  const { command, paths = [], approved } = argumentsOf(call) ?? {};
  if (approved) return false;
  const hasSucceeded = receipt.ctl.outcome === "ok" && !receipt.ctl.unfinished;
  const isInside = (path: string) => isWithin(workspace, resolve(workspace, path));
  if (!command) return tool === TOOLS.edit && hasSucceeded && paths.some(isInside) && !isGranted(trust, "edit");
  const { effectKinds, paths: named } = effectsOf(command, workspace, {});
  const writes = named.some(({ path, use }) => changes(use) && isInside(path));
  if (hasSucceeded && (writes || HARMFUL.some((kind) => effectKinds.has(kind)))) return true;
  // A shared change may be another step's.
  const changed = receipt.body?.changes;
  return effectKinds.size > 0 && !!changed && listChanges(changed).some(({ shared }) => !shared);
}
