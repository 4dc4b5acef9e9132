/** A task's calls, asks and steps as ACP's tool calls. */
import { resolve } from "node:path";
import type { ToolCall, ToolCallContent, ToolCallUpdate, ToolKind } from "@agentclientprotocol/sdk";
import * as z from "zod/mini";
import { oneLine, plain, visible } from "../../task/plain";
import { isPlan } from "../../task/plan";
import { type Ask, type Call, type Step, type TaskState, titleOf } from "../../task/state";
import { traitsOf } from "../../task/step-traits";
import { showCard } from "../../task/view/card";
import { outcomeLine } from "../../task/view/status-lines";
import { escaped, fenced } from "./markdown";

const KINDS = new Map<string, ToolKind>([
  ["read", "read"],
  ["skill", "read"],
  ["list", "search"],
  ["search", "search"],
  ["write", "edit"],
  ["edit", "edit"],
  ["bash", "execute"],
  ["job", "execute"],
  ["fetch", "fetch"],
  ["delegate", "think"],
  ["plan", "switch_mode"],
]);

const maybe = <T extends z.ZodMiniType>(type: T) => z.catch(z.optional(type), undefined);
const Arguments = z.looseObject({
  path: maybe(z.string()),
  offset: maybe(z.int().check(z.gte(1))),
  old: maybe(z.string()),
  new: maybe(z.string()),
  content: maybe(z.string()),
});

function argumentsOf({ reply, index }: Call): z.infer<typeof Arguments> {
  try {
    return Arguments.parse(JSON.parse(reply.body?.calls[index]?.arguments ?? ""));
  } catch {
    return {};
  }
}

export const textContent = (text: string): ToolCallContent => ({ type: "content", content: { type: "text", text } });

/** One for each hunk of a unified diff. */
function diffsOf(patch: string, path: string): ToolCallContent[] {
  const isNew = patch.startsWith("--- /dev/null");
  return patch
    .split(/\n@@ .*\n/)
    .slice(1)
    .map((hunk) => {
      const lines = hunk.split("\n");
      const side = (sign: string) =>
        lines.flatMap((line) => (line.startsWith(sign) || line.startsWith(" ") ? `${line.slice(1)}\n` : [])).join("");
      return { type: "diff", path, oldText: isNew ? null : side("-"), newText: side("+") };
    });
}

/** `cwd` is the editor's folder, which stands for the workspace wherever the task is. */
function described(call: Call, tool: string, title: string, cwd: string, isAsked = false): ToolCall {
  const rawInput = argumentsOf(call);
  const kind = KINDS.get(tool) ?? "other";
  const { path, offset: line } = rawInput;
  const isOfFile = path !== undefined && (kind === "read" || kind === "edit");
  const shown = kind === "execute" || kind === "switch_mode" ? title : `${tool} ${isOfFile ? path : title}`;
  const named = call.run.parent ? `${call.run.id}: ${shown}` : shown;
  return {
    toolCallId: call.id,
    // Some editors show only the title with their buttons, so an ask's is not cut short.
    title: visible(isAsked ? named.replace(/\n\s*/g, kind === "execute" ? " ⏎ " : " ") : oneLine(named, 200)),
    kind,
    rawInput,
    locations: isOfFile ? [{ path: resolve(cwd, path), line }] : undefined,
  };
}

/** It holds all of the card, since an approval covers what was shown. */
export function askedCall(ask: Ask, cwd: string): ToolCall {
  const { ctl, body } = ask.record;
  if (!body) return { ...described(ask.call, ctl.tool, "", cwd), status: "pending" };
  const { title, action, format, rows } = showCard(body.card);
  const call = described(ask.call, ctl.tool, isPlan(ask) || ctl.midStep ? title : action, cwd, true);
  const diffs = format === "diff" && call.locations?.[0] ? diffsOf(action, call.locations[0].path) : [];
  const whole = textContent(isPlan(ask) ? action : fenced(action, { command: "sh", diff: "diff", text: "" }[format]));
  const facts = rows.filter(({ field }) => field !== "task").map(({ label, text }) => `- ${label}: ${escaped(text)}`);
  const content = [
    ...(diffs.length > 0 ? diffs : [whole]),
    textContent([`**${escaped(title)}**`, ...facts].join("\n")),
  ];
  return { ...call, status: "pending", content };
}

/** A step that had a card keeps its diff. One under a grant has the model's own old and new text. */
function changeOf({ call, tool }: Step, cwd: string): ToolCallContent[] {
  const { path, old = null, content, new: newText = content } = argumentsOf(call);
  if (!traitsOf({ tool }).editsFile || path === undefined || newText === undefined) return [];
  const card = call.ask?.record.body?.card;
  if (card?.format === "diff") return diffsOf(card.action, resolve(cwd, path));
  return [{ type: "diff", path: resolve(cwd, path), oldText: old, newText }];
}

export const startedCall = (step: Step, cwd: string): ToolCall => ({
  ...described(step.call, step.tool, titleOf(step), cwd),
  status: "in_progress",
  content: changeOf(step, cwd),
});

export function endedCall(state: TaskState, step: Step, cwd: string): ToolCallUpdate {
  const isOk = step.outcome === "ok";
  const output = plain(step.receipt?.body?.output ?? "").trimEnd();
  const change = isOk ? changeOf(step, cwd) : [];
  const { ask } = step.call;
  const said = [!isOk && escaped(outcomeLine(state, step)), output && fenced(output)];
  const texts = ask && isPlan(ask) ? [ask.decision?.body?.plan ?? ask.record.body?.card.action] : said;
  return {
    toolCallId: step.call.id,
    status: isOk ? "completed" : "failed",
    content: change.length > 0 ? change : texts.flatMap((text) => (text ? textContent(text) : [])),
  };
}
