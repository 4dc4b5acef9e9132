/** Encodes what an agent reports as the arguments of a tool call, which is how the task's history stores it. */
import * as z from "zod/mini";
import { oneLine } from "../../task/plain";
import type { Language, ToolCall } from "../../task/records";
import type { Call } from "../../task/state";
import { OUTSIDE_AGENT_WORDING } from "../../task/wording/outside-agent";
import type { ToolContext } from "../home/tool-context";
import { nameIn } from "../tools/locate";
import type { Report } from "./report";

const MAX_ARGUMENT_CHARS = 20_000;
/** The tool name for a result that came after its step had ended. */
export const RESULT = "result";

/** Enough to give a call its receipt when the agent is gone. These keys are stored. */
export const StepArguments = z.object({
  title: z.string(),
  command: z.optional(z.string()),
  paths: z.optional(z.array(z.string())),
  /** It is a permission request. */
  asks: z.optional(z.boolean()),
  /** Set if the call had ended. */
  ok: z.optional(z.boolean()),
  /** baton saw it, and the agent did not report it. */
  seen: z.optional(z.boolean()),
  /** It is the late result of a call that an earlier step approved. */
  approved: z.optional(z.boolean()),
  /** On a start: the session before it did not take its asking mode, or left it. */
  lacksMode: z.optional(z.boolean()),
});
export type StepArguments = z.infer<typeof StepArguments>;

export const recordedCall = ({ reply, index }: Call): ToolCall | undefined => reply.body?.calls[index];

export const argumentsOf = (call: Call): StepArguments | undefined =>
  StepArguments.safeParse(JSON.parse(recordedCall(call)?.arguments ?? "null")).data;

export const toolCall = (name: string, args: StepArguments | { question: string }): ToolCall => ({
  id: crypto.randomUUID(),
  name,
  arguments: JSON.stringify(args),
});

export function toolCallFor(report: Report, language: Language, place: ToolContext): ToolCall {
  const { tool, permission, isOver, stage, decision } = report;
  const command = tool === "bash" ? report.command : undefined;
  const paths = report.paths.map((path) => nameIn(place, path));
  const isLate = stage === "outlived" && !permission;
  const subject = command || (tool === "edit" && paths.join(", ")) || report.title;
  return toolCall(isLate ? RESULT : tool, {
    title: oneLine(isLate ? OUTSIDE_AGENT_WORDING[language].resultOf(subject) : subject, 200),
    command: command?.slice(0, MAX_ARGUMENT_CHARS).toWellFormed(),
    paths: paths.length > 0 && tool !== "bash" ? paths : undefined,
    asks: permission && true,
    ok: isOver ? report.result.ok : undefined,
    approved: (isLate && decision === "allowed") || undefined,
  });
}
