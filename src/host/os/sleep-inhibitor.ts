/** Each system's way to put off sleep. All of them end with the daemon, however that ends. */
import { dlopen } from "bun:ffi";
import { once } from "node:events";
import { Refusal } from "../../../sync/refusal";
import { isWithin } from "../../task/policy/paths";
import { tryRealpath } from "./fs";
import { needProgram, pathFolders } from "./programs";
import type { Variables } from "./variables";

const [ES_CONTINUOUS, ES_SYSTEM_REQUIRED] = [0x8000_0000, 1];

interface Wrapper {
  /** The first that is installed is used. */
  names: string[];
  options: string[];
}

const LOGIND = ["systemd-inhibit", "elogind-inhibit"];
const BLOCK: Wrapper =
  process.platform === "darwin"
    ? { names: ["caffeinate"], options: ["-i"] }
    : { names: LOGIND, options: ["--what=idle:sleep", "--who=baton", "--why=A task is running"] };
const DELAY: Wrapper = {
  names: LOGIND,
  options: ["--what=sleep", "--mode=delay", "--who=baton", "--why=Running tasks move to the standby"],
};

async function onWindows(until: AbortSignal): Promise<void> {
  const { symbols } = dlopen("kernel32.dll", { SetThreadExecutionState: { args: ["u32"], returns: "u32" } });
  if (!symbols.SetThreadExecutionState(ES_CONTINUOUS + ES_SYSTEM_REQUIRED)) throw new Refusal("Windows refused it.");
  await once(until, "abort");
  symbols.SetThreadExecutionState(ES_CONTINUOUS);
}

/** The wrapper holds off sleep for as long as its `cat` runs, which is until the daemon's end of the pipe closes. */
async function wrapped(
  { names, options }: Wrapper,
  variables: Variables,
  workspaces: string[],
  until: AbortSignal,
  onHeld?: () => void,
): Promise<void> {
  // It runs unconfined, so no task's command may have had a hand in it.
  const isTrusted = (path: string) =>
    !path.includes("/node_modules/") && !workspaces.some((top) => isWithin(top, path));
  const own = pathFolders(variables).flatMap((folder) => tryRealpath(folder) ?? []);
  const PATH = [...own.filter(isTrusted), "/usr/bin"];
  const [name] = names;
  const program = names.map((each) => Bun.which(each, { PATH: PATH.join(":") })).find(Boolean);
  if (!program) throw new Refusal(`This computer has no ${name}.`);
  const child = Bun.spawn([program, ...options, needProgram("cat", { variables: {} })], {
    cwd: "/",
    env: { DBUS_SYSTEM_BUS_ADDRESS: variables.DBUS_SYSTEM_BUS_ADDRESS },
    stdio: ["pipe", "pipe", "pipe"],
  });
  if (onHeld) {
    // `cat` starts, and so echoes this, only once the lock is held.
    child.stdin.write("\n");
    void child.stdout
      .getReader()
      .read()
      .then(({ done }) => done || onHeld());
  }
  const release = () => void child.stdin.end();
  if (until.aborted) release();
  until.addEventListener("abort", release);
  const [status, complaint] = await Promise.all([child.exited, new Response(child.stderr).text()]);
  if (status !== 0) throw new Refusal(`${name} failed: ${complaint.trim()}`);
}

/** Holds one of logind's delay locks, as `inhibitSleep` holds a block. */
export const delaySleep = (variables: Variables, workspaces: string[], until: AbortSignal, onHeld: () => void) =>
  wrapped(DELAY, variables, workspaces, until, onHeld);

/** Returns when `until` has ended the hold. Throws if it could not be had. */
export async function inhibitSleep(variables: Variables, workspaces: string[], until: AbortSignal): Promise<void> {
  if (process.platform !== "win32") await wrapped(BLOCK, variables, workspaces, until);
  else if (!until.aborted) await onWindows(until);
}
