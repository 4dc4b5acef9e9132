/** What a hook reads: the JSON on its standard input, and the transcript that this names. */
import { stopHooksOf } from "../../task/hooks";
import { type Call, type Item, lastReply, type Run, type TaskState, textOf } from "../../task/state";
import type { ToolContext } from "../home/tool-context";
import type { Hook } from "./definitions";
import { type Fields, seenCall } from "./tool-calls";

const idOf = ({ reply, index }: Call): string => reply.body?.calls[index]?.id ?? "";
const outputOf = ({ step }: Call): string => step?.receipt?.body?.output ?? "";

function responseOf(call: Call, tool: string | undefined, { file_path: filePath }: Fields): unknown {
  const output = outputOf(call);
  if (tool === "Bash") return { stdout: output, stderr: "", interrupted: false, isImage: false };
  if (tool === "Read") return { type: "text", file: { filePath, content: output } };
  return tool?.startsWith("mcp__") ? [{ type: "text", text: output }] : { filePath, success: true, output };
}

function ofCall(context: ToolContext, { event }: Hook, call: Call): Fields {
  const { names: [tool] = [], input = {} } = seenCall(context, call) ?? {};
  const { intent, receipt } = call.step ?? {};
  const named = { tool_name: tool, tool_input: input, tool_use_id: idOf(call) };
  if (event === "PreToolUse") return named;
  const timed = { ...named, duration_ms: (receipt?.at ?? 0) - (intent?.at ?? 0) };
  if (event === "PostToolUse") return { ...timed, tool_response: responseOf(call, tool, input) };
  const status = receipt?.ctl.exit ? `Exit code ${receipt.ctl.exit}\n` : "";
  return { ...timed, error: status + outputOf(call), is_interrupt: false };
}

export function inputFor(
  context: ToolContext,
  hook: Hook,
  state: TaskState,
  { run, subject }: Call,
  transcript: string,
) {
  const ofEnd = () => ({
    stop_hook_active: stopHooksOf(run).rounds > 1,
    last_assistant_message: lastReply(run)?.record.body?.text ?? "",
  });
  return {
    session_id: state.id,
    transcript_path: transcript,
    cwd: hook.project ?? context.workspace,
    permission_mode: "default",
    hook_event_name: hook.event,
    ...(run.parent && { agent_id: run.id, agent_type: run.opened?.body?.profile ?? "general-purpose" }),
    ...(subject ? ofCall(context, hook, subject) : ofEnd()),
  };
}

/** The run's conversation as JSON lines, each a message in Anthropic's form. */
export function transcriptOf(context: ToolContext, { root, id }: TaskState, { opened, timeline }: Run): string {
  const line = (role: "user" | "assistant", content: unknown, at: number) =>
    `${JSON.stringify({ type: role, sessionId: id, timestamp: new Date(at), message: { role, content } })}\n`;
  function linesOf(item: Item): string[] {
    if (item.kind === "input") return [line("user", textOf(item.input), item.input.latest.at)];
    if (item.kind !== "reply") return [];
    const { record, calls } = item;
    const uses = calls.map((call) => {
      const { names: [name] = [], input = {} } = seenCall(context, call) ?? {};
      return { type: "tool_use", id: idOf(call), name, input };
    });
    const results = calls.flatMap((call) => {
      const { receipt, outcome } = call.step ?? {};
      const result = {
        type: "tool_result",
        tool_use_id: idOf(call),
        content: outputOf(call),
        is_error: outcome !== "ok",
      };
      return receipt ? line("user", [result], receipt.at) : [];
    });
    const said = record.body?.text ? [{ type: "text", text: record.body.text }] : [];
    return [line("assistant", [...said, ...uses], record.at), ...results];
  }
  const goal = opened ? opened.body?.prompt : root.body?.goal;
  return [line("user", goal ?? "", (opened ?? root).at), ...timeline.flatMap(linesOf)].join("");
}
