/** Decides whether to offer the first-run set-up before the terminal UI opens. */
import { existsSync, readFileSync } from "node:fs";
import { VENDORS } from "../agent/models/vendors";
import { homeOf } from "../host/home/home";
import type { Variables } from "../host/os/variables";

/** Checks only the environment and the config file, so the usual start needs no daemon. On false, ask the daemon. */
export function seemsSetUp(variables: Variables): boolean {
  const hasKey = [...VENDORS.values()].some(({ isAutomatic, keyName = "" }) => isAutomatic && variables[keyName]);
  if (variables.BATON_MODEL || hasKey) return true;
  const { config } = homeOf(variables);
  return existsSync(config) && /^\s*(model|agent)\s*=/m.test(readFileSync(config, "utf8"));
}
