/**
 * Opens a task's `Shell`, once the machine has been probed for a sandbox. No sandbox starts until a command needs one.
 */
import type { ToolContext } from "../home/tool-context";
import type { ProgramSearch } from "../os/programs";
import type { Shell } from "../shell/shell";
import type { ProbeResult } from "./backend";
import { checkSandbox, probeAhead, rejectSandbox } from "./probe";
import { TaskShell } from "./task-shell";

let tried: Promise<unknown> | undefined;

export async function openShell(context: ToolContext): Promise<Shell> {
  await probeAhead();
  if (process.platform === "darwin") tried ??= proveSandbox(context);
  await tried;
  return new TaskShell(context, () => checkSandbox(context));
}

/** Tries the sandbox for real. If it fails, every command asks for `host` from then on. */
export async function proveSandbox(search: ProgramSearch): Promise<ProbeResult> {
  const probed = checkSandbox(search);
  const { trySandbox } = await import("./trial");
  const fault = probed.name && (await trySandbox(search.variables, (context) => new TaskShell(context, () => probed)));
  if (fault) rejectSandbox(`${probed.name} failed its trial (${fault}), so each command asks for full access.`);
  return checkSandbox(search);
}
