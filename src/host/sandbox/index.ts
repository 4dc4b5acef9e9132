import type { Place } from "../home/tool-context";
import type { Shell } from "../shell/shell";
import { checkSandbox, probeAhead } from "./probe";
import { TaskShell } from "./task-shell";

/** Starts no sandbox. */
export async function openShell(place: Place): Promise<Shell> {
  await probeAhead();
  return new TaskShell(place, () => checkSandbox(place));
}
