/** Decides whether to offer the first-run set-up before the terminal UI opens. */
import { existsSync, readFileSync } from "node:fs";
import { homeOf } from "../host/home/home";
import type { Variables } from "../host/os/variables";

const CHOICE = /^(BATON_MODEL|(ANTHROPIC|OPENAI|GEMINI|OPENROUTER)_API_KEY)$/;

/** Checks only the environment and the config file, so the usual start needs no daemon. On false, ask the daemon. */
export function seemsSetUp(variables: Variables): boolean {
  if (Object.keys(variables).some((name) => CHOICE.test(name) && variables[name])) return true;
  const { config } = homeOf(variables);
  return existsSync(config) && /^\s*(model|agent|api_key)\s*=/m.test(readFileSync(config, "utf8"));
}
