/** Asks the user a question while a step runs, as when an MCP server wants a form filled in. */
import { until } from "../../../sync/signal";
import type { Step } from "../../task/state";
import { cardOf } from "../../task/view/card";
import type { StepContext } from "../ports";
import { callFields } from "./step-records";
import type { WideningTerm } from "./widening";

/** Returns `StepContext.ask` for a step. A question is void once the step has ended, or has asked another. */
export const questioning =
  (owned: WideningTerm, step: Step): NonNullable<StepContext["ask"]> =>
  async (title, question) => {
    const { call, tool } = step;
    const wrote = await owned.write((state) => {
      if (step.outcome !== "running" || state.phase !== "active" || state.handoff) return undefined;
      const action = { kind: "question", text: owned.masker.text(question) } as const;
      const card = cardOf(state, { action, device: owned.device.self.card.name, run: call.run });
      const binding = owned.device.platform.crypto.hash(JSON.stringify([step.id, action]));
      const ctl = { ...callFields(call), tool, boundary: null, grantable: false, binding, expires: null };
      return [{ kind: "ask", ctl: { ...ctl, midStep: true }, body: { card: { ...card, title }, inputs: [] } }];
    });
    const ask = wrote && call.midStepAsk;
    if (!ask) return undefined;
    await until([owned.task.changed], () => ask.state !== "open" || undefined);
    if (ask.state === "answered") return ask.decision?.body?.text;
    return ask.state === "denied" ? null : undefined;
  };
