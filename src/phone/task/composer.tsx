/** A task's message field. The draft is stored and shared as it is typed, and cleared only once the request is stored. */

import { useRef } from "preact/hooks";
import { asksForModels, type Command, parseLine } from "../../task/commands";
import { isAssistantCommand } from "../../task/messages/assistant";
import { isPlan, sharedPlan } from "../../task/plan";
import type { Ask, TaskState } from "../../task/state";
import { PLAN_WORDING } from "../../task/wording/plan";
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
import { useLateReplies, useMessageDraft, useMissedEditsNotice } from "./drafts";

/** `shown` is the ask on the screen. Of several questions, only that one is answered. A reply to a plan sends it back. */
export function Composer({ state, shown, onSent }: { state: TaskState; shown?: Ask; onSent(): void }) {
  const phone = usePhone();
  const field = useRef<HTMLTextAreaElement>(null);
  const draft = useMessageDraft(state.id, field);
  const { text } = draft;
  useLateReplies(state);
  useMissedEditsNotice(state, text);
  const picked = useSavedFiles(draftKey(state.id));
  const files = picked.all;
  /** The question that the text is an answer to: the one that was open when it was begun. */
  const [begunFor, setBegunFor] = useSaved(`${draftKey(state.id)} answers`);
  const { pickers, open, close } = usePickers();
  const [busy, act] = useAction();

  const isAnswered = [...state.pending.values()].some((sent) => sent.kind === "decision" && sent.ctl.ask === shown?.id);
  const plan = shown && isPlan(shown) ? shown : undefined;
  const question = (plan || shown?.record.ctl.boundary === null) && !isAnswered ? shown?.id : undefined;
  const asked = text === "" || begunFor === question ? question : undefined;
  const setText = (next: string) => {
    const aim = next === "" ? "" : text === "" ? (question ?? "") : begunFor;
    if (aim !== undefined && aim !== begunFor) setBegunFor(aim);
    draft.set(next);
  };
  const replyTo = async (ask: string, text: string): Promise<Command> => {
    if (!plan) return { kind: "decide", ask, verdict: "answer", text };
    const { name, seed } = sharedPlan(plan);
    const { doc, close } = await (await phone.device.texts()).hold(state.id);
    const asShown = doc.text(name, seed).read();
    close();
    return { kind: "decide", ask, verdict: "deny", text, plan: asShown };
  };
  const sendMessage = async (message: Extract<Command, { kind: "send" }>) => {
    const attachments = files.length > 0 ? files.map(({ attachment }) => attachment) : undefined;
    if (!asked || message.now || message.plan)
      return phone.send(state.id, { ...message, attachments, queue: true }, files);
    // An answer holds only words, so its files go ahead of it as input.
    if (attachments) await phone.send(state.id, { kind: "send", text: "", attachments }, files);
    const words = message.text.trim() || files.map(({ attachment }) => attachment.name).join(", ");
    await phone.send(state.id, await replyTo(asked, words));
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
    const command = parseLine(text);
    await (command.kind === "send" ? sendMessage(command) : phone.send(state.id, command));
    taken.remove();
    // After a command, the files wait for the next message.
    if (command.kind === "send" && files.length > 0) await picked.remove(files);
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
            placeholder={!asked ? labels.message : plan ? PLAN_WORDING[state.language].choice.back : labels.yourAnswer}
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
