/** Web Push: turning it on for every computer, testing it from one, and how that one's last delivery went. */
import { useState } from "preact/hooks";
import { unbase64 } from "../../../sync/bytes";
import { Refusal } from "../../../sync/refusal";
import { Subscription } from "../../task/messages/peer-calls";
import { plain } from "../../task/plain";
import { useAction, useLoaded, usePhone } from "../components/hooks";
import { Group } from "../components/layout";
import { newSenderKeys } from "../push";
import { labels, timeOf } from "../wording";

const pushManager = async () => (await navigator.serviceWorker.ready).pushManager;

export function Notifications({ computer }: { computer: string }) {
  if (isSecureContext && "PushManager" in window) return <Push computer={computer} />;
  return (
    <Group title={labels.notifications}>
      <p class="row muted">{isSecureContext ? labels.pushNeedsInstall : labels.pushNeedsHttps}</p>
    </Group>
  );
}

function Push({ computer }: { computer: string }) {
  const phone = usePhone();
  const [round, setRound] = useState(0);
  const [busy, act] = useAction();
  const { value: status, error } = useLoaded(async () => {
    const { subscribed, last } = await phone.call(computer, "push-status");
    // The browser can end a subscription without telling the computer.
    return { last, on: subscribed && (await (await pushManager()).getSubscription()) !== null };
  }, [round, phone.isLinked(computer)]);

  const turnOn = async () => {
    // Asked first: Safari allows the question only in direct answer to a tap.
    if ((await Notification.requestPermission()) !== "granted") throw new Refusal(labels.pushBlocked);
    const sender = await newSenderKeys();
    const applicationServerKey = unbase64(sender.publicKey);
    const manager = await pushManager();
    await (await manager.getSubscription())?.unsubscribe();
    const subscription = await manager.subscribe({ userVisibleOnly: true, applicationServerKey });
    await phone.setPush({ ...Subscription.parse(subscription.toJSON()), sender });
  };
  const turnOff = async () => {
    await phone.setPush(null);
    await (await (await pushManager()).getSubscription())?.unsubscribe();
  };
  const row = (label: string, action: () => Promise<unknown>) => (
    <button
      type="button"
      class="row action"
      disabled={busy}
      onClick={() => act(() => action().finally(() => setRound(round + 1)))}
    >
      {label}
    </button>
  );
  const last = status?.last;
  return (
    <Group title={labels.notifications} note={labels.pushText}>
      {!status && <p class="row muted">{error ?? "…"}</p>}
      {last && (
        <p class={last.error ? "row danger" : "row muted"} role="status">
          {last.error ? labels.pushFailed(timeOf(last.at), plain(last.error)) : labels.pushSent(timeOf(last.at))}
        </p>
      )}
      {status?.on && row(labels.pushTest, () => phone.call(computer, "push-test"))}
      {status && (status.on ? row(labels.pushOff, turnOff) : row(labels.pushOn, turnOn))}
    </Group>
  );
}
