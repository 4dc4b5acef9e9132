/** What the task would find on this phone, and the button that brings it. */
import { useState } from "preact/hooks";
import { agentOf } from "../../task/outside-agent";
import { plain } from "../../task/plain";
import { isCommand } from "../../task/state";
import { listed } from "../../task/view/environment-change";
import { nameOf } from "../../task/view/status-lines";
import { PHONE_WORDING } from "../../task/wording/phone";
import { useAction, useLoaded, usePhone } from "../hooks";
import { Go } from "../parts/frame";
import { modelSettings, pickedFor } from "../preferences";
import { say, sizeOf } from "../wording";
import { isPending } from "./notices";
import type { Scene } from "./timeline";

export function ContinueHere(scene: Scene) {
  const phone = usePhone();
  const { state } = scene;
  const { owner } = state.term;
  const needsComputer = isCommand(state) || agentOf(state, state.main);
  const isMovable = owner !== phone.device.key && !needsComputer && !state.frozen && state.term.environment;
  const isFree = !state.handoff && !isPending(state, "handoff");
  return isMovable && isFree && phone.maySteer(owner) && phone.isLinked(owner) ? <Offer {...scene} /> : null;
}

function Offer({ state, presence }: Scene) {
  const phone = usePhone();
  const { owning, device } = phone;
  const { store } = device.platform;
  const [busy, act] = useAction();
  const [isPicking, setPicking] = useState(false);
  const [isRefused, setRefused] = useState(false);
  const words = PHONE_WORDING[state.language];
  const owner = nameOf(presence, state.term.owner);
  const { value: settings } = useLoaded(() => modelSettings(store), []);
  const isReady = isSecureContext && !!settings?.model;
  const weigh = async () =>
    phone.call(state.term.owner, "luggage", { task: state.id, picked: await pickedFor(store, state.id) });
  const { value: luggage, error } = useLoaded(
    async () => (isReady ? weigh() : undefined),
    [isReady, isPicking, state.phase],
  );
  if (!settings) return null;

  const files =
    luggage &&
    (luggage.isWhole
      ? `${words.allFiles(luggage.count)} (${sizeOf(luggage.bytes)})`
      : `${words.someFiles(luggage.taken.length, luggage.count, owner)}\n${listed(luggage.taken)}`);
  const pick = () => owning.load().then(() => setPicking(true));
  // The code loads while the owner packs.
  const bring = () =>
    isReady
      ? Promise.all([phone.send(state.id, { kind: "handoff", to: device.key }), owning.load()])
      : setRefused(true);
  return (
    <section class={isReady || isRefused ? "continue told" : "continue"} aria-label={say.thisPhone}>
      {isReady && (
        <ul>
          <li>{plain(files ?? error ?? "…")}</li>
          <li>{words.lacks}</li>
          <li>{words.noApprovals(owner)}</li>
        </ul>
      )}
      {isRefused && <p role="alert">{isSecureContext ? words.noModel : words.insecure}</p>}
      <div>
        {luggage && !luggage.isWhole && (
          <button type="button" class="button small" onClick={() => act(pick)}>
            {say.chooseFiles}
          </button>
        )}
        {isRefused && isSecureContext && (
          <Go to={{ screen: "settings" }} class="button small">
            {say.settings}
          </Go>
        )}
        <button type="button" class="button small" disabled={busy} onClick={() => act(bring)}>
          {say.continueHere}
        </button>
      </div>
      {isPicking && owning.loaded && <owning.loaded.FilesThere state={state} close={() => setPicking(false)} />}
    </section>
  );
}
