/** The assistant's tools. None of them decides an ask, changes a mode or touches a workspace. */

import * as z from "zod/mini";
import { hasEnded } from "../../task/state";
import { parseArguments, specOf } from "../gate/plan-call";
import type { ToolSpec } from "../ports";
import type { Act, AssistantActions } from "./actions";
import type { VisibleTasks } from "./visible-tasks";

const MAX_LISTED_FOLDERS = 30;

export interface ToolDeps {
  visible: VisibleTasks;
  actions: AssistantActions;
  /** Stores an act and shows it to the user. */
  record(act: Act): Promise<void>;
}

export interface AssistantTool {
  spec: ToolSpec;
  /** Returns data for the model, or throws a `Refusal` for it. */
  run(json: string, deps: ToolDeps): Promise<object>;
}

function tool<A>(
  name: string,
  description: string,
  schema: z.ZodMiniType<A>,
  run: (args: A, deps: ToolDeps) => Promise<object>,
): AssistantTool {
  return {
    spec: specOf({ name, description, schema }),
    run: (json, deps) => run(parseArguments(schema, json), deps),
  };
}

const Words = z.string().check(z.trim(), z.minLength(1));
const maybe = z.optional;

export const READ_TOOLS = [
  tool(
    "tasks",
    "List the tasks under way and the last that ended, who holds or waits for each resource, and the folders where a task may start. `matching` finds older tasks by words of their goal.",
    z.object({ matching: maybe(z.string()) }),
    async ({ matching }, { visible, actions }) => {
      return { ...visible.overview(matching), folders: (await actions.folders()).slice(0, MAX_LISTED_FOLDERS) };
    },
  ),
  tool(
    "task",
    "Read one task's record by its id: its last steps and output, what it waits for, and its answer. Read a private task only if the user may mean it.",
    z.object({ task: Words }),
    ({ task }, { visible }) => visible.detail(visible.one(task)),
  ),
];

export const ACTION_TOOLS = [
  tool(
    "start",
    'Start a new task beside the others. Its agent sees only `goal`, so make that complete. Set `needs` to "desktop" if it will use the screen, mouse or keyboard, or to another resource that it will need.',
    z.object({ goal: Words, folder: maybe(z.string()), needs: maybe(z.string()), read_only: maybe(z.boolean()) }),
    async ({ goal, folder, needs, read_only }, { visible, actions, record }) => {
      const act = await actions.start(goal, { folder, needs, readOnly: read_only });
      await record(act);
      return { done: act.text, resources: visible.overview(act.task).resources };
    },
  ),
  tool(
    "send",
    "Queue a message for a task, marked as yours. It does not answer the task's question or decide its ask.",
    z.object({ task: Words, text: Words }),
    async ({ task: wanted, text }, { visible, actions, record }) => {
      const task = visible.one(wanted);
      const act = await actions.send(task, text);
      await record(act);
      return { done: act.text, stillWaitsForUser: task.needsUser };
    },
  ),
  tool(
    "stop",
    "Stop one task. Give its id only if the user's words fit no other task; otherwise give those words.",
    z.object({ task: Words }),
    async ({ task }, { visible, actions, record }) => {
      const act = await actions.stop(visible.one(task, (each) => !hasEnded(each)));
      await record(act);
      return { done: act.text };
    },
  ),
];
