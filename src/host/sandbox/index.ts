import type { ToolContext } from "../home/tool-context";
import type { Shell } from "../shell/shell";
import { checkSandbox, probeAhead } from "./probe";
import { TaskShell } from "./task-shell";

/** Starts no sandbox. */
export async function openShell(place: ToolContext): Promise<Shell> {
  await probeAhead();
  return new TaskShell(place, () => checkSandbox(place));
}
