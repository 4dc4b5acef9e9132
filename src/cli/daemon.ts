import { writeSync } from "node:fs";
import { messageOf, Refusal } from "../../sync/refusal";
import { homeOf } from "../host/home";
import { connectIfRunning, dismiss } from "./client";
import { type Output, print, report } from "./print";

/** How long a daemon waits for the one that it replaces to let go of the database. */
const LOCK_WAIT_MS = 5000;

async function stopRunning(): Promise<boolean> {
  const running = await connectIfRunning(homeOf(process.env));
  return running !== undefined && dismiss(running, false);
}

export async function stopDaemon(options: Output): Promise<void> {
  const stopped = await stopRunning();
  report(options, { stopped }, () => (stopped ? "The daemon has stopped." : "No daemon was running."));
}

/** In the background it tells the command that started it how that went, in one line. */
export async function daemon({ background }: { background?: boolean }): Promise<never> {
  const { startDaemon } = await import("../host/daemon");
  const home = homeOf(process.env);
  if (background) {
    const failure = await startDaemon(home, process.env, BUILD, 0).catch((error: unknown) => error);
    const isLocked = failure instanceof Refusal && failure.code === "locked";
    // The command that started it may be gone by now, which is no reason to stop.
    await Promise.try(() => writeSync(1, failure ? (isLocked ? "locked" : messageOf(failure)) : "ready")).catch(
      () => {},
    );
    if (failure) process.exit(1);
  } else {
    await stopRunning();
    await startDaemon(home, process.env, BUILD, LOCK_WAIT_MS);
    print(`The daemon for ${home.root} is running. Ctrl+C stops it.`);
  }
  return new Promise(() => {});
}
