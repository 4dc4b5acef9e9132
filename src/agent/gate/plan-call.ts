/** From what the model wrote to a plan. */

import * as z from "zod/mini";
import { messageOf, Refusal, type RefusalCode } from "../../../sync/refusal";
import type { Need } from "../../task/boundary";
import { currentItem, progressIn, progressText } from "../../task/checklist";
import { type Delegation, isInScope, toolsAllowed } from "../../task/delegation";
import { argumentsOf, blockOf, isHook } from "../../task/hooks";
import { oneLine } from "../../task/plain";
import { MASK } from "../../task/policy/secrets";
import type { Call, Run, TaskState } from "../../task/state";
import type { Action } from "../../task/view/card";
import type { Plan, Tool, Toolbox, ToolSpec } from "../ports";
import { DELEGATE, delegateTool, planDelegation } from "./delegate";
import { planHook, withDoubts } from "./plan-hooks";
import { CHECKLIST_TOOL, PLAN_TOOL, planToolsFor } from "./plan-tools";

export const EXEC = "exec";

export const ASK_USER = {
  name: "ask_user",
  description: "Ask the user a question and wait for the answer. Not for permission: tools ask for that themselves.",
  schema: z.object({ question: z.string().check(z.minLength(1)) }),
};

/** Offered on a phone only. The call stays open through the handoff, and so ends on the computer. */
export const HAND_BACK = {
  name: "hand_back",
  description:
    "This phone has no shell. To run commands, ask the user to hand the task back to a computer. Do first what you can here.",
  schema: z.object({ reason: z.string().check(z.minLength(1)) }),
};

const HANDED_BACK: Plan = {
  need: { boundaries: ["read"], cautions: [], command: false },
  action: { kind: "read", text: "" },
  inputs: [],
  check: "repeat",
  execute: async () => ({ ok: true, text: "The task is on a computer now, with the phone's changes. Go on." }),
};

/** Models that have used a shell go on calling it. */
const HandBackArguments = z.object({ command: z.optional(z.string()), reason: z.optional(z.string()) });

/** The tools that the loop itself carries out, on any device. */
export const OWN_TOOLS = [ASK_USER, DELEGATE];

export type Planned = { tool: string; title: string } & (
  | { is: "effect"; plan: Plan }
  | { is: "question"; action: Action; need?: undefined; inputs?: undefined }
  | { is: "plan"; action: Action; need?: undefined; inputs?: undefined }
  | { is: "delegation"; delegation: Delegation; action: Action; need: Need; inputs?: undefined }
  | { is: "checklist" }
  | { is: "mistake"; message: string; code?: RefusalCode }
);

export type Effect = Extract<Planned, { is: "effect" }>;
export type Ready = { call: Call; planned: Effect };

const MAX_PARALLEL_READS = 8;

/** An outside agent's calls are written by baton, and name themselves. */
const Titled = z.object({ title: z.string() });

const specs = new WeakMap<object, ToolSpec>();

/** What a run's model is told that it may call. */
export const specsFor = (toolbox: Toolbox, state: TaskState, run: Run): ToolSpec[] =>
  toolsAllowed(run, [
    ...toolbox.tools.filter(({ boundary }) => !boundary || isInScope(run, boundary)),
    ASK_USER,
    delegateTool(toolbox.subAgents),
    ...(toolbox.elsewhere ? [HAND_BACK] : []),
    ...planToolsFor(state, run),
  ]).map(specOf);

export function specOf({ name, description, schema, foreign }: Omit<Tool, "plan">): ToolSpec {
  if (foreign) return { name, description, parameters: foreign.parameters };
  let spec = specs.get(schema);
  if (spec?.description !== description) {
    const { $schema: _, ...parameters } = z.toJSONSchema(schema, { io: "input" });
    spec = { name, description, parameters };
    specs.set(schema, spec);
  }
  return spec;
}

/** The tool's name as the model wrote it. */
export const nameOf = (call: Call): string | undefined => call.reply.body?.calls[call.index]?.name;

/** The name under which a call is recorded. An invented name is the model's text, and stays out of control fields. */
export function toolOf(call: Call, known: { name: string }[]): string {
  const name = nameOf(call);
  return (
    [...known, ...OWN_TOOLS, HAND_BACK, CHECKLIST_TOOL, PLAN_TOOL, { name: EXEC }].find((tool) => tool.name === name)
      ?.name ?? "unknown"
  );
}

/** Never throws: a call that cannot be planned is a mistake, which goes back to the model as its result. */
export async function planCall(toolbox: Toolbox, state: TaskState, call: Call): Promise<Planned> {
  if (isHook(call)) return planHook(toolbox, state, call);
  const [planned, block] = [await planModelsCall(toolbox, state, call), blockOf(call)];
  return block ? { is: "mistake", tool: planned.tool, title: planned.title, message: block, code: "denied" } : planned;
}

