/** Refuses to start an outside agent in a run whose constraints the sandbox could not enforce on it. */
import { Refusal } from "../../../sync/refusal";
import type { AgentAccess } from "../../task/boundary";
import { type Bounds, reachOf, unenforceable } from "../../task/outside-agent";
import type { Language } from "../../task/records";
import type { Config } from "../home/config";
import type { ProgramSearch } from "../os/programs";
import { checkSandbox } from "../sandbox/probe";
import { type Installed, needAgent } from "./installed";

/** How far the agent would reach on this device. Throws a `Refusal` if that is past these bounds. */
export function admitted(
  { title, own }: Installed,
  search: ProgramSearch,
  bounds: Bounds,
  language: Language,
): AgentAccess {
  const access = { title, reach: reachOf(bounds, own.sandbox && checkSandbox(search).name !== null) };
  const objection = unenforceable(access, bounds, language);
  if (objection) throw new Refusal(objection, "denied");
  return access;
}

/** Throws a `Refusal` unless the agent of this name is installed, and can be held to these bounds. */
export function admit(name: string, config: Config, search: ProgramSearch, bounds: Bounds, language: Language): void {
  admitted(needAgent(name, config, search), search, bounds, language);
}
