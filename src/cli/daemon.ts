/** `baton daemon`: runs the daemon in the foreground, in the background or under a service, or stops it. */

import { writeSync } from "node:fs";
import { messageOf, Refusal } from "../../sync/refusal";
import { connectIfRunning, requestExit } from "../client/connect";
import { isolateEnvironment } from "../host/daemon/own-environment";
import { isHomeLocked, lockHome, SOCKET_CHECK_MS } from "../host/daemon/single-instance";
import { type Home, homeOf } from "../host/home/home";
import { type Output, print, report } from "./print";

const RETRY_MS = 20;
const REPLACE_MS = 10_000;
const LOCK_POLL_MS = 1000;
const RESTARTS = " Its service starts a new one. To end that: baton service uninstall";

const isLocked = (failure: unknown): boolean => failure instanceof Refusal && failure.code === "locked";

/** A daemon that has the home but no socket is starting, or is about to make its socket again. */
async function stopRunning(): Promise<boolean> {
  const home = homeOf(process.env);
  for (const deadline = Date.now() + 5 * SOCKET_CHECK_MS; Date.now() < deadline; await Bun.sleep(RETRY_MS)) {
    const running = await connectIfRunning(home);
    if (running) return requestExit(running, false);
    if (!isHomeLocked(home)) return false;
  }
  throw new Refusal(`Another process holds ${home.lock} but does not answer. End it, then try again.`);
}

/** A daemon that is too old to know of schedules, or cannot read them, is stopped all the same. */
async function activeSchedules(): Promise<number> {
  const running = await connectIfRunning(homeOf(process.env));
  const listed = await running?.call("schedules", { language: "en", onlyHere: true }).catch(() => undefined);
  return listed?.schedules.filter(({ state }) => state === "active").length ?? 0;
}

export async function stopDaemon(options: Output): Promise<void> {
  const restarts = (await import("./service")).isKeptRunning(homeOf(process.env));
  const pending = restarts ? 0 : await activeSchedules();
  const stopped = await stopRunning();
  if (!stopped) return report(options, { stopped }, () => "No daemon was running.");
  const waits = ` ${pending} ${pending > 1 ? "schedules wait" : "schedule waits"} until the next baton command starts it again.`;
  report(options, { stopped }, () => `The daemon has stopped.${restarts ? RESTARTS : pending > 0 ? waits : ""}`);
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

async function start(home: Home): Promise<void> {
  lockHome(home);
  void (await import("../host/sandbox/probe")).probeAhead();
  await (await import("../host/daemon/daemon")).startDaemon(home, isolateEnvironment(process.env), BUILD);
}

/** Prints one line for the command that started it: `ready`, `locked`, or the error. */
export async function backgroundDaemon(): Promise<void> {
  const failure = await start(homeOf(process.env)).catch((error: unknown) => error);
  const outcome = failure ? (isLocked(failure) ? "locked" : messageOf(failure)) : "ready";
  // The command that started it may be gone by now, which is no reason to stop.
  await Promise.try(() => writeSync(1, outcome)).catch(() => {});
  if (failure) process.exit(1);
}

/** A service never replaces a daemon: that one may be running a command, or be the user's own in a terminal. */
async function startWhenUnlocked(home: Home): Promise<void> {
  const wait = (error: unknown) => (isLocked(error) ? Bun.sleep(LOCK_POLL_MS).then(() => true) : Promise.reject(error));
  for (let turn = 0; await start(home).catch(wait); turn++)
    if (turn === 0) print(`Waiting for the daemon that has ${home.root} to end.`);
}

export async function daemon({ service }: { service?: boolean }): Promise<never> {
  const home = homeOf(process.env);
  await (service ? startWhenUnlocked(home) : replace(() => start(home), Date.now() + REPLACE_MS));
  print(`The daemon for ${home.root} is running.${service ? "" : " Ctrl+C stops it."}`);
  return new Promise(() => {});
}
