/** This phone's pairings, its notifications, and the separate ways to take things back. */
import { useState } from "preact/hooks";
import { shortId } from "../../task/commands";
import type { PassView } from "../../task/messages/peer-calls";
import { plain } from "../../task/plain";
import { liveGrants } from "../../task/policy/policy";
import { grantLabel } from "../../task/view/card";
import { useLoaded, usePhone, useTask } from "../hooks";
import { Confirmed, Fact, Group, Screen } from "../parts/frame";
import { Icon } from "../parts/icon";
import { Deletions } from "../task/notices";
import { say, shared, timeOf } from "../wording";
import { ModelForm } from "./model";
import { Notifications } from "./notifications";
import { type Pair, PairForm } from "./pairing";

const RECENT_DELETIONS = 5;

export function Settings({ pair }: { pair: Pair }) {
  const phone = usePhone();
  const { roster, self, taskCache } = phone.device;
  // A browser gives an origin one subscription, so it goes to the computer that serves the page.
  const server = phone.computers.find((key) => roster.allowed[key]?.url === location.origin) ?? phone.computers[0];
  const deleted = [...taskCache.summaries.values()]
    .filter(({ forgotten }) => forgotten)
    .sort((a, b) => b.updatedAt - a.updatedAt);
  const owned = phone.device.list().filter(({ owner }) => owner === self.card.key);
  const warning = owned.length > 0 ? ` ${say.ownsTasks(owned.length)}` : "";
  const thenRestart = (action: () => Promise<void>) => async () => {
    await action();
    history.replaceState(null, "", "/");
    location.reload();
  };
  return (
    <Screen title={say.settings} parent={{ screen: "list" }}>
      <div class="page">
        {phone.computers.map((key) => (
          <Computer key={key} computer={key} />
        ))}
        <ModelForm />
        {server && <Notifications computer={server} />}
        {deleted.slice(0, RECENT_DELETIONS).map(({ id }) => (
          <DeletedTask key={id} id={id} />
        ))}
        <Group title={say.pairAnother}>
          <PairForm pair={pair} />
        </Group>
        <Group title={say.thisPhone} note={isSecureContext ? undefined : say.plainHttp}>
          <Fact label={self.card.name} value={shortId(self.card.key)} />
          <Confirmed
            label={say.deleteKey}
            text={say.deleteKeyText + warning}
            yes={say.delete}
            action={thenRestart(() => phone.deleteKey())}
          />
          <Confirmed
            label={say.erase}
            text={say.eraseText + warning}
            yes={say.delete}
            action={thenRestart(() => phone.erase())}
          />
        </Group>
      </div>
    </Screen>
  );
}

function Computer({ computer }: { computer: string }) {
  const phone = usePhone();
  const { roster } = phone.device;
  const name = roster.name(computer);
  const { url, granted } = roster.allowed[computer] ?? {};
  const linked = phone.isLinked(computer);
  const bar = phone.passes.bar(computer);
  return (
    <>
      <Group>
        <div class="row">
          <Icon name="computer" />
          <div class="stacked">
            <strong>{name}</strong>
            <small class={linked ? "status done" : "status away"}>
              {bar ? say[bar](name) : (linked ? say.connectedTo : say.connectingTo)(name)}
            </small>
          </div>
        </div>
        <Fact label={say.address} value={url} />
        <Fact label={say.role} value={granted && say.roles[granted.role]} />
        <Fact label={say.passEnds} value={granted?.expires ? timeOf(granted.expires) : undefined} />
        <Confirmed
          label={say.disconnectFrom(name)}
          text={linked ? say.disconnectText(name) : say.disconnectAwayText(name)}
          yes={say.disconnect}
          action={() => phone.network.mesh.leave(computer)}
        />
      </Group>
      {linked && granted?.role === "admin" && <OtherPasses computer={computer} />}
    </>
  );
}

function OtherPasses({ computer }: { computer: string }) {
  const phone = usePhone();
  const [round, setRound] = useState(0);
  const { value = [], error } = useLoaded(() => phone.call(computer, "passes"), [round]);
  if (error) return <p class="callout">{error}</p>;
  const change =
    (topic: "confirm" | "revoke", { key }: PassView) =>
    async () => {
      await phone.call(computer, topic, { key });
      setRound(round + 1);
    };
  return (
    <>
      {value
        .filter(({ key }) => key !== phone.device.key)
        .map((pass) => {
          const name = phone.device.roster.name(pass.key);
          return (
            <Group key={pass.key} title={`${name} · ${shortId(pass.key)}`}>
              <Fact label={say.role} value={say.roles[pass.role]} />
              <Fact label={say.passEnds} value={pass.lapsed ? say.lapsed : timeOf(pass.expires)} />
              {pass.lapsed && (
                <Confirmed
                  safe
                  label={say.renew(name)}
                  text={say.renewText(name, say.roles[pass.role])}
                  yes={say.confirm}
                  action={change("confirm", pass)}
                >
                  <OpenGrants />
                </Confirmed>
              )}
              <Confirmed
                label={say.revoke(name)}
                text={say.revokeText(name)}
                yes={say.confirm}
                action={change("revoke", pass)}
              />
            </Group>
          );
        })}
    </>
  );
}

/** What a device that is let in again could set going with no ask. */
function OpenGrants() {
  const { device } = usePhone();
  const { value, error } = useLoaded(async () => {
    const open: { goal: string; covers: string }[] = [];
    for (const { id, goal } of device.list()) {
      const grants = await device.taskCache.with(id, ({ state }) => liveGrants(state.trust, Date.now()));
      if (grants.length > 0)
        open.push({ goal, covers: grants.map(({ boundary }) => grantLabel(boundary, shared)).join("; ") });
    }
    return open;
  }, []);
  return (
    <Group title={say.openGrants}>
      {value?.map(({ goal, covers }, index) => (
        <div key={index} class="row stacked">
          <span>{plain(goal)}</span>
          <small>{plain(covers)}</small>
        </div>
      ))}
      {!value?.length && <p class="row muted">{error ?? (value ? say.none : "…")}</p>}
    </Group>
  );
}

function DeletedTask({ id }: { id: string }) {
  const { device } = usePhone();
  const task = useTask(id);
  if (!task) return null;
  return (
    <Group title={`${say.task} ${shortId(id)}`}>
      <Deletions state={task.state} presence={device.presence()} />
    </Group>
  );
}
