/** What is on disk while steps run, so that their changes can still be found after a crash. */
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import type { Baseline } from "./baseline";
import { ifPresent, isTimeToRest, rest, textIn, writeWhole } from "./disk";

/** `paths` are relative to the workspace. Without them the step may write anywhere in it. */
export interface Step {
  paths: string[] | undefined;
}

/** Without `paths` the steps may write anywhere, and `also` holds those that some of them named. */
const Marker = z.object({
  workspace: z.string(),
  paths: z.optional(z.array(z.string())),
  also: z.optional(z.array(z.string())),
  omitted: z.array(z.string()),
  /** Unset: when the marker was made. */
  start: z.optional(z.number()),
});

export const readMarker = (file: string) => Marker.parse(JSON.parse(textIn(file)));

/** Saves the workspace as last seen, and where the running steps may write. */
export function mark(file: string, baseline: Baseline, steps: Step[], start?: number): void {
  baseline.save();
  const named = steps.flatMap(({ paths }) => paths ?? []);
  const reach = steps.every(({ paths }) => paths)
    ? { paths: named, omitted: [] }
    : { also: named, omitted: [...baseline.omitted] };
  writeWhole(file, JSON.stringify({ workspace: baseline.workspace, ...reach, start }));
}

/** Removes a working copy, unless a step that a crash cut short has yet to be compared with it. */
export function sweep(folder: string): void {
  if (!existsSync(join(folder, "step"))) rmSync(join(folder, "baseline"), { recursive: true, force: true });
}

/** A daemon that was killed leaves its working copies behind. */
export async function sweepOthers(tasks: string, inUse: ReadonlyMap<string, unknown>): Promise<void> {
  for (const task of ifPresent(() => readdirSync(tasks)) ?? []) {
    if (isTimeToRest()) await rest();
    const folder = join(tasks, task, "snapshots");
    if (!inUse.has(folder)) sweep(folder);
  }
}
