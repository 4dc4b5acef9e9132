/** Keeps a home to one daemon. */
import { rmSync } from "node:fs";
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
