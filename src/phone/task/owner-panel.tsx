/** Shown while this phone owns the task: the hand-back button, and the prompt of a step that waits for a tap. */
import { useState } from "preact/hooks";
import { messageOf } from "../../../sync/refusal";
import { plain, visible } from "../../task/plain";
import { openAsks, type TaskState } from "../../task/state";
import { useUrl } from "../components/files";
import { useAction, usePhone, useSignal } from "../components/hooks";
import type { PhoneRuntime } from "../host/runtime";
import type { UserAction } from "../host/user-actions";
import { labels, language } from "../wording";
import { OWNER_LABELS } from "../wording/owner";

const words = OWNER_LABELS[language];

interface Props {
  state: TaskState;
  runtime: PhoneRuntime;
}

export function OwnerPanel({ state, runtime }: Props) {
  const { userActions } = runtime.context;
  useSignal(userActions.changed);
  const userAction = [...userActions.open].find(({ task }) => task === state.id);
  if (userAction) return <UserActionDock key={userAction} userAction={userAction} />;
  if (state.handoff || openAsks(state).length > 0) return null;
  return (
    <div class="strip hand-back">
      <HandBackButtons state={state} runtime={runtime} look="button small" />
    </div>
  );
}

export function HandBackButtons({ state, runtime, look }: Props & { look: string }) {
  const phone = usePhone();
  const [busy, act] = useAction();
  const { handBack } = runtime;
  useSignal(handBack.changed);
  const home = state.terms.findLast(({ owner }) => phone.computers.includes(owner))?.owner ?? phone.computers[0];
  const waiting = handBack.targetOf(state.id);
  const to = waiting ?? home;
  if (!to) return null;
  const name = phone.device.roster.name(to);
  const isAway = !phone.isLinked(to);
  const note = waiting ? words.goesBack(name) : isAway ? words.whenReachable(name) : words.runsHere;
  const press = () => (waiting ? handBack.cancel(state.id) : handBack.request(state, to));
  return (
    <>
      <p role="status">{note}</p>
      <button type="button" class={waiting ? "button small" : look} disabled={busy} onClick={() => act(press)}>
        {waiting ? words.keepHere : words.handBack(name)}
      </button>
    </>
  );
}

function UserActionDock({ userAction }: { userAction: UserAction }) {
  const [, act] = useAction();
  const { request, refusal, finish } = userAction;
  const skip = () =>
    finish({
      ok: false,
      text: refusal ? "The permission was refused, and the user went on without it." : "The user chose not to.",
    });
  const title = words.userAction[request.kind];
  const take = async (input: HTMLInputElement) => {
    const [photo] = input.files ?? [];
    input.value = "";
    if (photo && request.kind === "photo") finish(await request.take(photo));
  };
  return (
    <section class="dock user-action" aria-label={title}>
      <h2>{title}</h2>
      {refusal && <p role="alert">{plain(refusal)}</p>}
      {request.kind === "share" && <Sharing file={request.file} finish={finish} />}
      {request.kind === "photo" && (
        <label class="button primary attach">
          {words.choosePhoto}
          <input type="file" accept="image/*" onChange={({ currentTarget }) => act(() => take(currentTarget))} />
        </label>
      )}
      {request.kind === "location" && refusal && (
        <button type="button" class="button primary" onClick={request.retry}>
          {labels.tryAgain}
        </button>
      )}
      <button type="button" class="button" onClick={skip}>
        {words.goOnWithout}
      </button>
    </section>
  );
}

function Sharing({ file, finish }: { file: File } & Pick<UserAction, "finish">) {
  const [refusal, setRefusal] = useState<string>();
  const url = useUrl(file);
  const files = [file];
  const share = () =>
    navigator.share({ files }).then(
      () => finish({ ok: true, text: `The user shared ${file.name}.` }),
      // Closing the share sheet is no decision yet.
      (error) => setRefusal(error?.name === "AbortError" ? undefined : words.shareRefused(messageOf(error))),
    );
  const saved = () => setTimeout(() => finish({ ok: true, text: `${file.name} was handed to the browser to save.` }));
  return (
    <>
      <p role={refusal ? "alert" : undefined}>{refusal ?? visible(file.name)}</p>
      {navigator.canShare?.({ files }) && (
        <button type="button" class="button primary" onClick={share}>
          {words.share}
        </button>
      )}
      <a class="button primary" href={url} download={file.name} onClick={saved}>
        {words.saveFile}
      </a>
    </>
  );
}
