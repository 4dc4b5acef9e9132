/** The toolbox of a run that an outside agent does. Loaded only for such a run, and with it the protocol's SDK. */
import { memoize } from "../../../sync/memoize";
import { Refusal } from "../../../sync/refusal";
import type { Tool } from "../../agent/ports";
import { boundsOf } from "../../task/outside-agent";
import type { Run, TaskState } from "../../task/state";
import type { Config } from "../home/config";
import type { ToolContext } from "../home/tool-context";
import { openShell } from "../sandbox";
import type { ComputerToolbox } from "../tools/computer-toolbox";
import { fileVersionOf } from "../tools/files";
import { resourcesFor } from "../tools/resources";
import { admitted } from "./admission";
import { AgentDriver } from "./driver";
import { needAgent } from "./installed";
import { userSetupFor } from "./user-setup";

export async function openAgentToolbox(
  name: string,
  run: Run,
  place: ToolContext,
  config: Config,
): Promise<ComputerToolbox> {
  const agent = needAgent(name, config, place);
  const shell = await openShell(place);
  const admit = (now: TaskState) => admitted(agent, place, boundsOf(now, run.opened?.ctl.scope), now.language);
  const driver = new AgentDriver(agent, run, place, shell, admit);
  const queued = (tool: Tool): Tool => ({
    ...tool,
    async plan(args, now, call) {
      const plan = await tool.plan(args, now, call);
      const { kind, text } = plan.action;
      return kind === "command" ? { ...plan, resources: resourcesFor(text, config.resources) } : plan;
    },
  });
  return {
    driver,
    tools: driver.tools.map(queued),
    sandbox: agent.own.sandbox ? shell.sandbox : null,
    faults: () => [],
    instructions: memoize(() => userSetupFor(agent, place)),
    typed() {
      throw new Refusal(`A task is either a command or the work of ${agent.title}.`);
    },
    version: (path) => fileVersionOf(place, path),
    quiet: () => driver.quiet(),
  };
}
