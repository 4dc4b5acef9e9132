/** A task's message field. The draft is stored and shared as it is typed, and cleared only once the request is stored. */

import { useRef } from "preact/hooks";
import { asksForModels, type Command, parseLine } from "../../task/commands";
import { isAssistantCommand } from "../../task/messages/assistant";
import type { Ask, TaskState } from "../../task/state";
import { openAssistantWith } from "../assistant-line";
import { CommandMenu } from "../command-menu";
import { Attach, AttachScreen, PickedFiles } from "../components/files";
import { useAction, usePhone } from "../components/hooks";
import { Icon } from "../components/icon";
import { MessageField } from "../components/message-field";
import { useSaved, useSavedFiles } from "../components/saved";
import { draftKey } from "../platform/database";
import { usePickers } from "../use-pickers";
import { labels } from "../wording";
import { useLateReplies, useMessageDraft } from "./drafts";

/** `shown` is the ask on the screen. Of several questions, only that one is answered. */
export function Composer({ state, shown, onSent }: { state: TaskState; shown?: Ask; onSent(): void }) {
  const phone = usePhone();
  const field = useRef<HTMLTextAreaElement>(null);
  const draft = useMessageDraft(state.id, field);
  useLateReplies(state);
  const { text } = draft;
  const picked = useSavedFiles(draftKey(state.id));
  const files = picked.all;
  /** The question that the text is an answer to: the one that was open when it was begun. */
  const [begunFor, setBegunFor] = useSaved(`${draftKey(state.id)} answers`);
  const { pickers, open, close } = usePickers();
  const [busy, act] = useAction();

  const isAnswered = [...state.pending.values()].some((sent) => sent.kind === "decision" && sent.ctl.ask === shown?.id);
  const question = shown?.record.ctl.boundary === null && !isAnswered ? shown.id : undefined;
  const asked = text === "" || begunFor === question ? question : undefined;
  const setText = (next: string) => {
    const aim = next === "" ? "" : text === "" ? (question ?? "") : begunFor;
    if (aim !== undefined && aim !== begunFor) setBegunFor(aim);
    draft.set(next);
  };
  const aimed = (command: Command): Command => {
    if (command.kind !== "send" || command.queue || command.now || command.plan) return command;
    return asked ? { kind: "decide", ask: asked, verdict: "answer", text: command.text } : { ...command, queue: true };
  };
  const isEmpty = text.trim() === "" && files.length === 0;
  const send = async () => {
    const taken = draft.take();
    if (!taken) return;
    const { text } = taken;
    if (isAssistantCommand(text.trim())) {
      setText("");
      return openAssistantWith(
        phone.computers.find((key) => key === state.term.owner) ?? phone.computers[0] ?? "",
        text,
      );
    }
    if (asksForModels(text)) {
      setText("");
      return open();
    }
    const attachments = files.map(({ attachment }) => attachment);
    if (files.length === 0) await phone.send(state.id, aimed(parseLine(text)));
    else await phone.send(state.id, { kind: "send", text: asked ? "" : text, attachments }, files);
    // An answer holds only words, so its files go ahead of it as input.
    const words = text.trim() || attachments.map(({ name }) => name).join(", ");
    if (asked && files.length > 0) await phone.send(state.id, aimed({ kind: "send", text: words }));
    taken.remove();
    if (files.length > 0) await picked.remove(files);
    onSent();
  };
  const submit = (event: Event) => {
    event.preventDefault();
    if (!isEmpty) void act(send);
  };
  return (
    <>
      {pickers && <pickers.ModelPicker state={state} close={close} />}
      <form class="composer" onSubmit={submit}>
        <CommandMenu task={state.id} owner={state.term.owner} {...{ text, setText }} />
        {question && !asked && (
          <p class="meta aim">
            <span>{labels.notTheAnswer}</span>
            <button type="button" onClick={() => setBegunFor(question)}>
              {labels.useAsAnswer}
            </button>
          </p>
        )}
        <PickedFiles files={picked} />
        <div class="line">
          <Attach add={picked.add} />
          {state.term.owner !== phone.device.key && <AttachScreen computer={state.term.owner} add={picked.add} />}
          <MessageField
            {...{ field, text, setText, submit }}
            placeholder={asked ? labels.yourAnswer : labels.message}
          />
          <button
            type="submit"
            class="round primary"
            aria-label={labels.send}
            disabled={busy || isEmpty || !draft.isRead}
          >
            <Icon name="send" />
          </button>
        </div>
      </form>
    </>
  );
}
