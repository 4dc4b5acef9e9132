/** The assistant's tools. None of them decides an ask, changes a mode or touches a workspace. */

import * as z from "zod/mini";
import { hasEnded } from "../../task/state";
import { parseArguments, specOf } from "../gate/plan-call";
import type { ToolSpec } from "../ports";
import type { Act, Errands } from "./actions";
import type { Sight } from "./visible-tasks";

const MAX_LISTED_FOLDERS = 30;

export interface Means {
  sight: Sight;
  errands: Errands;
  /** Stores an act and shows it to the user. */
  did(act: Act): Promise<void>;
}

export interface AssistantTool {
  spec: ToolSpec;
  /** Returns data for the model, or throws a `Refusal` for it. */
  run(json: string, means: Means): Promise<object>;
}

function tool<A>(
  name: string,
  description: string,
  schema: z.ZodMiniType<A>,
  run: (args: A, means: Means) => Promise<object>,
): AssistantTool {
  return {
    spec: specOf({ name, description, schema }),
    run: (json, means) => run(parseArguments(schema, json), means),
  };
}

const Words = z.string().check(z.trim(), z.minLength(1));
const maybe = z.optional;

export const READING = [
  tool(
    "tasks",
    "List the tasks under way and the last that ended, who holds or waits for each resource, and the folders where a task may start. `matching` finds older tasks by words of their goal.",
    z.object({ matching: maybe(z.string()) }),
    async ({ matching }, { sight, errands }) => {
      return { ...sight.overview(matching), folders: (await errands.folders()).slice(0, MAX_LISTED_FOLDERS) };
    },
  ),
  tool(
    "task",
    "Read one task's record by its id: its last steps and output, what it waits for, and its answer. Read a private task only if the user may mean it.",
    z.object({ task: Words }),
    ({ task }, { sight }) => sight.detail(sight.one(task)),
  ),
];

export const ACTING = [
  tool(
    "start",
    'Start a new task beside the others. Its agent sees only `goal`, so make that complete. Set `needs` to "desktop" if it will use the screen, mouse or keyboard, or to another resource that it will need.',
    z.object({ goal: Words, folder: maybe(z.string()), needs: maybe(z.string()), read_only: maybe(z.boolean()) }),
    async ({ goal, folder, needs, read_only }, { sight, errands, did }) => {
      const act = await errands.start(goal, { folder, needs, readOnly: read_only });
      await did(act);
      return { done: act.text, resources: sight.overview(act.task).resources };
    },
  ),
  tool(
    "send",
    "Queue a message for a task, marked as yours. It does not answer the task's question or decide its ask.",
    z.object({ task: Words, text: Words }),
    async ({ task: wanted, text }, { sight, errands, did }) => {
      const task = sight.one(wanted);
      const act = await errands.send(task, text);
      await did(act);
      return { done: act.text, stillWaitsForUser: task.needsUser };
    },
  ),
  tool(
    "stop",
    "Stop one task. Give its id only if the user's words fit no other task; otherwise give those words.",
    z.object({ task: Words }),
    async ({ task }, { sight, errands, did }) => {
      const act = await errands.stop(sight.one(task, (each) => !hasEnded(each)));
      await did(act);
      return { done: act.text };
    },
  ),
];
