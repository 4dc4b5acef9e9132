/** Where the user types. The text is stored as it is typed, and cleared only once the request is stored. */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { parseLine } from "../../task/commands";
import { openAsks, type TaskState } from "../../task/state";
import { useAction, usePhone, useSaved } from "../hooks";
import { Attach, PickedFiles } from "../parts/files";
import { Icon } from "../parts/icon";
import type { Picked } from "../phone";
import { draftKey } from "../platform/store";
import { say } from "../wording";

export function Composer({ state, onSent }: { state: TaskState; onSent(): void }) {
  const phone = usePhone();
  const [text = "", setText] = useSaved(draftKey(state.id));
  const [files, setFiles] = useState<Picked[]>([]);
  const [busy, act] = useAction();
  const field = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (!field.current) return;
    field.current.style.height = "";
    if (text) field.current.style.height = `${field.current.scrollHeight}px`;
  }, [text]);

  const isEmpty = text.trim() === "" && files.length === 0;
  const send = async () => {
    const attachments = files.map(({ attachment }) => attachment);
    await phone.send(state.id, files.length > 0 ? { kind: "send", text, attachments } : parseLine(text), files);
    // Whatever was typed in the meantime stays.
    const now = field.current?.value ?? text;
    setText(now.startsWith(text) ? now.slice(text.length) : now);
    setFiles((all) => all.filter((file) => !files.includes(file)));
    onSent();
  };
  const submit = (event: Event) => {
    event.preventDefault();
    if (!isEmpty) void act(send);
  };
  const hasKeyboard = () => matchMedia("(pointer: fine)").matches;
  const asked = openAsks(state).some(({ record }) => record.ctl.boundary === null);
  return (
    <form class="composer" onSubmit={submit}>
      <PickedFiles files={files} set={setFiles} />
      <div class="line">
        <Attach add={(more) => setFiles((all) => [...all, ...more])} />
        <textarea
          ref={field}
          rows={1}
          aria-label={say.message}
          placeholder={asked ? say.yourAnswer : say.message}
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
          onKeyDown={(event) =>
            event.key === "Enter" && !event.shiftKey && !event.isComposing && hasKeyboard() && submit(event)
          }
        />
        <button type="submit" class="round primary" aria-label={say.send} disabled={busy || isEmpty}>
          <Icon name="send" />
        </button>
      </div>
    </form>
  );
}
