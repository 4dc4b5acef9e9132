/** The agent's checklist, which views show as a task's progress. It is the arguments of the last call that set it. */
import * as z from "zod/mini";
import type { Call, TaskState } from "./state";

export const CHECKLIST = "checklist";

const MAX_ITEMS = 100;

export const ChecklistArguments = z.object({
  items: z
    .array(z.object({ text: z.string(), status: z.enum(["todo", "doing", "done"]) }))
    .check(z.maxLength(MAX_ITEMS)),
});
export type ChecklistItem = z.infer<typeof ChecklistArguments>["items"][number];

export interface Progress {
  done: number;
  total: number;
}

const parsed = new WeakMap<object, ChecklistItem[]>();

/** The items that a call set. The owner has checked its arguments, but another device may have written the record. */
export function itemsOf({ reply, index }: Call): ChecklistItem[] {
  const call = reply.body?.calls[index];
  if (!call) return [];
  if (!parsed.has(call)) {
    try {
      parsed.set(call, ChecklistArguments.parse(JSON.parse(call.arguments)).items);
    } catch {
      parsed.set(call, []);
    }
  }
  return parsed.get(call) ?? [];
}

export const progressIn = (items: ChecklistItem[]): Progress => ({
  done: items.filter(({ status }) => status === "done").length,
  total: items.length,
});

/** Empty if there is none. One that was finished in an earlier turn says nothing of this one. */
export function checklistOf({ checklist }: TaskState): ChecklistItem[] {
  const items = checklist ? itemsOf(checklist.call) : [];
  return checklist?.isOld && items.every(({ status }) => status === "done") ? [] : items;
}

export function progressOf(state: TaskState): Progress | undefined {
  const items = checklistOf(state);
  return items.length > 0 ? progressIn(items) : undefined;
}

export const progressText = ({ done, total }: Progress): string => `${done}/${total}`;

/** The item in hand, or else the next. */
export const currentItem = (items: ChecklistItem[]): ChecklistItem | undefined =>
  items.find(({ status }) => status === "doing") ?? items.find(({ status }) => status === "todo");

const BOXES = { todo: "[ ]", doing: "[>]", done: "[x]" };

/** For plain text. */
export const itemLine = ({ status, text }: ChecklistItem): string => `${BOXES[status]} ${text}`;
