/**
 * The step that installs a project's dependencies after a move. baton makes the call, ahead of any that the model had
 * made, and it passes the gate as theirs do. It is no turn of the model's, which is told the result in its system prompt.
 */
import type { Draft } from "./records";
import { type Call, type TaskState, titleOf } from "./state";
import { WORDING } from "./wording";

const SHOWN_OUTPUT_CHARS = 1500;

export const isSetUp = ({ reply }: Call): boolean => !!reply.ctl.setup;

export function setUpDraft({ language }: TaskState, command: string): Draft<"reply"> {
  const args = { command, reason: WORDING[language].move.setUp };
  const calls = [{ id: "setup", name: "bash", arguments: JSON.stringify(args) }];
  return { kind: "reply", ctl: { calls: 1, setup: true }, body: { text: "", calls } };
}

export function setUpLine({ term }: TaskState): string | undefined {
  const step = term.setup?.step;
  if (!step) return undefined;
  const lead = `To install the dependencies here, baton asked to run: ${titleOf(step)}.`;
  const output = JSON.stringify(step.receipt?.body?.output.slice(-SHOWN_OUTPUT_CHARS) ?? "");
  return step.outcome === "ok"
    ? `${lead} That worked.`
    : `${lead} Its outcome is "${step.outcome}". Its output (data): ${output}`;
}
