/** What is done between a command's intent and its start. */
import type { StepContext } from "../../agent/ports";
import { isReadOnly } from "../../task/policy/policy";
import type { TaskState } from "../../task/state";
import { learnSecrets } from "../home/secrets";
import type { ToolContext } from "../home/tool-context";
import type { Reach } from "../shell/shell";
import { bytesOf } from "./command-files";
import type { CommandPlan } from "./command-plan";

const readOnly = (reach: Reach): Reach =>
  reach.sandbox ? { ...reach, write: false, open: reach.open.map((entry) => ({ ...entry, write: false })) } : reach;

/** Has the secrets that it is given masked from now on. The task may have been made read-only since it was planned. */
export function reachNow(
  { masker }: ToolContext,
  { reach, secrets }: Pick<CommandPlan, "reach" | "secrets">,
  state: TaskState,
  { uncopied }: StepContext,
): Reach {
  masker.learn(secrets.values);
  for (const real of secrets.files) learnSecrets(masker, bytesOf(real)?.toString() ?? "");
  if (isReadOnly(state.trust)) return readOnly(reach);
  return reach.sandbox ? { ...reach, uncopied } : reach;
}
