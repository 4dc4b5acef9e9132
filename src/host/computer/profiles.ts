/** The config's profiles for sub-agents: a model, tools, and credentials that no other run is given. */

import { Refusal } from "../../../sync/refusal";
import type { SubAgentOptions } from "../../agent/ports";
import { covers } from "../../task/delegation";
import { boundsOf } from "../../task/outside-agent";
import type { Run, TaskState } from "../../task/state";
import type { Config } from "../home/config";
import type { ProgramSearch } from "../os/programs";
import type { Variables } from "../os/variables";
import { admit } from "../outside-agents/admission";
import { installedAgents } from "../outside-agents/installed";

const sourcesOf = ({ profiles }: Config) =>
  Object.values(profiles).flatMap(({ credentials }) => Object.values(credentials));

export const profileSecrets = (config: Config, variables: Variables): string[] =>
  sourcesOf(config).flatMap((source) => (typeof source === "string" ? source : (variables[source.env] ?? [])));

/** A variable that a profile takes a credential from is a secret, whatever its name. */
export function withoutProfileSecrets(config: Config, variables: Variables): Variables {
  const names = sourcesOf(config).flatMap((source) => (typeof source === "string" ? [] : source.env));
  return Object.fromEntries(Object.entries(variables).filter(([name]) => !names.includes(name)));
}

function profileOf({ profiles }: Config, name: string) {
  const profile = Object.hasOwn(profiles, name) ? profiles[name] : undefined;
  if (profile) return profile;
  throw new Refusal(`There is no profile "${name}". This device has: ${Object.keys(profiles).join(", ") || "none"}.`);
}

/** Only those that the user was shown, on the device that showed them, and only while the task allows secrets. */
export function credentialsHeld(config: Config, state: TaskState, { opened }: Run, variables: Variables) {
  const { profile, credential } = opened?.body ?? {};
  if (!profile || opened?.author !== state.term.owner || state.trust.forbid.includes("secret")) return undefined;
  const all = Object.entries(credentialsOf(config, profile, variables));
  return Object.fromEntries(all.filter(([name]) => credential?.holds.includes(name)));
}

function credentialsOf(config: Config, profile: string, variables: Variables): Record<string, string> {
  const entries = Object.entries(profileOf(config, profile).credentials).map(([name, source]) => {
    if (typeof source === "string") return [name, source];
    const value = variables[source.env];
    if (!value) throw new Refusal(`The profile "${profile}" takes ${name} from ${source.env}, which is not set.`);
    return [name, value];
  });
  return Object.fromEntries(entries);
}

export function subAgentOptionsOf(config: Config, search: ProgramSearch): SubAgentOptions {
  const { variables } = search;
  const agents = installedAgents(config, search).map(({ name }) => name);
  const described = Object.entries(config.profiles).map(([name, { description }]) =>
    description ? `${name} (${description})` : name,
  );
  return {
    choices: [
      described.length > 0 && `Profiles: ${described.join("; ")}.`,
      agents.length > 0 && `Set agent only if the user asks for one; it needs network: ${agents.join(", ")}.`,
    ]
      .filter(Boolean)
      .join(" "),
    async vet(order, state) {
      const profile = order.profile === undefined ? undefined : profileOf(config, order.profile);
      const wider = order.scope.find((boundary) => profile?.scope && !covers(profile.scope, boundary));
      if (wider) throw new Refusal(`The profile "${order.profile}" does not allow "${wider}".`, "denied");
      if (profile && order.agent && order.agent !== profile.agent)
        throw new Refusal(`The profile "${order.profile}" decides its own agent. Give a profile or an agent.`);
      const agent = profile?.agent ?? order.agent;
      if (agent && (profile?.tools || profile?.model))
        throw new Refusal(`An outside agent cannot be held to the tools or model of "${order.profile}".`, "denied");
      if (agent) admit(agent, config, search, boundsOf(state, order.scope), "en");
      const holds = order.profile ? Object.keys(credentialsOf(config, order.profile, variables)) : [];
      return { agent, model: profile?.model, tools: profile?.tools, holds };
    },
  };
}
