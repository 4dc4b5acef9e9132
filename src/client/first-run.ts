import { existsSync, readFileSync } from "node:fs";
import { homeOf } from "../host/home/home";
import type { Variables } from "../host/os/variables";

const CHOICE = /^(BATON_MODEL|(ANTHROPIC|OPENAI|GEMINI|OPENROUTER)_API_KEY)$/;

/** A guess that needs no daemon, so that the usual start does not wait. Where it says no, the daemon is asked. */
export function seemsSetUp(variables: Variables): boolean {
  if (Object.keys(variables).some((name) => CHOICE.test(name) && variables[name])) return true;
  const { config } = homeOf(variables);
  return existsSync(config) && /^\s*(model|agent|api_key)\s*=/m.test(readFileSync(config, "utf8"));
}
