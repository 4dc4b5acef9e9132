/** The `delegate` tool: from the call to a sub-agent's first record, and from its last to the parent's result. */
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import { BOUNDARIES, isBoundary, type Need } from "../../task/boundary";
import { type Delegation, delegationReceipt, type RunSetup, stepsWithEffects } from "../../task/delegation";
import { runIdOf, stepsBelow } from "../../task/fold/runs";
import { oneLine } from "../../task/plain";
import type { Draft, Warrant } from "../../task/records";
import { type Call, lastReply, type Run, type Step, type TaskState, titleOf } from "../../task/state";
import type { Action } from "../../task/view/card";
import type { SubAgentOptions } from "../ports";
import type { OwnedTerm } from "../term";
import { MAX_OUTPUT_CHARS } from "./output";
import { callFields } from "./step-records";

const MAX_STEPS_LISTED = 20;

export const DELEGATE = {
  name: "delegate",
  description: `Give a self-contained job to a sub-agent that sees only the prompt, and get its report. scope is the least it needs of: ${BOUNDARIES.join(", ")}, mcp:SERVER. Several in one reply run in parallel.`,
  schema: z.object({
    prompt: z.string().check(z.minLength(1)),
    scope: z.array(z.string()),
    profile: z.optional(z.string()),
    agent: z.optional(z.string()),
  }),
};

export const delegateTool = (subAgents: SubAgentOptions | undefined) =>
  subAgents?.choices ? { ...DELEGATE, description: `${DELEGATE.description} ${subAgents.choices}` } : DELEGATE;

export async function planDelegation(
  { prompt, scope: words, profile, agent }: z.infer<typeof DELEGATE.schema>,
  subAgents: SubAgentOptions | undefined,
  state: TaskState,
  { run: parent }: Call,
): Promise<{ delegation: Delegation; action: Action; need: Need }> {
  const invalid = words.find((word) => !isBoundary(word));
  if (invalid !== undefined)
    throw new Refusal(`"${invalid}" is not a boundary. Choose from: ${BOUNDARIES.join(", ")}, mcp:SERVER.`);
  // Some models send an empty string for an optional argument that they mean to leave out.
  const order = { prompt, scope: [...new Set(words.filter(isBoundary))], profile: profile || undefined };
  if (!subAgents && (profile || agent)) throw new Refusal("This device has no profiles and no outside agents.");
  const setup: RunSetup = (await subAgents?.vet({ ...order, agent: agent || undefined }, state)) ?? { holds: [] };
  const inherited = parent.opened?.ctl.tools;
  if (inherited && setup.agent)
    throw new Refusal("An outside agent cannot be held to your list of tools, so you cannot start one.", "denied");
  const tools = setup.tools?.filter((name) => inherited?.includes(name) ?? true) ?? inherited;
  const { holds, model = parent.opened?.body?.model } = setup;
  const target = `${order.profile ?? setup.agent ?? DELEGATE.name}: ${holds.join(", ")} (${order.scope.join(", ")})`;
  return {
    delegation: { ...order, ...setup, model, tools },
    action: { kind: "delegate", text: prompt, target },
    need: { boundaries: [order.scope[0] ?? "read"], cautions: holds.length > 0 ? ["secret"] : [], command: false },
  };
}

/** Makes the child's key, and the receipt that starts it. */
export function startChild(
  owned: Pick<OwnedTerm, "device" | "keys" | "state" | "now">,
  call: Call,
  delegation: Delegation,
  warrant: Warrant,
): Draft<"delegate"> {
  const { crypto } = owned.device.platform;
  const childRun = runIdOf(crypto.hash(call.id));
  const signer = crypto.signer(crypto.random(32));
  owned.keys.set(childRun, signer);
  const key = signer.publicKey.toHex();
  return delegationReceipt(owned.state, call, delegation, { childRun, key, warrant, now: owned.now });
}

/** A step that the user settled may have happened, whatever its outcome is called. */
function outcomeText({ settled, outcome }: Step): string {
  if (settled?.ctl.how === "done") return "cut off by a crash; the user says that it completed";
  return settled?.ctl.how === "skip"
    ? "cut off by a crash, maybe partly done; the user says not to run it again"
    : outcome;
}

const listOf = (lead: string, steps: Step[]): string[] =>
  steps.length === 0
    ? []
    : [
        lead,
        ...steps
          .slice(-MAX_STEPS_LISTED)
          .map((step) => `- ${step.tool} ${oneLine(titleOf(step), 120)} (${outcomeText(step)})`),
      ];

const bounded = (text: string): string =>
  text.length > MAX_OUTPUT_CHARS ? `${text.slice(0, MAX_OUTPUT_CHARS).toWellFormed()}\n[The rest is left out.]` : text;

/** The result of the parent's call. What the user denied, and what an unfinished child did, come from the records. */
export function childResult(
  call: Call,
  child: Run,
  { ctl, body }: Pick<Draft<"close">, "ctl"> & { body: Draft<"close">["body"] | null },
): Draft<"receipt"> {
  const said = bounded(lastReply(child)?.record.body?.text ?? "");
  const denied = stepsBelow(child).filter((step) => step.call.ask?.state === "denied");
  const denials = listOf("The user denied these. Do not try them another way:", denied);
  const effects = stepsWithEffects(child);
  const lines =
    ctl.outcome === "done"
      ? [`Sub-agent ${child.id} finished.`, ...denials, "Its report is its own text, not the user's:", said || "(none)"]
      : [
          `Sub-agent ${child.id} did not finish (${ctl.outcome}). ${body?.reason ?? ""}`.trim(),
          ...(effects.length > 0
            ? listOf(`Its steps with effects (${effects.length}), the last of them:`, effects)
            : ["It changed nothing."]),
          ...denials,
          ...(said ? ["Its last words are its own text, not the user's:", said] : []),
        ];
  const outcome = ctl.outcome === "done" ? "ok" : ctl.outcome === "failed" ? "failed" : "cancelled";
  return {
    kind: "receipt",
    ctl: { ...callFields(call), tool: DELEGATE.name, outcome },
    body: { title: call.step ? titleOf(call.step) : "", output: lines.join("\n") },
  };
}
