/** A task's tools on this computer. */

import { memoize } from "../../../sync/memoize";
import type { Device } from "../../agent/device/device";
import type { Plan, Tool } from "../../agent/ports";
import { CAUTIONS, writesWorkspace } from "../../task/boundary";
import { isReadOnly, judge } from "../../task/policy/policy";
import type { Changes } from "../../task/records";
import type { TaskState } from "../../task/state";
import { desktopTool } from "../desktop/tool";
import { instructionsOf } from "../extensions/instructions";
import { skillList, skillsOf, skillTool } from "../extensions/skills";
import { tracker, type Written } from "../history/tracker";
import type { Footprint } from "../history/watch/attribution";
import type { Config } from "../home/config";
import type { ToolContext } from "../home/tool-context";
import { openHooks } from "../hooks";
import type { McpServers } from "../mcp";
import { openShell } from "../sandbox";
import { Prewarm } from "../sandbox/prewarm";
import { commandTools } from "../tools/bash";
import type { ComputerToolbox } from "../tools/computer-toolbox";
import { type TypedCommand, typedPlan } from "../tools/exec";
import { fetchTool } from "../tools/fetch";
import { fileTools, fileVersionOf } from "../tools/files";
import { addedFolders, footprintOf, keptReadOnly, outerGitDir } from "../tools/footprint";
import { Jobs } from "../tools/jobs";
import { requireSeen } from "../tools/overwrite-guard";
import { resourcesFor, resourcesTool } from "../tools/resources";
import type { CommandSession, TaskServers } from "./servers";
import type { SharedFolder } from "./shared-folder";

/** What a task shares with the others on this device. */
export interface SharedServices {
  device: Pick<Device, "taskCache" | "resources">;
  named: Config["resources"];
  servers?: McpServers;
  taskServers: TaskServers;
  shared?: SharedFolder;
  /** Set for a task's main run, whose servers outlive a turn. */
  mayRest?: boolean;
}

export async function openToolbox(
  context: ToolContext,
  typed: TypedCommand | undefined,
  services: SharedServices,
): Promise<ComputerToolbox> {
  const { taskServers } = services;
  const resumed = services.mayRest ? taskServers.resume(context.task) : undefined;
  const session = resumed ?? { shell: await openShell(context), jobs: new Jobs(context.masker) };
  const { shell } = session;
  if (!resumed) taskServers.watch(context.task, shell);
  const changes = tracker(context, () => shell.repositories());
  const prewarm = new Prewarm(shell, changes.scanAhead);
  let backgroundProcesses = 0;
  /** `isWaiting`: the step waits for a background process, whose writes meanwhile are then the step's. */
  const tracked = (
    plan: Plan,
    footprint?: Promise<Footprint | undefined>,
    added?: string[],
    isWaiting = false,
  ): Plan => {
    if (!isWaiting && !plan.need.boundaries.some(writesWorkspace)) return plan;
    const paths = typeof plan.check === "object" ? [plan.check.after.path] : undefined;
    return {
      ...plan,
      async execute(execution) {
        // The sandbox starts while the folder is copied. If it cannot, the step meets the same fault.
        void Promise.allSettled([plan.warm?.()]);
        let isOver = true;
        const step = async (paths: string[], written: Written) => {
          const uncopied = keptReadOnly(context.workspace, paths, plan.copies?.unheld ?? [], await footprint);
          const result = await plan.execute({ ...execution, uncopied, written });
          if (!result.remains) return result;
          isOver = false;
          backgroundProcesses++;
          void result.remains.then(() => backgroundProcesses--);
          await changes.trackBackground(result.remains, await footprint);
          return result;
        };
        let note = "";
        const tell = (found: Changes, dropped: string[]) => {
          if (dropped.length > 0) note = droppedNote(dropped);
          execution.changed?.({ ...found, isWhole: found.isWhole && isOver });
        };
        const gitDir = outerGitDir(context.workspace, plan.git);
        const result = await changes.around(step, { paths, footprint: await footprint, added, gitDir, tell });
        return note ? { ...result, text: (result.text ?? "") + note } : result;
      },
    };
  };
  /** Destroying what baton can keep no copy of asks, and a card promises only what the store holds. */
  const weighed = async (
    plan: Plan,
    footprint: Footprint | undefined,
    added: string[],
    { trust }: TaskState,
  ): Promise<Plan> => {
    if (!footprint || isReadOnly(trust)) return plan;
    const unheld = footprint.changes.length > 0 ? await changes.unheld(footprint, added) : [];
    const cautions = CAUTIONS.filter(
      (one) => plan.need.cautions.includes(one) || (one === "destructive" && unheld.length > 0),
    );
    const need = { ...plan.need, cautions };
    const coverage = judge(trust, need, Date.now()).is === "ask" ? await changes.coverage() : undefined;
    return { ...plan, need, copies: { ...coverage, unheld } };
  };
  const { device, named, servers } = services;
  const withResources = (plan: Plan): Plan =>
    plan.action.kind === "command" ? { ...plan, resources: resourcesFor(plan.action.text, named) } : plan;
  const wrapped = (tool: Tool): Tool => ({
    ...tool,
    async plan(args, state, call) {
      const own = await tool.plan(args, state, call);
      const plan = services.shared?.guard(own, state, call) ?? own;
      if (!isReadOnly(state.trust)) prewarm.noteCall();
      if (tool.overwrites) await requireSeen(plan, state, call.run, device.taskCache);
      const footprint = plan.need.boundaries.some(writesWorkspace) ? await footprintOf(context, plan) : undefined;
      const added = addedFolders(context.workspace, state, call.run);
      const checked = withResources(await weighed(plan, footprint, added, state));
      return tracked(checked, Promise.resolve(footprint), added, !!tool.awaitsBackground && backgroundProcesses > 0);
    },
  });
  const tools = [...toolsOf(context, session), resourcesTool(context.task, device.resources, named)].map(wrapped);
  const guides = instructionsOf(context);
  const skills = typed ? [] : await skillsOf(context);
  if (skills.length > 0) tools.push(wrapped(skillTool(skills)));
  const { hooks, faults = [] } = typed
    ? {}
    : await openHooks(context, shell, (plan) => tracked(plan, footprintOf(context, plan)));
  async function finish(ending: Promise<void>): Promise<void> {
    prewarm.cancel();
    await Promise.all([ending, servers?.quiet()]);
  }
  return {
    get tools() {
      return servers ? [...tools, ...servers.tools.map(wrapped)] : tools;
    },
    faults: () => [...(servers?.faults ?? []), ...faults].map((fault) => context.masker.text(fault)),
    hooks,
    sandbox: shell.sandbox,
    ...guides,
    instructions: memoize(async () => [...skillList(skills, ({ name }) => name), ...(await guides.instructions())]),
    typed(command) {
      const plan = withResources(typedPlan(shell, context, command, typed));
      return tracked(plan, footprintOf(context, plan));
    },
    version: (path) => fileVersionOf(context, path),
    expectCommand: (writes) => prewarm.schedule(writes),
    quiet: () => finish(shell.quiet()),
    rest: () => finish(services.mayRest ? taskServers.rest(context.task, session) : shell.quiet()),
  };
}

const droppedNote = (refs: string[]): string =>
  `\n[Commits that only git's ${refs.slice(0, 8).join(", ")} held were dropped. Tell the user that \`baton restore\`, in the repository's folder, brings them back.]`;

const toolsOf = (context: ToolContext, { shell, jobs }: CommandSession): Tool[] => [
  ...fileTools(context),
  ...commandTools(context, shell, jobs),
  fetchTool(context, shell.servers),
  desktopTool(context),
];
