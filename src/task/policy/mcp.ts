/** What a task's records say of MCP tools: which of their definitions a grant covers. */
import type { Boundary } from "../boundary";
import type { Environment } from "../records";
import { lastComputer, type TaskState } from "../state";

/** The server's boundary, and what the server calls itself. */
export const mcpProviderOf = (boundary: Boundary, product: string): string => `${boundary} (${product})`;

/**
 * A grant covers a server's tools as this term first found them. One that has changed or appeared since is covered
 * once the user has allowed it for the task, as it now is.
 */
export function isCovered(state: TaskState, boundary: Boundary, tool: string, pin: string): boolean {
  const isOfServer = ({ provider }: Environment["tools"][number]) => provider.startsWith(`${boundary} (`);
  const first = state.term.environments?.find(({ body }) => body?.tools.some(isOfServer));
  let covered = first?.body?.tools.find(({ name }) => name === tool)?.pin;
  for (const { record, state: fate, decision } of state.asks.values())
    if (record.ctl.tool === tool && fate === "used" && decision?.ctl.verdict === "task")
      if (record.author === state.term.owner) covered = record.body?.inputs[0]?.hash ?? undefined;
  return covered === pin;
}

/** The tools that the task has used and that are set up or defined otherwise in the environment `there`. */
export function redefinedTools(state: TaskState, there: Environment): string[] {
  const used = new Set(state.steps.flatMap(({ tool, intent }) => (intent ? tool : [])));
  return (lastComputer(state)?.tools ?? []).flatMap(({ name, pin }) =>
    used.has(name) && there.tools.some((tool) => tool.name === name && tool.pin !== pin) ? name : [],
  );
}
