/** The user's messages to a task, each with its delivery state and, until it is used, edit and withdraw buttons. */
import { useState } from "preact/hooks";
import { plain } from "../../task/plain";
import { attachmentsOf, type Input, textOf } from "../../task/state";
import { nameOf, relayLine } from "../../task/view/status-lines";
import { WORDING } from "../../task/wording";
import { StoredFile } from "../components/files";
import { useAction, usePhone } from "../components/hooks";
import { TextDialog } from "../components/layout";
import { labels } from "../wording";
import { useReplies } from "./drafts";
import type { TaskProps } from "./props";

export function Message({ state, presence, input }: TaskProps & { input: Input }) {
  const phone = usePhone();
  const [editing, setEditing] = useState(false);
  const [busy, act] = useAction();
  const words = WORDING[state.language];
  const pending = [...state.pending.values()];
  const revision = pending.findLast((request) => request.kind === "revise" && request.ctl.input === input.id);
  const retracting = pending.some((request) => request.kind === "retract" && request.ctl.input === input.id);
  const unused = input.state === "queued" || input.state === "received";
  const revised = unused && revision?.kind === "revise" ? revision.body?.text : undefined;
  const text = revised ?? textOf(input);
  const mark = unused && retracting ? labels.withdrawing : words.input[revised === undefined ? input.state : "queued"];
  const { author } = input.source;
  const relayed = relayLine(state, input.latest, presence);
  return (
    <div class={`message ${input.state}${relayed ? " relayed" : ""}`}>
      {text && <div class="bubble">{plain(text)}</div>}
      {attachmentsOf(input.source).map((file) => (
        <StoredFile key={file.hash} task={state.id} file={file} look="chip" />
      ))}
      <p class="meta">
        {unused && !retracting && phone.maySteer(state.term.owner) && (
          <>
            <button type="button" onClick={() => setEditing(true)}>
              {labels.edit}
            </button>
            <button
              type="button"
              disabled={busy}
              onClick={() => act(() => phone.send(state.id, { kind: "retract", input: input.id }))}
            >
              {labels.withdraw}
            </button>
          </>
        )}
        {(relayed || author !== presence.self) && <span>{relayed ?? nameOf(presence, author)} ·</span>}
        <span>{mark}</span>
      </p>
      {editing && unused && <Correction task={state.id} input={input.id} text={text} close={() => setEditing(false)} />}
    </div>
  );
}

function Correction({ task, input, text, close }: { task: string; input: string; text: string; close(): void }) {
  const phone = usePhone();
  const [texts, save] = useReplies(task);
  const submit = async (next: string) => {
    await phone.send(task, { kind: "revise", input, text: next });
    save(input);
  };
  return (
    <TextDialog
      title={labels.editInput}
      text={texts[input] ?? text}
      setText={(next) => save(input, next === text ? undefined : next)}
      yes={labels.save}
      {...{ submit, close }}
    />
  );
}

/** Input that the model has not had. Withdrawn input stays in view until later input has been used. */
export function UnusedInputs({ state, presence }: TaskProps) {
  const inputs = [...state.inputs.values()].filter(({ source }) => source.body !== null);
  const lastUsed = inputs.findLastIndex((input) => input.state === "used");
  const shown = inputs.filter(
    (input, index) => input.state !== "used" && (input.state !== "withdrawn" || index > lastUsed),
  );
  return (
    <>
      {shown.map((input) => (
        <Message key={input.id} state={state} presence={presence} input={input} />
      ))}
    </>
  );
}
