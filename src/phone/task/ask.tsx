/** The card of an open approval or question. It stays until the owner has confirmed the decision. */

import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Task } from "../../agent/device/loaded-task";
import type { Ctl } from "../../task/records";
import { type Ask, needsComputer } from "../../task/state";
import { type ShownCard, showCard } from "../../task/view/card";
import { Code } from "../components/code";
import { FoldButton } from "../components/fold-button";
import { useAction, usePhone } from "../components/hooks";
import { Icon } from "../components/icon";
import { TextDialog } from "../components/layout";
import { Markdown } from "../components/markdown";
import { Scrollable } from "../components/scrollable";
import { REACTION_MS } from "../platform/tap-guard";
import { INSTRUCT, labels } from "../wording";
import { useReplies } from "./drafts";
import { HandBackButtons } from "./owner-panel";

const LOOK_MS = 1000;

/** Only a question is Markdown: what is approved is shown exactly. */
export function CardBody({ card, isQuestion }: { card: ShownCard; isQuestion?: boolean }) {
  return (
    <div class="card-body">
      <div class="vital">
        {isQuestion ? (
          <Markdown text={card.action} />
        ) : card.format === "text" ? (
          <p class="verbatim">{card.action}</p>
        ) : (
          <Code text={card.action} diff={card.format === "diff"} />
        )}
      </div>
      <dl>
        {card.rows.map(({ field, label, text }) => (
          <div key={field} class={field}>
            <dt>{label}</dt>
            <dd>{text}</dd>
          </div>
        ))}
      </dl>
    </div>
  );
}

interface AskProps {
  task: Task;
  ask: Ask;
  /** Above the title. */
  children?: ComponentChildren;
  /** After the card's text, where it takes no room from the agent's explanation. */
  footer?: ComponentChildren;
}

export function AskCard({ task, ask, children, footer }: AskProps) {
  const phone = usePhone();
  const { device } = phone;
  const [armed, setArmed] = useState(false);
  const [instructing, setInstructing] = useState(false);
  const [isFolded, setFolded] = useState(false);
  const [instructions, saveInstruction] = useReplies(task.id);
  const [busy, act] = useAction();
  useEffect(() => {
    const look = () => {
      if (!document.hidden && phone.isLinked(task.state.term.owner))
        device.renewExpiredAsks(task).catch((error) => device.platform.report("renewing an ask", error));
    };
    look();
    const looking = setInterval(look, LOOK_MS);
    // Unlike the guard on taps, this also holds for a mouse and a keyboard.
    const arming = setTimeout(() => setArmed(true), REACTION_MS);
    return () => {
      clearInterval(looking);
      clearTimeout(arming);
    };
  }, []);

  const { state } = task;
  const { body, ctl } = ask.record;
  const card = useMemo(() => body && showCard(body.card), [body]);
  if (!body || !card) return null;
  // What a grant covers stays beside its button, however long the action is.
  const trust = card.rows.find(({ field }) => field === "trust");
  const isQuestion = ctl.boundary === null;
  const isDelegated = ask.call.run !== state.main;
  const rows = card.rows.filter((row) => (isQuestion ? isDelegated && row.field === "asker" : row !== trust));
  // Which sub-agent asks is the first thing to know.
  if (isDelegated) rows.sort((a, b) => Number(b.field === "asker") - Number(a.field === "asker"));
  const runtime = state.term.owner === device.key && needsComputer(ask) ? phone.hostLoader.runtime : undefined;
  const sent = [...state.pending.values()].find(
    (request) => request.kind === "decision" && request.ctl.ask === ask.id && request.author === device.key,
  );
  const decide = (verdict: Ctl<"decision">["verdict"], text?: string) =>
    phone.send(task.id, { kind: "decide", ask: ask.id, verdict, text });
  const button = (verdict: "once" | "task" | "deny", look: string) => (
    <button
      type="button"
      class={`button ${look}`}
      disabled={!armed || busy || (sent?.kind === "decision" && (verdict !== "deny" || sent.ctl.verdict === "deny"))}
      onClick={() => act(() => decide(verdict))}
    >
      {card.choice[verdict]}
    </button>
  );
  return (
    <section
      class={`dock ask${isQuestion ? " question" : ""}${isFolded ? " folded" : ""}`}
      aria-label={card.title}
      lang={body.card.language}
    >
      {children}
      <header>
        <h2>{card.title}</h2>
        <FoldButton isFolded={isFolded} setFolded={setFolded} />
      </header>
      <Scrollable class="action" warning={isQuestion ? undefined : labels.actionGoesOn}>
        <CardBody card={{ ...card, rows }} isQuestion={isQuestion} />
        {footer}
      </Scrollable>
      {sent && (
        <p class="sent" role="status">
          <Icon name="working" />
          {labels.decisionSaved(device.roster.name(state.term.owner))}
        </p>
      )}
      {!isQuestion && phone.maySteer(state.term.owner) && (
        <div class="choices">
          {trust && <p class="note">{`${trust.label}: ${trust.text}`}</p>}
          {button("deny", "danger")}
          {button("once", "primary")}
          <button type="button" class="button quiet" disabled={!!sent} onClick={() => setInstructing(true)}>
            {INSTRUCT[body.card.language]}
          </button>
          {ctl.grantable && button("task", "")}
        </div>
      )}
      {runtime && (
        <div class="strip">
          <HandBackButtons state={state} runtime={runtime} look="button small primary" />
        </div>
      )}
      {instructing && (
        <TextDialog
          title={card.choice.instruct}
          yes={card.choice.instruct}
          text={instructions[ask.id] ?? ""}
          setText={(text) => saveInstruction(ask.id, text)}
          submit={(text) => decide("deny", text).then(() => saveInstruction(ask.id))}
          close={() => setInstructing(false)}
        />
      )}
    </section>
  );
}
