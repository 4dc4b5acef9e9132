/** The assistant's tools. None of them decides an ask, changes a mode or touches a workspace. */

import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import { isBoundary } from "../../task/boundary";
import { WHEN_FORMS } from "../../task/messages/schedules";
import { hasEnded } from "../../task/state";
import { parseArguments, specOf } from "../gate/plan-call";
import type { ToolSpec } from "../ports";
import type { Act, AssistantActions } from "./actions";
import { isProposable, type ScheduleActions } from "./schedules";
import type { VisibleTasks } from "./visible-tasks";

const MAX_LISTED_FOLDERS = 30;

export interface ToolDeps {
  visible: VisibleTasks;
  actions: AssistantActions;
  schedules: ScheduleActions;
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
  tool(
    "schedules",
    "List the schedules and reminders, and how their last runs went.",
    z.object({}),
    async (_, deps) => ({
      schedules: await deps.schedules.list(),
    }),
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
  tool(
    "schedule",
    `Propose a task for later or for again and again, or with \`reminder\` only a notification that shows \`goal\`. The user approves it on a card. \`when\` is in English and in the user's time, as one of: ${WHEN_FORMS}. Set \`zone\` only if the user names another. A task reads files and git history unasked: \`allow\` only what else it must do with nobody there, from edit, run, network and network:HOST.`,
    z.object({
      when: Words,
      goal: Words,
      reminder: maybe(z.boolean()),
      folder: maybe(z.string()),
      zone: maybe(z.string()),
      allow: maybe(z.array(z.string())),
      read_only: maybe(z.boolean()),
    }),
    async ({ folder, allow = [], read_only: readOnly, ...request }, { visible, actions, schedules, record }) => {
      if (!allow.every(isBoundary) || !allow.every(isProposable))
        throw new Refusal(
          "You may propose only edit, run, network and network:HOST. For more there is: baton schedule",
        );
      const where = request.reminder ? {} : { folder: await actions.folderFor(folder), allow, readOnly };
      const act = await schedules.propose({ ...request, ...where, private: visible.privateRead.size > 0 });
      await record(act);
      return { shownToUser: act.text, isOn: false, next: "Tell the user briefly that it waits for their approval." };
    },
  ),
  tool(
    "unschedule",
    "Pause or remove one schedule or reminder, by its id, when the user asks. Only the user can resume one, with /schedules resume ID.",
    z.object({ schedule: Words, action: z.enum(["pause", "remove"]) }),
    async ({ schedule, action }, { schedules, record }) => {
      const act = await schedules.change(schedule, action);
      await record(act);
      return { done: act.text };
    },
  ),
];
