/** Asks the user for more hosts while a step runs, as when a command connects to a host that nobody foresaw. */
import { SerialQueue } from "../../../sync/serial-queue";
import { until } from "../../../sync/signal";
import type { Need } from "../../task/boundary";
import { beyondScope } from "../../task/delegation";
import { judge } from "../../task/policy/policy";
import type { Ask, Step } from "../../task/state";
import { type Action, connectionCard } from "../../task/view/card";
import type { StepContext } from "../ports";
import type { OwnedTerm } from "../term";
import { callFields } from "./step-records";

export type WideningTerm = Pick<OwnedTerm, "device" | "host" | "masker" | "state" | "now" | "task" | "write" | "lease">;

/** Returns `StepContext.widen` for a step. Its asks go one at a time, and are void once the step has ended. */
export function widening(
  owned: WideningTerm,
  step: Step,
  action: Action,
  signal: AbortSignal,
): NonNullable<StepContext["widen"]> {
  const { call } = step;
  const queue = new SerialQueue();

  /** Until the standby holds a `widen`, it would run the step again. */
  const isKnownToStandby = async () => !!step.isWidened && !!(await owned.lease?.confirm(signal));

  /** True or false if the policy decides. Otherwise the ask that it has stored. */
  async function ask(boundaries: Need["boundaries"]): Promise<Ask | boolean> {
    const need: Need = { boundaries, cautions: [], command: false };
    let isAllowed = false;
    const wrote = await owned.write((state) => {
      // While planning, a program gets no host by a grant, just as in safe mode.
      const verdict = judge(state.trust.planning ? { ...state.trust, safe: true } : state.trust, need, owned.now);
      if (step.outcome !== "running" || state.phase !== "active" || beyondScope(call.run, need)) return undefined;
      isAllowed = verdict.is === "allowed";
      if (verdict.is !== "ask") return undefined;
      const shown = { kind: action.kind, text: owned.masker.known(action.text) };
      const card = connectionCard(state, {
        action: shown,
        device: owned.device.self.card.name,
        run: call.run,
        verdict,
      });
      const binding = owned.device.platform.crypto.hash(JSON.stringify([step.id, boundaries]));
      const expires = Math.round(owned.now + owned.host.askMs());
      const { boundary, also, grantable } = verdict;
      const ctl = { ...callFields(call), tool: step.tool, boundary, also, grantable, binding, expires };
      return [{ kind: "ask", ctl: { ...ctl, midStep: true }, body: { card, inputs: [] } }];
    });
    return (wrote && call.midStepAsk) || isAllowed;
  }

  return (boundaries) =>
    queue.run(async () => {
      const asked = await ask(boundaries);
      if (typeof asked === "boolean") {
        if (!asked || !step.intent?.ctl.confined) return asked;
        if (!step.isWidened) await owned.write(() => [{ kind: "widen", ctl: { call: call.id }, body: {} }]);
        return isKnownToStandby();
      }
      await until([owned.task.changed], () => asked.state !== "open" || undefined);
      const isAllowed = await owned.write(() =>
        asked.state === "allowed" ? [{ kind: "widen", ctl: { ask: asked.id }, body: {} }] : undefined,
      );
      return isAllowed && (!step.intent?.ctl.confined || isKnownToStandby());
    });
}
