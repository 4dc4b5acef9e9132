/** What a hook's exit status and output mean, by Claude Code's rules, except that nothing it says approves a call. */
import * as z from "zod/mini";
import type { Result } from "../../agent/ports";
import type { Call } from "../../task/state";
import type { Hook } from "./definitions";
import { Fields, ownArguments } from "./tool-calls";

const BLOCKING_EXIT = 2;
const SIGNALLED = 128;
const MAX_SAID_CHARS = 10_000;

const maybe = z.nullish;
const Printed = z.object({
  continue: maybe(z.boolean()),
  stopReason: maybe(z.string()),
  systemMessage: maybe(z.string()),
  decision: maybe(z.enum(["block", "approve", "allow", "deny"])),
  reason: maybe(z.string()),
  hookSpecificOutput: maybe(
    z.object({
      permissionDecision: maybe(z.enum(["allow", "deny", "ask", "defer"])),
      permissionDecisionReason: maybe(z.string()),
      additionalContext: maybe(z.string()),
      updatedInput: maybe(Fields),
      updatedToolOutput: z.optional(z.unknown()),
      updatedMCPToolOutput: z.optional(z.unknown()),
    }),
  ),
});
type Printed = z.infer<typeof Printed>;

const Streams = z.object({ stdout: z.string(), stderr: z._default(z.string(), "") });

export interface Ended {
  exit: number;
  stdout: string;
  stderr: string;
  /** The sandbox kept something from it that its answer may have needed. */
  isHindered?: boolean;
}

/** A string says what is wrong with it. Output that is not a JSON object is only text. */
function printedIn(stdout: string): Printed | string | undefined {
  if (!stdout.trimStart().startsWith("{")) return undefined;
  try {
    const { data, error } = Printed.safeParse(JSON.parse(stdout));
    return data ?? `Its JSON is not valid at ${error.issues[0]?.path.join(".")}.`;
  } catch {
    return undefined;
  }
}

const cut = (text: string | null | undefined): string | undefined =>
  (text && text.length > MAX_SAID_CHARS
    ? `${text.slice(0, MAX_SAID_CHARS).toWellFormed()}\n[Cut off here.]`
    : text?.trim()) || undefined;

function outputText(value: unknown): string | undefined {
  if (value === undefined || value === null || typeof value === "string") return value ?? undefined;
  const streams = Streams.safeParse(value).data;
  return streams ? streams.stdout + streams.stderr : JSON.stringify(value);
}

function decisionOf({ event }: Hook, { exit, stderr }: Ended, printed: Printed): NonNullable<Result["hook"]> {
  const { permissionDecision, permissionDecisionReason, additionalContext } = printed.hookSpecificOutput ?? {};
  const permission = event === "PreToolUse" ? permissionDecision : undefined;
  const reason = cut(permissionDecisionReason ?? printed.reason);
  if (printed.continue === false) return { verdict: "halt", reason: cut(printed.stopReason) };
  if (permission === "deny" || printed.decision === "block" || printed.decision === "deny")
    return { verdict: "block", reason: reason ?? cut(stderr) ?? "It gave no reason." };
  if (exit === BLOCKING_EXIT) return { verdict: "block", reason: cut(stderr) ?? "It gave no reason." };
  if (permission === "ask" || permission === "defer") return { verdict: "ask", reason };
  // At the end of a turn, more context is more work.
  return event.endsWith("Stop") && cut(additionalContext) ? { verdict: "block" } : {};
}

/** `subject` is the call that it ran for. The text is for the user. */
export function resultOf(hook: Hook, ended: Ended, subject: Call | undefined): Result {
  const { exit, stdout, stderr, isHindered } = ended;
  const printed = printedIn(stdout);
  const valid = typeof printed === "object" ? printed : undefined;
  const { updatedInput, updatedToolOutput, updatedMCPToolOutput, additionalContext } = valid?.hookSpecificOutput ?? {};
  const answer = {
    ...decisionOf(hook, ended, valid ?? {}),
    context: cut(additionalContext),
    arguments: hook.event === "PreToolUse" && subject && updatedInput ? ownArguments(subject, updatedInput) : undefined,
    output: hook.event === "PostToolUse" ? outputText(updatedToolOutput ?? updatedMCPToolOutput) : undefined,
  };
  const hasFailed = !valid && !answer.verdict && (exit !== 0 || printed !== undefined);
  // A guard that fails by itself lets the call through. One that the sandbox broke, or that was killed, must not.
  if (hasFailed && (isHindered || exit > SIGNALLED) && hook.event === "PreToolUse") answer.verdict = "ask";
  const complaints = hasFailed ? [cut(stderr) ?? cut(stdout), typeof printed === "string" && printed] : [];
  const lines = [cut(valid?.systemMessage), answer.reason, answer.context, ...complaints];
  const ok = !hasFailed && answer.verdict !== "block" && answer.verdict !== "halt";
  return { ok, exit, text: lines.filter(Boolean).join("\n"), hook: hook.isAdvisory ? undefined : answer };
}
