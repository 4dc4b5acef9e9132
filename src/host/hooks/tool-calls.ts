/** baton's tool calls under the names and fields that hooks written for Claude Code expect, and back. */
import { relative, resolve } from "node:path";
import * as z from "zod/mini";
import { argumentsOf } from "../../task/hooks";
import type { Call } from "../../task/state";
import { ruleParts } from "../extensions/settings";
import type { ToolContext } from "../home/tool-context";
import { userFoldersOf } from "../home/user-folders";

export const Fields = z.record(z.string(), z.unknown());
export type Fields = z.infer<typeof Fields>;

/** Claude Code's names for a tool, the present one first, and for those of its fields that differ. */
const TOOLS = new Map<string, { names: string[]; fields?: Record<string, string> }>([
  ["bash", { names: ["Bash"], fields: { reason: "description", background: "run_in_background" } }],
  ["read", { names: ["Read"], fields: { path: "file_path" } }],
  ["write", { names: ["Write"], fields: { path: "file_path" } }],
  [
    "edit",
    { names: ["Edit"], fields: { path: "file_path", old: "old_string", new: "new_string", all: "replace_all" } },
  ],
  ["list", { names: ["Glob", "LS"], fields: { glob: "pattern" } }],
  ["search", { names: ["Grep"], fields: { ignoreCase: "-i" } }],
  ["fetch", { names: ["WebFetch"] }],
  ["delegate", { names: ["Agent", "Task"], fields: { profile: "subagent_type" } }],
  ["skill", { names: ["Skill"], fields: { name: "skill", arguments: "args" } }],
  ["ask_user", { names: ["AskUserQuestion"] }],
  ["plan", { names: ["ExitPlanMode"] }],
]);

export interface SeenCall {
  /** The first is its `tool_name`. A matcher may use any, baton's own included. */
  names: string[];
  input: Fields;
}

const toolOf = ({ reply, index }: Call): string => reply.body?.calls[index]?.name ?? "";

const renamed = (fields: Fields, names: Record<string, string>): Fields =>
  Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [Object.hasOwn(names, name) ? names[name] : name, value]),
  );

/** Undefined if its arguments are not JSON, for which the gate refuses it. */
export function seenCall(context: ToolContext, call: Call): SeenCall | undefined {
  const tool = toolOf(call);
  const known = TOOLS.get(tool);
  let own: Fields;
  try {
    own = Fields.parse(JSON.parse(argumentsOf(call).trim() || "{}"));
  } catch {
    return undefined;
  }
  if (!known) return { names: [tool], input: own };
  const theirs = Object.values(known.fields ?? {});
  // The tool would ignore a field of such a name, so it must not pass for the real one.
  const fields = Object.fromEntries(
    Object.entries(own).filter(([name, value]) => !theirs.includes(name) && value !== null),
  );
  if (typeof fields.path === "string")
    fields.path = resolve(
      context.workspace,
      fields.path.replace(/^~(?=\/|$)/, () => userFoldersOf(context).user),
    );
  if (tool === "bash" && typeof fields.timeout === "number") fields.timeout *= 1000;
  if (tool === "list") fields.glob ??= "*";
  return { names: [...known.names, tool], input: renamed(fields, known.fields ?? {}) };
}

/** A hook's `updatedInput`, as the arguments of baton's tool. */
export function ownArguments(call: Call, input: Fields): string {
  const tool = toolOf(call);
  const back = Object.entries(TOOLS.get(tool)?.fields ?? {}).map(([own, theirs]) => [theirs, own]);
  const fields = renamed(input, Object.fromEntries(back));
  if (tool === "bash" && typeof fields.timeout === "number") fields.timeout /= 1000;
  return JSON.stringify(fields);
}

/** Of a line whose commands cannot all be told, any may match. */
function matchesCommand(pattern: string, line: string): boolean {
  if (/[$`]/.test(line)) return true;
  const start = pattern.replace(/[: ]\*$/, "");
  const glob = new RegExp(
    `^${start.split("*").map(RegExp.escape).join(".*")}${start === pattern ? "$" : "(\\s|$)"}`,
    "s",
  );
  const commands = line.split(/[;&|()\n]+/).map((part) => part.trim().replace(/^(\w+=\S*\s+)+/, ""));
  return [line, ...commands].some((command) => glob.test(command));
}

/** Whether a call meets a hook's `if`. Where that cannot be told, it does, so that the hook runs. */
export function meets(context: ToolContext, rule: string, { names, input }: SeenCall): boolean {
  const { tool, pattern } = ruleParts(rule);
  const isTool = names.some((name) => name === tool || name.startsWith(`${tool.replace(/__\*$/, "")}__`));
  if (!isTool && !(tool === "Edit" && names[0] === "Write")) return false;
  if (pattern === undefined || pattern === "*") return true;
  if (typeof input.command === "string") return matchesCommand(pattern, input.command);
  if (typeof input.file_path !== "string" || /^(~|\/\/)/.test(pattern)) return true;
  const glob = pattern.includes("/") ? pattern.replace(/^\.?\//, "") : `**/${pattern}`;
  return new Bun.Glob(glob).match(relative(context.workspace, input.file_path));
}
