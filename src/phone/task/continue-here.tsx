/** The Move to this phone button, with a preview of the files and tools that the task would have on this phone. */

import { useState } from "preact/hooks";
import { agentOf } from "../../task/outside-agent";
import { plain } from "../../task/plain";
import { isCommand } from "../../task/state";
import { listed } from "../../task/view/environment-change";
import { nameOf } from "../../task/view/status-lines";
import { PHONE_WORDING } from "../../task/wording/phone";
import { useAction, useLoaded, usePhone } from "../components/hooks";
import { RouteLink } from "../components/layout";
import { modelSettings, pickedFor, qualifiedModel } from "../preferences";
import { usePickers } from "../use-pickers";
import { labels, sizeOf } from "../wording";
import { isPending } from "./notices";
import type { TaskProps } from "./props";

export function ContinueHere(taskProps: TaskProps) {
  const phone = usePhone();
  const { state } = taskProps;
  const { owner } = state.term;
  const needsComputer = isCommand(state) || agentOf(state, state.main);
  const isMovable = owner !== phone.device.key && !needsComputer && !state.frozen && state.term.environment;
  const isFree = !state.handoff && !isPending(state, "handoff");
  return isMovable && isFree && phone.maySteer(owner) && phone.isLinked(owner) ? <Offer {...taskProps} /> : null;
}

function Offer({ state, presence }: TaskProps) {
  const phone = usePhone();
  const { hostLoader, device } = phone;
  const { store } = device.platform;
  const [busy, act] = useAction();
  const { pickers, open, close } = usePickers();
  const [isRefused, setRefused] = useState(false);
  const words = PHONE_WORDING[state.language];
  const owner = nameOf(presence, state.term.owner);
  const { value: settings } = useLoaded(() => modelSettings(store), []);
  const isReady = isSecureContext && !!settings?.model;
  const fetchPreview = async () =>
    phone.call(state.term.owner, "phone-files", { task: state.id, picked: await pickedFor(store, state.id) });
  const { value: preview, error } = useLoaded(
    async () => (isReady ? fetchPreview() : undefined),
    [isReady, pickers, state.phase],
  );
  if (!settings) return null;

  const files =
    preview &&
    (preview.isWhole
      ? `${words.allFiles(preview.count)} (${sizeOf(preview.bytes)})`
      : `${words.someFiles(preview.taken.length, preview.count, owner)}\n${listed(preview.taken)}`);

  const model = qualifiedModel(settings.model);
  // The code loads while the owner packs.
  const handOffHere = () =>
    isReady
      ? Promise.all([phone.send(state.id, { kind: "handoff", to: device.key, model }), hostLoader.load()])
      : setRefused(true);
  return (
    <section class={isReady || isRefused ? "continue told" : "continue"} aria-label={labels.thisPhone}>
      {isReady && (
        <ul>
          <li>{plain(files ?? error ?? "…")}</li>
          <li>{plain(words.goesOnWith(model))}</li>
          <li>{words.lacks}</li>
          <li>{words.noApprovals(owner)}</li>
        </ul>
      )}
      {isRefused && <p role="alert">{isSecureContext ? words.noModel : words.insecure}</p>}
      <div>
        {preview && !preview.isWhole && (
          <button type="button" class="button small" onClick={open}>
            {labels.chooseFiles}
          </button>
        )}
        {isRefused && isSecureContext && (
          <RouteLink to={{ screen: "settings" }} class="button small">
            {labels.settings}
          </RouteLink>
        )}
        <button type="button" class="button small" disabled={busy} onClick={() => act(handOffHere)}>
          {labels.continueHere}
        </button>
      </div>
      {pickers && <pickers.FilesThere state={state} close={close} />}
    </section>
  );
}
