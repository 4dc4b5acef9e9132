import type { Place } from "../place";
import type { Shell } from "../shell";
import type { Verdict } from "./backend";
import { probe } from "./probe";
import { TaskShell } from "./shell";

let verdict: Verdict | undefined;

/** Starts nothing. The daemon probes for a sandbox once, when it first needs to know. */
export async function openShell(place: Place): Promise<Shell> {
  return new TaskShell(place, () => {
    verdict ??= probe(place);
    return verdict;
  });
}

/** Probes afresh, as for a task in the current folder. */
export async function checkSandbox(): Promise<{ name: string | null; advice?: string }> {
  const folder = process.cwd();
  return probe({ variables: process.env, workspace: folder === "/" ? undefined : folder });
}
