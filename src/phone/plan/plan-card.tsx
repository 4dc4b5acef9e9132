/** The card of a plan under review. Its text is shared with the other devices, and a decision signs it as drawn here. */
import { useEffect, useRef, useState } from "preact/hooks";
import { visible } from "../../task/plain";
import { proposedText, sharedPlan } from "../../task/plan";
import type { Ask, TaskState } from "../../task/state";
import { WORDING } from "../../task/wording";
import { PLAN_WORDING } from "../../task/wording/plan";
import { FoldButton } from "../components/fold-button";
import { useAction, usePhone } from "../components/hooks";
import { Icon } from "../components/icon";
import { Dialog, TextDialog } from "../components/layout";
import { Markdown } from "../components/markdown";
import { Scrollable } from "../components/scrollable";
import { useSharedText } from "../components/shared-text";
import { REACTION_MS } from "../platform/tap-guard";
import { labels } from "../wording";

interface PlanProps {
  state: TaskState;
  ask: Ask;
  /** The unsent comment with which to send it back. */
  comment: string;
  setComment(text?: string): void;
}

export function PlanCard({ state, ask, comment, setComment }: PlanProps) {
  const phone = usePhone();
  const field = useRef<HTMLTextAreaElement>(null);
  const { name, seed } = sharedPlan(ask);
  const shared = useSharedText(state.id, name, field, seed);
  const plan = shared?.read();
  const [dialog, setDialog] = useState<"edit" | "back">();
  const [isFolded, setFolded] = useState(false);
  const [armedFor, arm] = useState<string>();
  const [busy, act] = useAction();
  // A tap that was on its way when another device changed the plan was meant for the old text.
  useEffect(() => {
    const arming = setTimeout(() => arm(plan), REACTION_MS);
    return () => clearTimeout(arming);
  }, [plan]);
  if (!shared || plan === undefined) return null;

  const { owner } = state.term;
  const words = PLAN_WORDING[state.language];
  const title = WORDING[state.language].title.plan("");
  const isSent = [...state.pending.values()].some(
    ({ kind, ctl, author }) => kind === "decision" && ctl.ask === ask.id && author === phone.device.key,
  );
  const decide = (verdict: "once" | "task" | "deny", text?: string) =>
    phone.send(state.id, { kind: "decide", ask: ask.id, verdict, text, plan });
  const button = (label: string, look: string, action: () => unknown, isReady = true) => (
    <button type="button" class={`button ${look}`} disabled={busy || isSent || !isReady} onClick={() => act(action)}>
      {label}
    </button>
  );
  const close = () => setDialog(undefined);
  return (
    <section class={`dock plan${isFolded ? " folded" : ""}`} aria-label={title}>
      <header>
        <h2>
          {title} {plan !== proposedText(ask) && <small>{words.edited}</small>}
        </h2>
        <FoldButton isFolded={isFolded} setFolded={setFolded} />
      </header>
      <Scrollable class="action">
        <div class="card-body">
          <Markdown text={visible(plan)} />
        </div>
      </Scrollable>
      {isSent && (
        <p class="sent" role="status">
          <Icon name="working" />
          {labels.decisionSaved(phone.device.roster.name(owner))}
        </p>
      )}
      {phone.maySteer(owner) && (
        <div class="choices">
          {button(words.choice.edit, "", () => setDialog("edit"))}
          {button(words.choice.once, "primary", () => decide("once"), armedFor === plan)}
          {button(words.choice.back, "", () => setDialog("back"))}
          {ask.record.ctl.grantable && button(words.choice.task, "", () => decide("task"), armedFor === plan)}
        </div>
      )}
      {dialog === "edit" && (
        <Dialog title={words.plan} close={close}>
          <textarea
            ref={field}
            class="field plan-text"
            aria-label={words.plan}
            value={plan}
            onInput={({ currentTarget }) => shared.write(currentTarget.value)}
          />
          <button type="button" class="button primary" onClick={close}>
            {words.editsDone}
          </button>
        </Dialog>
      )}
      {dialog === "back" && (
        <TextDialog
          title={words.whatToChange}
          yes={words.choice.back}
          text={comment}
          setText={setComment}
          submit={(text) => decide("deny", text).then(() => setComment())}
          close={close}
        />
      )}
    </section>
  );
}
