/** A task's tools on this computer. */

import type { Device } from "../../agent/device/device";
import type { Plan, Tool } from "../../agent/ports";
import { writesWorkspace } from "../../task/boundary";
import { desktopTool } from "../desktop/tool";
import type { Config } from "../home/config";
import type { ToolContext } from "../home/tool-context";
import type { Servers } from "../mcp";
import { openShell } from "../sandbox";
import { Prewarm } from "../sandbox/prewarm";
import type { Shell } from "../shell/shell";
import { commandTools } from "../tools/bash";
import type { ComputerToolbox } from "../tools/computer-toolbox";
import { type Typed, typedPlan } from "../tools/exec";
import { fetchTool } from "../tools/fetch";
import { fileTools, versionOf } from "../tools/files";
import { requireSeen } from "../tools/overwrite-guard";
import { resourcesFor, resourcesTool } from "../tools/resources";
import { tracker } from "../undo/tracker";
import { guidesOf } from "./instructions";

/** What a task shares with the others on this device. */
export interface Company {
  device: Pick<Device, "taskCache" | "resources">;
  named: Config["resources"];
  servers?: Servers;
}

export async function openToolbox(
  place: ToolContext,
  typed: Typed | undefined,
  company: Company,
): Promise<ComputerToolbox> {
  const shell = await openShell(place);
  const changes = tracker(place);
  const prewarm = new Prewarm(shell);
  let lingering = 0;
  /** `isWaiting`: the step waits for a background process, whose writes meanwhile are then the step's. */
  const tracked = (plan: Plan, isWaiting = false): Plan => {
    if (!isWaiting && !plan.need.boundaries.some(writesWorkspace)) return plan;
    const paths = typeof plan.check === "object" ? [plan.check.after.path] : undefined;
    return {
      ...plan,
      execute(execution) {
        // The sandbox starts while the folder is copied. If it cannot, the step meets the same fault.
        void Promise.allSettled([plan.warm?.()]);
        let isOver = true;
        const step = async () => {
          const result = await plan.execute(execution);
          if (!result.remains) return result;
          isOver = false;
          lingering++;
          void result.remains.then(() => lingering--);
          await changes.linger(result.remains);
          return result;
        };
        return changes.around(step, paths, (found) =>
          execution.changed?.({ ...found, isWhole: found.isWhole && isOver }),
        );
      },
    };
  };
  const { device, named, servers } = company;
  const withResources = (plan: Plan): Plan =>
    plan.action.kind === "command" ? { ...plan, resources: resourcesFor(plan.action.text, named) } : plan;
  const fitted = (tool: Tool): Tool => ({
    ...tool,
    async plan(args, state, call) {
      const plan = await tool.plan(args, state, call);
      if (tool.overwrites) await requireSeen(plan, state, call.run, device.taskCache);
      return tracked(withResources(plan), !!tool.awaitsBackground && lingering > 0);
    },
  });
  const tools = [...toolsOf(place, shell), resourcesTool(place.task, device.resources, named)].map(fitted);
  return {
    get tools() {
      return servers ? [...tools, ...servers.tools.map(fitted)] : tools;
    },
    faults: () => servers?.faults.map((fault) => place.masker.text(fault)) ?? [],
    sandbox: shell.sandbox,
    ...guidesOf(place.workspace),
    typed: (command) => tracked(withResources(typedPlan(shell, place, command, typed))),
    version: (path) => versionOf(place, path),
    expectCommand: (writes) => prewarm.schedule(writes),
    async quiet() {
      prewarm.cancel();
      await Promise.all([shell.quiet(), servers?.quiet()]);
      changes.backUp();
    },
  };
}

const toolsOf = (place: ToolContext, shell: Shell): Tool[] => [
  ...fileTools(place),
  ...commandTools(place, shell),
  fetchTool(place),
  desktopTool(place),
];
