import { writeSync } from "node:fs";
import { messageOf, Refusal } from "../../sync/refusal";
import { homeOf } from "../host/home";
import { connectIfRunning, dismiss } from "./client";
import { type Output, print, report } from "./print";

const RETRY_MS = 20;
const REPLACE_MS = 10_000;

const isLocked = (failure: unknown): boolean => failure instanceof Refusal && failure.code === "locked";

async function stopRunning(): Promise<boolean> {
  const running = await connectIfRunning(homeOf(process.env));
  return running !== undefined && dismiss(running, false);
}

export async function stopDaemon(options: Output): Promise<void> {
  const stopped = await stopRunning();
  report(options, { stopped }, () => (stopped ? "The daemon has stopped." : "No daemon was running."));
}

/** Another command may start a daemon at the same moment, which then has to be replaced in its turn. */
async function replace(start: () => Promise<void>, deadline: number): Promise<void> {
  await stopRunning();
  await start().catch((error) =>
    isLocked(error) && Date.now() < deadline
      ? Bun.sleep(RETRY_MS).then(() => replace(start, deadline))
      : Promise.reject(error),
  );
}

/** In the background it tells the command that started it how that went, in one line. */
export async function daemon({ background }: { background?: boolean }): Promise<never> {
  const { startDaemon } = await import("../host/daemon");
  const home = homeOf(process.env);
  if (background) {
    const failure = await startDaemon(home, process.env, BUILD).catch((error: unknown) => error);
    // The command that started it may be gone by now, which is no reason to stop.
    await Promise.try(() =>
      writeSync(1, failure ? (isLocked(failure) ? "locked" : messageOf(failure)) : "ready"),
    ).catch(() => {});
    if (failure) process.exit(1);
  } else {
    await replace(() => startDaemon(home, process.env, BUILD), Date.now() + REPLACE_MS);
    print(`The daemon for ${home.root} is running. Ctrl+C stops it.`);
  }
  return new Promise(() => {});
}
