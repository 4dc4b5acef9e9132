/** How what an agent reports is written down as a tool call. */
import * as z from "zod/mini";
import { oneLine } from "../../task/plain";
import type { Language, ToolCall } from "../../task/records";
import { OUTSIDER_WORDING } from "../../task/wording/outsider";
import type { ToolContext } from "../home/tool-context";
import { nameIn } from "../tools/locate";
import type { Report } from "./report";

const MAX_ARGUMENT_CHARS = 20_000;
/** The tool of a result that came after its step had ended. */
export const RESULT = "result";

/** Enough to give a call its receipt when the agent is gone. `ok` is set if it had ended. */
export const Told = z.object({
  title: z.string(),
  command: z.optional(z.string()),
  paths: z.optional(z.array(z.string())),
  asks: z.optional(z.boolean()),
  ok: z.optional(z.boolean()),
  /** baton saw it, and the agent did not report it. */
  seen: z.optional(z.boolean()),
});
export type Told = z.infer<typeof Told>;

export const callOf = (name: string, args: object): ToolCall => ({
  id: crypto.randomUUID(),
  name,
  arguments: JSON.stringify(args),
});

export function callFor(report: Report, language: Language, place: ToolContext): ToolCall {
  const { command, permission, isOver, stage } = report;
  const paths = report.paths.map((path) => nameIn(place, path));
  const isLate = stage === "left" && !permission;
  const plain = (report.tool === "bash" ? command : report.tool === "edit" && paths.join(", ")) || report.title;
  const title = isLate ? OUTSIDER_WORDING[language].resultOf(plain) : plain;
  return callOf(isLate ? RESULT : report.tool, {
    title: oneLine(title, 200),
    command: command?.slice(0, MAX_ARGUMENT_CHARS).toWellFormed(),
    paths: paths.length > 0 && report.tool !== "bash" ? paths : undefined,
    asks: permission && true,
    ok: isOver ? report.result.ok : undefined,
  } satisfies Told);
}
