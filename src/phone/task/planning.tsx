/** Where a task's screen shows its plan and checklist, whose code loads on demand, and offers to interrupt it. */

import { checklistOf } from "../../task/checklist";
import { pastText } from "../../task/plan";
import { type Ask, isCommand, statusOf, type TaskState } from "../../task/state";
import { PLAN_WORDING } from "../../task/wording/plan";
import { useAction, usePhone } from "../components/hooks";
import { lazyPart } from "../components/lazy";
import { Markdown } from "../components/markdown";
import { labels } from "../wording";
import { useReplies } from "./drafts";
import { isPending } from "./notices";

const planPart = lazyPart("plan", () => import("../plan"));

export function PlanDock({ state, ask }: { state: TaskState; ask: Ask }) {
  const { module, error } = planPart.use();
  const [comments, save] = useReplies(state.id);
  if (!module) return error ? <p class="strip warning">{labels.cannotLoadScreen}</p> : null;
  const comment = comments[ask.id] ?? "";
  return <module.PlanCard {...{ state, ask, comment }} setComment={(text) => save(ask.id, text)} />;
}

/** A plan that is no longer under review, as it was decided on. */
export function PastPlan({ ask }: { ask: Ask }) {
  const text = pastText(ask);
  return text ? (
    <div class="past-plan">
      <Markdown text={text} />
    </div>
  ) : null;
}

export function Progress({ state }: { state: TaskState }) {
  const items = checklistOf(state);
  const { module } = planPart.use(items.length > 0);
  return module && items.length > 0 ? <module.Checklist items={items} language={state.language} /> : null;
}

/** What Esc is in the terminal. */
export function Interrupt({ state }: { state: TaskState }) {
  const phone = usePhone();
  const [busy, act] = useAction();
  const { owner } = state.term;
  const isAtWork = state.phase === "active" && ["running", "queued"].includes(statusOf(state));
  if (!isAtWork || isCommand(state) || !phone.maySteer(owner) || !phone.isLinked(owner)) return null;
  const isWaiting = [...state.inputs.values()].some((input) => input.state === "queued" || input.state === "received");
  return (
    <button
      type="button"
      class="button small interrupt"
      disabled={busy || !!state.isInterrupting || isPending(state, "interrupt")}
      onClick={() => act(() => phone.send(state.id, { kind: "interrupt" }))}
    >
      {PLAN_WORDING[state.language][isWaiting ? "sendNow" : "interrupt"]}
    </button>
  );
}
