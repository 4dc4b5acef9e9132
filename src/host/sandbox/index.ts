import type { Place } from "../place";
import type { Shell } from "../shell";
import { checkSandbox, probeAhead } from "./probe";
import { TaskShell } from "./shell";

/** Starts no sandbox. */
export async function openShell(place: Place): Promise<Shell> {
  await probeAhead();
  return new TaskShell(place, () => checkSandbox(place));
}
