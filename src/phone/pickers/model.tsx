/** `/model` with no name: the models that the task's owner can use. */
import { useState } from "preact/hooks";
import { listModels } from "../../agent/device/model-lists";
import type { TaskState } from "../../task/state";
import { MODEL_LIST_WORDING } from "../../task/wording/model-list";
import { useAction, useLoaded, usePhone } from "../components/hooks";
import { Icon } from "../components/icon";
import { Dialog } from "../components/layout";
import { labels, language } from "../wording";
import { ModelRows } from "./model-rows";

export function ModelPicker({ state, close }: { state: TaskState; close(): void }) {
  const phone = usePhone();
  const [typed, setTyped] = useState("");
  const [, act] = useAction();
  const query = { task: state.id, owner: state.term.owner, language };
  const { value, error } = useLoaded(
    () => listModels(phone.device, query, phone.hostLoader.host.models),
    [query.owner],
  );
  const { filter } = MODEL_LIST_WORDING[language];
  const pick = (name: string) => act(() => phone.send(state.id, { kind: "model", name }).then(close));
  return (
    <Dialog title={labels.model} close={close}>
      <input
        class="field"
        type="search"
        autocapitalize="off"
        aria-label={filter}
        placeholder={filter}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      />
      {error && <p role="alert">{error}</p>}
      {value ? <ModelRows models={value} {...{ typed, pick }} /> : !error && <Icon name="working" />}
    </Dialog>
  );
}
