/**
 * The marker file that exists while steps run, and says where they may write, so that a crash loses none of their
 * changes.
 */
import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { isTimeToYield, yieldToLoop } from "../os/event-loop";
import { ifPresent, textIfPresent, writeAtomically } from "../os/fs";
import type { Edit } from "../workspace/version";
import { type Baseline, withParents } from "./baseline";

/** A change made this long after the marker was last touched is no longer the step's. */
export const CRASH_GRACE_MS = 200;

/** `paths` are relative to the workspace. Without them the step may write anywhere in it. */
export interface WriteScope {
  paths: string[] | undefined;
  /** It stands for a background process, beside which the user may be at work. */
  isUnsure?: boolean;
}

const areUnsure = (steps: WriteScope[]): boolean =>
  steps.some(({ isUnsure }) => isUnsure) && steps.every(({ paths, isUnsure }) => paths || isUnsure);

/** Marks the edits that only a background process could account for. */
export function attributed(edits: Edit[], steps: WriteScope[]): Edit[] {
  if (!areUnsure(steps)) return edits;
  const named = withParents(steps.flatMap(({ paths }) => paths ?? []));
  return edits.map((edit) => (named.has(edit.path) ? edit : { ...edit, isUnsure: true }));
}

/** Without `paths` the steps may write anywhere, and `also` holds those that some of them named. */
const Marker = z.object({
  workspace: z.string(),
  paths: z.optional(z.array(z.string())),
  also: z.optional(z.array(z.string())),
  omitted: z.array(z.string()),
  /** Unset: when the marker was made. */
  start: z.optional(z.number()),
  isUnsure: z.optional(z.boolean()),
});

/** Saves the workspace as last seen, and where the running steps may write. */
export function mark(file: string, baseline: Baseline, steps: WriteScope[], start?: number): void {
  baseline.save();
  const named = steps.flatMap(({ paths }) => paths ?? []);
  const reach = steps.every(({ paths }) => paths)
    ? { paths: named, omitted: [] }
    : { also: named, omitted: [...baseline.omitted], isUnsure: areUnsure(steps) };
  writeAtomically(file, JSON.stringify({ workspace: baseline.workspace, ...reach, start }));
}

/** Finds what the marked steps had changed when a crash cut them short. Undefined edits could not be seen. */
export async function replay(
  file: string,
  open: (workspace: string) => Baseline,
  record: (baseline: Baseline, edits: Edit[] | undefined) => void,
): Promise<void> {
  const { birthtimeMs, mtimeMs } = statSync(file);
  const { workspace, paths, also, omitted, start, isUnsure } = Marker.parse(JSON.parse(textIfPresent(file)));
  const baseline = open(workspace);
  using _ = { [Symbol.dispose]: () => baseline.close() };
  baseline.omitted = new Set(omitted);
  const span = { start: start ?? birthtimeMs, end: mtimeMs + CRASH_GRACE_MS };
  if (also) record(baseline, await baseline.refresh(also, span));
  const edits = await baseline.refresh(paths, span);
  record(baseline, edits && attributed(edits, [{ paths, isUnsure }]));
}

/** Removes a working copy, unless a step that a crash cut short has yet to be compared with it. */
export function removeWorkingCopy(folder: string): void {
  if (!existsSync(join(folder, "step"))) rmSync(join(folder, "baseline"), { recursive: true, force: true });
}

/** A daemon that was killed leaves its working copies behind. */
export async function removeStaleWorkingCopies(tasks: string, inUse: ReadonlyMap<string, unknown>): Promise<void> {
  for (const task of ifPresent(() => readdirSync(tasks)) ?? []) {
    if (isTimeToYield()) await yieldToLoop();
    const folder = join(tasks, task, "snapshots");
    if (!inUse.has(folder)) removeWorkingCopy(folder);
  }
}
