/** Keeps a home to one daemon. */
import { Refusal } from "../../sync/refusal";
import { lockPath } from "./file-lock";
import { type Home, makeHome } from "./home";

/**
 * Lasts until this process ends, or throws a refusal with the code "locked". It is not left to the database's own
 * lock: a connection that fails to get that keeps part of it, and blocks everyone.
 */
export function claim(home: Home): void {
  makeHome(home);
  if (lockPath(home.lock) === undefined)
    throw new Refusal(`Another daemon has ${home.root}. Stop it with: baton daemon stop`, "locked");
}
