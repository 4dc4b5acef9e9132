/** The screen before a handoff: what will differ on the target, and the grants to give there. */
import { useState } from "preact/hooks";
import { askPreview } from "../../agent/handoff/preview";
import type { Boundary } from "../../task/boundary";
import { plain } from "../../task/plain";
import type { TaskState } from "../../task/state";
import { grantChoices, previewLines } from "../../task/view/handoff-preview";
import { HANDOFF_PREVIEW_WORDING } from "../../task/wording/handoff-preview";
import { useAction, useLoaded, usePhone } from "../components/hooks";
import { Dialog, Switch } from "../components/layout";
import { labels, language } from "../wording";

const words = HANDOFF_PREVIEW_WORDING[language];

interface Props {
  state: TaskState;
  to: string;
  name: string;
}

export function HandoffAction(props: Props) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="row action primary" onClick={() => setOpen(true)}>
        {labels.handOff(props.name)}
      </button>
      {isOpen && <HandoffDialog {...props} close={() => setOpen(false)} />}
    </>
  );
}

function HandoffDialog({ state, to, name, close }: Props & { close(): void }) {
  const phone = usePhone();
  const [allow, setAllow] = useState<Boundary[]>([]);
  const [busy, act] = useAction();
  const { value: preview, error } = useLoaded(() => askPreview(phone.device, { task: state.id, to }), [state.id, to]);
  const lines = preview ? previewLines(state, { to, name }, preview, language) : [];
  const choices = preview || error ? grantChoices(state, { to, name }, preview, language) : [];
  const chosen = choices.flatMap(({ boundary }) => (allow.includes(boundary) ? boundary : []));
  const confirm = () => phone.send(state.id, { kind: "handoff", to, allow: chosen }).then(close);
  return (
    <Dialog title={labels.handOff(name)} holdsChoices={allow.length > 0} close={close}>
      {!preview && <p role={error ? "alert" : "status"}>{plain(error ?? words.checking(name))}</p>}
      {lines.map(({ text, isWarning }) => (
        <p key={text} role={isWarning ? "alert" : undefined} class={isWarning ? undefined : "note"}>
          {plain(text)}
        </p>
      ))}
      {choices.length > 0 && (
        <>
          <p>{words.choose(name)}</p>
          <div class="rows">
            {choices.map(({ boundary, label }) => (
              <Switch
                key={boundary}
                label={label}
                on={allow.includes(boundary)}
                set={(on) => setAllow([...allow.filter((one) => one !== boundary), ...(on ? [boundary] : [])])}
              />
            ))}
          </div>
        </>
      )}
      <button type="button" class="button solid primary" disabled={busy} onClick={() => act(confirm)}>
        {labels.confirm}
      </button>
    </Dialog>
  );
}
