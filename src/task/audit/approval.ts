/** Why a step was allowed, or was not, and on whose word. */
import { type Boundary, includes } from "../boundary";
import { type Rec, speakerOf } from "../records";
import type { Step, TaskState } from "../state";
import { nameOf, type Presence } from "../view/status-lines";
import { AUDIT_WORDING } from "../wording/audit";
import { SANDBOX_WORDING } from "../wording/sandbox";

export interface Approval {
  by: "default" | "typed" | "hook" | "unasked" | "ask" | "grant" | "retry" | "denied" | "beyond" | "none";
  text: string;
  /** The records, each signed by a person's device, that it rests on. */
  decisions: Rec[];
}

/** Returns a function, since finding the records that gave grants takes a pass over the task. */
export function approvalsOf(state: TaskState, presence: Presence): (step: Step) => Approval {
  const words = AUDIT_WORDING[state.language].by;
  const { root } = state;
  const requests = new Map<string, Rec>([[root.hash, root]]);
  for (const item of state.timeline) if (item.kind === "event") requests.set(item.record.hash, item.record);
  for (const { from } of state.terms.flatMap(({ granted = [] }) => granted)) requests.set(from.hash, from);
  for (const { settled } of state.steps) if (settled) requests.set(settled.hash, settled);

  const on = (by: "typed" | "ask" | "retry" | "denied", decision: Rec | undefined): Approval => ({
    by,
    text: words[by](decision ? nameOf(presence, speakerOf(decision)) : "?"),
    decisions: decision ? [decision] : [],
  });
  const granted = (from: Rec, needed: Boundary[]): string => {
    const covering = (given: Boundary[]) =>
      given.filter((one) => needed.some((need) => includes(one, need))).join(", ");
    if (from.kind === "decision") {
      const { boundary, also } = state.asks.get(from.ctl.ask)?.record.ctl ?? {};
      return boundary ? covering([boundary, ...(also ?? [])]) : "?";
    }
    if (from.kind === "standing") return SANDBOX_WORDING[state.language].fromConfig(covering(from.ctl.allow));
    if (from.kind === "create" || from.kind === "handoff" || from.kind === "standby")
      return covering(from.ctl.allow ?? []);
    return from.kind === "grant" ? from.ctl.boundary : "run";
  };

  return ({ intent, receipt, call, outcome }) => {
    if (!intent) {
      const beyond = receipt?.ctl.beyond;
      if (beyond) return { by: "beyond", text: words.beyond(beyond), decisions: [] };
      if (outcome === "denied" && call.ask?.state === "denied") return on("denied", call.ask.decision);
      return { by: "none", text: words.none, decisions: [] };
    }
    const { warrant, boundaries } = intent.ctl;
    switch (warrant.by) {
      case "typed":
        return on("typed", root);
      case "ask":
        return on("ask", state.asks.get(warrant.ask)?.decision);
      case "retry":
        return on("retry", requests.get(warrant.request));
      case "grant": {
        const decisions = [...new Set(warrant.grants)].flatMap((hash) => requests.get(hash) ?? []);
        const lines = decisions.map((from) =>
          words.grant(granted(from, boundaries), nameOf(presence, speakerOf(from))),
        );
        return { by: "grant", text: lines.join("; "), decisions };
      }
      default:
        return { by: warrant.by, text: words[warrant.by], decisions: [] };
    }
  };
}
