/** Keeps a home to one daemon, and that daemon within reach. */
import { existsSync, rmSync } from "node:fs";
import { Refusal } from "../../../sync/refusal";
import { type Home, makeHome } from "../home/home";
import { tryLock } from "../os/file-lock";

/**
 * Lasts until this process ends, or throws a refusal with the code "locked". It is not left to the database's own
 * lock: a connection that fails to get that keeps part of it, and blocks everyone.
 */
export function lockHome(home: Home): void {
  makeHome(home);
  if (!tryLock(home.lock))
    throw new Refusal(`Another daemon has ${home.root}. Stop it with: baton daemon stop`, "locked");
  // It names the last daemon's pipe, which would now pass for this one's.
  if (process.platform === "win32") rmSync(home.socket, { force: true });
}

export const SOCKET_CHECK_MS = 1000;

/** Whether a daemon has the home, whether or not it answers. */
export function isHomeLocked({ lock }: Home): boolean {
  if (!existsSync(lock)) return false;
  const release = tryLock(lock);
  release?.();
  return !release;
}

/**
 * Listens again whenever the socket file is deleted, as a cleaner of /tmp does. If the lock file has gone too, the home
 * was deleted and another daemon may take it, so this one exits.
 */
export function keepListening(home: Home, listen: () => { stop(): void }, exit: () => void): void {
  let server = listen();
  setInterval(() => {
    if (existsSync(home.socket)) return;
    if (!existsSync(home.lock)) return exit();
    server.stop();
    server = listen();
  }, SOCKET_CHECK_MS).unref();
}
