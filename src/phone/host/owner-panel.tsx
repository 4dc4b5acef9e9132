/** What a task's screen shows while this phone owns the task: the way back, and a step's need for the user's hand. */
import { useState } from "preact/hooks";
import { messageOf } from "../../../sync/refusal";
import { plain, visible } from "../../task/plain";
import { openAsks, type TaskState } from "../../task/state";
import { useAction, usePhone, useSignal } from "../hooks";
import { useUrl } from "../parts/files";
import { Conflicts } from "../task/conflicts";
import { language, say } from "../wording";
import { OWNING_SAYINGS } from "../wording/owning";
import type { Runner } from ".";
import type { Errand } from "./user-actions";

const words = () => OWNING_SAYINGS[language];

interface Props {
  state: TaskState;
  runner: Runner;
}

export function Custody({ state, runner }: Props) {
  const { errands } = runner.site;
  useSignal(errands.changed);
  const errand = [...errands.open].find(({ task }) => task === state.id);
  if (errand) return <ErrandDock key={errand} errand={errand} />;
  const asks = openAsks(state);
  return (
    <>
      {!state.handoff && (
        <div class="rows settling">
          <Conflicts state={state} />
        </div>
      )}
      {!state.handoff && asks.length === 0 && (
        <div class="strip">
          <HandBackButtons state={state} runner={runner} look="button small" />
        </div>
      )}
    </>
  );
}

export function HandBackButtons({ state, runner, look }: Props & { look: string }) {
  const phone = usePhone();
  const [busy, act] = useAction();
  const { handBack } = runner;
  useSignal(handBack.changed);
  const home = state.terms.findLast(({ owner }) => phone.computers.includes(owner))?.owner ?? phone.computers[0];
  const waiting = handBack.targetOf(state.id);
  const to = waiting ?? home;
  if (!to) return null;
  const name = phone.device.roster.name(to);
  const isAway = !phone.isLinked(to);
  const note = waiting ? words().goesBack(name) : isAway ? words().whenReachable(name) : words().runsHere;
  const press = () => (waiting ? handBack.cancel(state.id) : handBack.wish(state, to));
  return (
    <>
      <p role="status">{note}</p>
      <button type="button" class={waiting ? "button small" : look} disabled={busy} onClick={() => act(press)}>
        {waiting ? words().keepHere : words().handBack(name)}
      </button>
    </>
  );
}

function ErrandDock({ errand }: { errand: Errand }) {
  const [, act] = useAction();
  const { job, refusal, finish } = errand;
  const skip = () =>
    finish({
      ok: false,
      text: refusal ? "The permission was refused, and the user went on without it." : "The user chose not to.",
    });
  const title = words().errand[job.kind];
  const take = async (input: HTMLInputElement) => {
    const [photo] = input.files ?? [];
    input.value = "";
    if (photo && job.kind === "photo") finish(await job.take(photo));
  };
  return (
    <section class="dock errand" aria-label={title}>
      <h2>{title}</h2>
      {refusal && <p role="alert">{plain(refusal)}</p>}
      {job.kind === "share" && <Sharing file={job.file} finish={finish} />}
      {job.kind === "photo" && (
        <label class="button primary attach">
          {words().choosePhoto}
          <input type="file" accept="image/*" onChange={({ currentTarget }) => act(() => take(currentTarget))} />
        </label>
      )}
      {job.kind === "location" && refusal && (
        <button type="button" class="button primary" onClick={job.retry}>
          {say.tryAgain}
        </button>
      )}
      <button type="button" class="button" onClick={skip}>
        {words().goOnWithout}
      </button>
    </section>
  );
}

function Sharing({ file, finish }: { file: File } & Pick<Errand, "finish">) {
  const [refusal, setRefusal] = useState<string>();
  const url = useUrl(file);
  const files = [file];
  const share = () =>
    navigator.share({ files }).then(
      () => finish({ ok: true, text: `The user shared ${file.name}.` }),
      // Closing the share sheet is no decision yet.
      (error) => setRefusal(error?.name === "AbortError" ? undefined : words().shareRefused(messageOf(error))),
    );
  const saved = () => setTimeout(() => finish({ ok: true, text: `${file.name} was handed to the browser to save.` }));
  return (
    <>
      <p role={refusal ? "alert" : undefined}>{refusal ?? visible(file.name)}</p>
      {navigator.canShare?.({ files }) && (
        <button type="button" class="button primary" onClick={share}>
          {words().share}
        </button>
      )}
      <a class="button primary" href={url} download={file.name} onClick={saved}>
        {words().saveFile}
      </a>
    </>
  );
}
