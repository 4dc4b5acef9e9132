import { writeSync } from "node:fs";
import { messageOf, Refusal } from "../../sync/refusal";
import { type Home, homeOf } from "../host/home";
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

const start = async (home: Home) => (await import("../host/daemon")).startDaemon(home, process.env, BUILD);

/** Tells the command that started it how that went, in one line. */
export async function backgroundDaemon(): Promise<void> {
  const failure = await start(homeOf(process.env)).catch((error: unknown) => error);
  const word = failure ? (isLocked(failure) ? "locked" : messageOf(failure)) : "ready";
  // The command that started it may be gone by now, which is no reason to stop.
  await Promise.try(() => writeSync(1, word)).catch(() => {});
  if (failure) process.exit(1);
}

export async function daemon(): Promise<never> {
  const home = homeOf(process.env);
  await replace(() => start(home), Date.now() + REPLACE_MS);
  print(`The daemon for ${home.root} is running. Ctrl+C stops it.`);
  return new Promise(() => {});
}
