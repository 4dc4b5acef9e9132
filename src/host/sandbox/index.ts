import type { Place } from "../place";
import type { Shell } from "../shell";
import type { Verdict } from "./backend";
import { probe } from "./probe";
import type { Search } from "./programs";
import { TaskShell } from "./shell";

let verdict: Verdict | undefined;

/** The daemon probes for a sandbox once, when it first needs to know. */
export function checkSandbox(search: Search = { variables: process.env }): Verdict {
  verdict ??= probe(search);
  return verdict;
}

/** Starts nothing. */
export async function openShell(place: Place): Promise<Shell> {
  return new TaskShell(place, () => checkSandbox(place));
}
