/** The settings screen: pairings and passes, the model, notifications, and deleting the key or all data. */
import { useState } from "preact/hooks";
import { dismiss, revoke } from "../../agent/device/revocation";
import { shortId } from "../../task/commands";
import type { PassView } from "../../task/messages/peer-calls";
import { plain } from "../../task/plain";
import { liveGrants } from "../../task/policy/policy";
import { grantLabel } from "../../task/view/card";
import { revocationLines } from "../../task/view/revocation";
import { useLoaded, usePhone, useTask } from "../components/hooks";
import { Icon } from "../components/icon";
import { ConfirmedAction, Fact, Group, Screen } from "../components/layout";
import { toast } from "../components/toast";
import { Deletions } from "../task/notices";
import { labels, language, timeOf } from "../wording";
import { ModelForm } from "./model";
import { Notifications } from "./notifications";
import { type Pair, PairForm } from "./pairing";

const RECENT_DELETIONS = 5;

export function Settings({ pair }: { pair: Pair }) {
  const phone = usePhone();
  const { self, taskCache } = phone.device;
  const server = phone.computers.find((key) => phone.isLinked(key)) ?? phone.computers[0];
  const deleted = [...taskCache.summaries.values()]
    .filter(({ forgotten }) => forgotten)
    .sort((a, b) => b.updatedAt - a.updatedAt);
  const owned = phone.device.list().filter(({ owner }) => owner === self.card.key);
  const warning = owned.length > 0 ? ` ${labels.ownsTasks(owned.length)}` : "";
  const thenRestart = (action: () => Promise<void>) => async () => {
    await action();
    history.replaceState(null, "", "/");
    location.reload();
  };
  return (
    <Screen title={labels.settings} parent={{ screen: "list" }}>
      <div class="page">
        {phone.computers.map((key) => (
          <Computer key={key} computer={key} />
        ))}
        <ModelForm />
        {server && <Notifications computer={server} />}
        {deleted.slice(0, RECENT_DELETIONS).map(({ id }) => (
          <DeletedTask key={id} id={id} />
        ))}
        <Group title={labels.pairAnother}>
          <PairForm pair={pair} />
        </Group>
        <Group title={labels.thisPhone} note={isSecureContext ? undefined : labels.plainHttp}>
          <Fact label={phone.device.roster.name(self.card.key)} value={shortId(self.card.key)} />
          <ConfirmedAction
            label={labels.deleteKey}
            text={labels.deleteKeyText + warning}
            yes={labels.delete}
            action={thenRestart(() => phone.deleteKey())}
          />
          <ConfirmedAction
            label={labels.erase}
            text={labels.eraseText + warning}
            yes={labels.delete}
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
  const { url, granted, member } = roster.allowed[computer] ?? {};
  const through = phone.network.mesh.linkTo(computer)?.through;
  const group = phone.computers.filter((key) => roster.allowed[key]?.member);
  // The group's passes are listed once, under the first admin in reach.
  const listsGroup = computer === group.find((key) => phone.isLinked(key) && roster.may(key, "manage"));
  const leaving = member
    ? labels.leaveText(group.map((key) => roster.name(key)).join(", "))
    : labels.disconnectText(name);
  const isHeard = member ? group.some((key) => phone.isLinked(key)) : phone.isLinked(computer);
  const linked = phone.isLinked(computer);
  const lockout = phone.passes.lockout(computer);
  return (
    <>
      <Group>
        <div class="row">
          <Icon name="computer" />
          <div class="stacked">
            <strong>{name}</strong>
            <small class={linked ? "status done" : "status away"}>
              {lockout ? labels[lockout](name) : (linked ? labels.connectedTo : labels.connectingTo)(name)}
            </small>
          </div>
        </div>
        <Fact label={labels.address} value={url} />
        <Fact label={labels.through} value={through && roster.name(through)} />
        <Fact label={labels.role} value={granted && labels.roles[granted.role]} />
        <Fact label={labels.passEnds} value={granted?.expires ? timeOf(granted.expires) : undefined} />
        <ConfirmedAction
          label={labels.disconnectFrom(name)}
          text={isHeard ? leaving : labels.disconnectAwayText(name)}
          yes={labels.disconnect}
          action={() => phone.network.mesh.leave(computer)}
        />
      </Group>
      {linked && granted?.role === "admin" && <OtherPasses computer={computer} listsGroup={listsGroup} />}
    </>
  );
}

function OtherPasses({ computer, listsGroup }: { computer: string; listsGroup: boolean }) {
  const phone = usePhone();
  const [round, setRound] = useState(0);
  const { value = [], error } = useLoaded(() => phone.call(computer, "passes"), [round]);
  if (error) return <p class="callout">{error}</p>;
  const renew =
    ({ key }: PassView) =>
    async () => {
      await phone.call(computer, "confirm", { key });
      setRound(round + 1);
    };
  const cutOff =
    ({ key }: PassView) =>
    async () => {
      const { mesh } = phone.network;
      const leased = await dismiss(mesh, phone.device.platform.clock, key);
      toast(plain(revocationLines(await revoke(mesh, key, leased), language).join(" ")), "lasting");
      setRound(round + 1);
    };
  return (
    <>
      {value
        .filter(({ key, member }) => key !== phone.device.key && (listsGroup || !member))
        .map((pass) => {
          const name = phone.device.roster.name(pass.key);
          return (
            <Group key={pass.key} title={`${name} · ${shortId(pass.key)}`}>
              <Fact label={labels.role} value={labels.roles[pass.role]} />
              <Fact
                label={labels.passEnds}
                value={pass.lapsed ? labels.lapsed : pass.expires ? timeOf(pass.expires) : undefined}
              />
              {pass.lapsed && (
                <ConfirmedAction
                  safe
                  label={labels.renew(name)}
                  text={labels.renewText(name, labels.roles[pass.role])}
                  yes={labels.confirm}
                  action={renew(pass)}
                >
                  <OpenGrants />
                </ConfirmedAction>
              )}
              <ConfirmedAction
                label={labels.revoke(name)}
                text={labels.revokeText(name)}
                yes={labels.confirm}
                action={cutOff(pass)}
              />
            </Group>
          );
        })}
    </>
  );
}

/** The grants under which a renewed device's input would run with no approval. */
function OpenGrants() {
  const { device } = usePhone();
  const { value, error } = useLoaded(async () => {
    const open: { goal: string; covers: string }[] = [];
    for (const { id, goal } of device.list()) {
      const grants = await device.taskCache.with(id, ({ state }) => liveGrants(state.trust, Date.now()));
      if (grants.length > 0)
        open.push({ goal, covers: grants.map(({ boundary }) => grantLabel(boundary, language)).join("; ") });
    }
    return open;
  }, []);
  return (
    <Group title={labels.openGrants}>
      {value?.map(({ goal, covers }, index) => (
        <div key={index} class="row stacked">
          <span>{plain(goal)}</span>
          <small>{plain(covers)}</small>
        </div>
      ))}
      {!value?.length && <p class="row muted">{error ?? (value ? labels.none : "…")}</p>}
    </Group>
  );
}

function DeletedTask({ id }: { id: string }) {
  const { device } = usePhone();
  const task = useTask(id);
  if (!task) return null;
  return (
    <Group title={`${labels.task} ${shortId(id)}`}>
      <Deletions state={task.state} presence={device.presence()} />
    </Group>
  );
}