async function planModelsCall(toolbox: Toolbox, state: TaskState, call: Call): Promise<Planned> {
  const [name, json] = [nameOf(call) ?? "", argumentsOf(call)];
  const tool = toolOf(call, toolbox.tools);
  try {
    if (tool !== "unknown" && toolsAllowed(call.run, [{ name }]).length === 0)
      throw new Refusal(`This sub-agent was not given the tool "${name}".`, "denied");
    if (tool === ASK_USER.name) {
      const { question } = parseArguments(ASK_USER.schema, json);
      return { is: "question", tool, title: oneLine(question, 200), action: { kind: "question", text: question } };
    }
    if (tool === CHECKLIST_TOOL.name || tool === PLAN_TOOL.name) return planningCall(state, call, tool, json);
    if (toolbox.elsewhere && (tool === "unknown" || tool === HAND_BACK.name)) {
      const { command, reason } = parseArguments(HandBackArguments, json);
      const need = (tool === HAND_BACK.name ? reason : command) ?? `${name} ${json}`;
      const action = toolbox.elsewhere(name, need);
      if (action) return { is: "question", tool: HAND_BACK.name, title: oneLine(need, 200), action };
    }
    if (tool === HAND_BACK.name) return { is: "effect", tool, title: "", plan: HANDED_BACK };
    // A call is recorded, and then run, with its secrets masked. So one that holds the mask would do the wrong thing.
    if (json.includes(MASK))
      throw new Refusal(
        `The call holds a secret's value, or ${MASK}, which only stands for a hidden value. Leave it out: edit the text around it, or have the program read it from its file.`,
      );
    if (tool === DELEGATE.name) {
      const order = parseArguments(DELEGATE.schema, json);
      const planned = await planDelegation(order, toolbox.subAgents, state, call);
      return { is: "delegation", tool, title: oneLine(order.prompt, 200), ...planned };
    }
    const typed = state.root.body?.command;
    const found = toolbox.tools.find((candidate) => candidate.name === name);
    const plan = typed
      ? toolbox.typed(typed)
      : await found?.plan(parseArguments(found.schema, json, !!found.foreign), state, call);
    if (!plan) throw new Refusal(`There is no tool called "${name}".`);
    const { kind, text, target } = plan.action;
    return {
      is: "effect",
      tool,
      plan: withDoubts(plan, state, call),
      title: oneLine(kind === "edit" ? (target ?? "") : text, 200),
    };
  } catch (error) {
    return {
      is: "mistake",
      tool,
      title: oneLine((toolbox.driver && Titled.safeParse(JSON.parse(json || "{}")).data?.title) || json, 200),
      message: messageOf(error),
      code: error instanceof Refusal ? error.code : undefined,
    };
  }
}

/** A plan that is under review stays so, even if the mode has been changed meanwhile. */
function planningCall(state: TaskState, call: Call, tool: string, json: string): Planned {
  if (!call.ask && !planToolsFor(state, call.run).some(({ name }) => name === tool))
    throw new Refusal(call.run.parent ? `There is no tool called "${tool}".` : "Plan mode is off. Do the work itself.");
  if (tool === CHECKLIST_TOOL.name) {
    const { items } = parseArguments(CHECKLIST_TOOL.schema, json);
    return {
      is: "checklist",
      tool,
      title: oneLine(`${progressText(progressIn(items))} ${currentItem(items)?.text ?? ""}`, 200),
    };
  }
  const text = (parseArguments(z.partial(PLAN_TOOL.schema), json).plan || (call.reply.body?.text ?? "")).trim();
  if (text === "") throw new Refusal("The plan is empty.");
  return { is: "plan", tool, title: oneLine(text, 200), action: { kind: "plan", text: text.replace(/\r\n?/g, "\n") } };
}

/** If the call is a read, the reads that directly follow it and have not been tried. */
export async function readsAfter(toolbox: Toolbox, state: TaskState, first: Call): Promise<Ready[]> {
  const isRead = (call: Call) => toolbox.tools.some(({ name, parallel }) => parallel && name === nameOf(call));
  const reads: Ready[] = [];
  const rest = isRead(first) ? first.run.calls.filter(({ index }) => index > first.index) : [];
  for (const call of rest.slice(0, MAX_PARALLEL_READS - 1)) {
    const planned =
      isRead(call) && !call.step && !call.ask && !toolbox.hooks?.guards(call)
        ? await planCall(toolbox, state, call)
        : undefined;
    if (planned?.is !== "effect") break;
    reads.push({ call, planned });
  }
  return reads;
}

export function parseArguments<T>(schema: z.ZodMiniType<T>, json: string, keepsNulls = false): T {
  let value: Record<string, unknown>;
  try {
    // Some models send null for an optional argument that they mean to leave out.
    value = JSON.parse(json.trim() || "{}", (_, item) => (keepsNulls ? item : (item ?? undefined)));
  } catch (error) {
    throw new Refusal(`The arguments are not valid JSON, and may have been cut off: ${messageOf(error)}`);
  }
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw new Refusal(`The arguments are wrong.\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}
