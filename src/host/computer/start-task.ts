/** The one way in which this computer starts a task: for a terminal, for the assistant, for a schedule, or to continue a frozen one. */

import type { Device, RoutedTask } from "../../agent/device/device";
import { followRoute, newRoute } from "../../agent/models/routing";
import { languageOf } from "../../task/language";
import type { Attachment } from "../../task/records";
import { prefetchStatus } from "../git/status";
import type { Variables } from "../os/variables";
import { admit } from "../outside-agents/admission";
import type { OutputSink } from "../tools/exec";
import { account, type Computer, realFolder, type TaskLaunch } from "./computer";
import { checkedGrant } from "./grants";

type Spec = Omit<RoutedTask, "user"> & { nonce?: string };
type Setup = Pick<Computer, "prepare" | "usualAgent" | "router" | "launches" | "worktrees">;

export interface StartOptions {
  /** The environment that the task runs with, and in which its model's key is looked for. */
  variables: Variables;
  /** Stores files under the new task's id before anything runs. Those that it returns are added to the attachments. */
  attach?(task: string): Promise<Attachment[]>;
  /** Receives the raw output of a typed command. */
  terminal?: OutputSink;
  servers?: TaskLaunch["servers"];
  /** Set if the assistant starts it: the key of the device that asked. */
  relayedFor?: string;
}

/** Returns the new task's id. Throws a `Refusal`, having stored nothing, if its folder, agent or model is unusable. */
export async function startTask(
  device: Pick<Device, "key" | "roster" | "start">,
  computer: Setup,
  wanted: Spec,
  { variables, attach, terminal, servers, relayedFor }: StartOptions,
): Promise<string> {
  const isHere = (wanted.owner ?? device.key) === device.key;
  // Another owner checks the folder and chooses the model itself. The goal is still masked here.
  if (!isHere) computer.prepare(variables);
  const spec = isHere ? await resolveSpec(computer, wanted, variables) : wanted;
  const user = relayedFor && relayedFor !== device.key ? device.roster.name(relayedFor) : account();
  const { command } = spec;
  return device.start(
    { ...spec, user },
    async (task) => {
      const attached = (await attach?.(task)) ?? [];
      if (isHere) computer.launches.set(task, { variables, servers, typed: command && { command, terminal } });
      return attached;
    },
    relayedFor,
  );
}

/** Fills in the real folder, and the outside agent or the model that will do the work. */
export async function resolveSpec(computer: Setup, spec: Spec, variables: Variables): Promise<Spec> {
  const folder = realFolder(spec.folder);
  if (spec.worktree) await computer.worktrees.check(folder);
  const config = computer.prepare(variables, folder);
  const { command, safe = false, readOnly = false, forbid = [], budget } = spec;
  if (!command && !spec.agent) prefetchStatus(folder, variables);
  const isUnchosen = !command && spec.model === undefined;
  const agent = spec.agent ?? (isUnchosen ? await computer.usualAgent(variables, folder) : undefined);
  const found = spec.found || (!!agent && !spec.agent && !variables.BATON_AGENT && !config.agent) || undefined;
  if (agent !== undefined)
    admit(
      agent,
      config,
      { variables, workspace: folder },
      { safe, readOnly, forbid, budget },
      languageOf(spec.goal, "en"),
    );
  if (command || agent) return { ...spec, folder, model: undefined, agent, found };
  const router = computer.router(variables);
  const route = await (spec.route ? followRoute(router, spec.route) : newRoute(router, spec.model));
  const allow = spec.allow?.map((boundary) => checkedGrant(boundary, folder, variables));
  return { ...spec, allow, folder, model: route.model, route, found };
}
