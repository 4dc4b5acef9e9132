/** `/devices`, `/revoke` and `/on`: lists the known devices, with the actions for each. */
import { deviceRow } from "../../src/client/device-row";
import type { Peer } from "../../src/task/view/status-lines";
import { COMMAND_HELP } from "../../src/task/wording/commands";
import { Refusal } from "../../sync/refusal";
import { confirm } from "../pages/decision";
import { ActionsPage, action, fact, gap, heading, note, type Row } from "../pages/overlay";
import type { Ui } from "../pages/page";
import { fit, span } from "../text";
import { WORDS } from "../wording";
import { finishCliCommand, showCliCommand } from "./cli-command";
import { showPairing } from "./pairing";

const peersOf = ({ list }: Ui): Peer[] => list?.presence.devices ?? [];

export async function showDevices(ui: Ui): Promise<void> {
  const { self, url, troubles } = await ui.connection.call("devices", {});
  const { devices: words, term } = WORDS[ui.language];
  const run = (label: string, ...args: string[]) => action(label, () => showCliCommand(ui, args));
  const rowOf = (peer: Peer): Row => {
    const { id, name, kind, role, status } = deviceRow(peer, self);
    const style = peer.online ? "good" : status === "expired" ? "warn" : "faint";
    const columns = [
      ...fit([span(name)], 22),
      ...fit([span(term[kind], "faint")], 10),
      ...fit([span(role ? term[role] : "", "faint")], 7),
      span(`${id}  `, "faint"),
    ];
    return action([...columns, span(`● ${term[status]}`, style)], () => showDevice(ui, peer.key, self), peer.key);
  };
  const rows = () => [
    ...peersOf(ui).map(rowOf),
    ...troubles.map((trouble) => note(trouble, "warn")),
    gap,
    action(words.pair, () => showPairing(ui, [])),
    action(words.add, () => ui.composer.editor.set("/baton add ")),
    action(words.join, () => ui.composer.editor.set("/join ")),
    run(COMMAND_HELP.folders[ui.language], "folders"),
    run(words.standby, "standby"),
    run(words.notifications, "notify"),
    ...(url ? [gap, note(words.address(url), "faint")] : []),
  ];
  ui.open(new ActionsPage(ui, words.title, rows));
}

function showDevice(ui: Ui, key: string, self: string): void {
  const { devices: words, term } = WORDS[ui.language];
  const rows = (): Row[] => {
    const peer = peersOf(ui).find((one) => one.key === key);
    if (!peer) return [];
    const { id, name, kind, role, status, expires, seen, trouble } = deviceRow(peer, self);
    const when = (iso: string | null) => iso && new Date(iso).toLocaleString();
    const facts = {
      Id: id,
      [words.kind]: term[kind],
      [words.status]: term[status],
      [words.role]: role && term[role],
      [words.granted]: peer.granted && term[peer.granted],
      [words.through]: peersOf(ui).find((one) => one.key === peer.through)?.name,
      [words.expires]: when(expires),
      [words.seen]: when(seen),
      [words.trouble]: trouble,
    };
    const run = (label: string, command: string) => action(label, () => showCliCommand(ui, [command, id]));
    const isPaired = key !== self && status !== "revoked" && status !== "unpaired";
    return [
      heading(name),
      ...Object.entries(facts).flatMap(([label, value]) => (value ? [fact(label, value)] : [])),
      gap,
      ...(isPaired && kind === "computer"
        ? [action(words.startThere, () => startOn(ui, id)), run(words.standbyThere, "standby")]
        : []),
      ...(isPaired && expires ? [run(words.renew, "confirm")] : []),
      ...(status === "unpaired" && kind === "phone" ? [run(words.allow, "allow")] : []),
      ...(key !== self && status !== "revoked" ? [action(words.revoke, () => revoke(ui, id))] : []),
    ];
  };
  ui.open(new ActionsPage(ui, words.one, rows));
}

export async function revoke(ui: Ui, device: string): Promise<void> {
  const key = await ui.connection.call("find", { device });
  const words = WORDS[ui.language].devices;
  confirm(ui, {
    title: words.revokeOne(peersOf(ui).find((peer) => peer.key === key)?.name ?? device),
    lines: [words.revoking],
    run: () => finishCliCommand(ui, ["revoke", key.slice(0, 8)]),
  });
}

/** Chooses the device, and a folder that it offers, for the tasks that this terminal starts. */
export async function startOn(ui: Ui, device: string): Promise<void> {
  const key = await ui.connection.call("find", { device });
  const choose = (owner: string | undefined, folder: string) => {
    Object.assign(ui.starter.choices, { owner, folder });
    ui.showList();
  };
  if (key === ui.list?.presence.self) return choose(undefined, process.cwd());
  const folders = await ui.connection.call("offered", { key });
  if (folders.length === 0) throw new Refusal(WORDS[ui.language].devices.noFolder);
  ui.composer.pick(WORDS[ui.language].pick.folder, () =>
    folders.map((label) => ({ label, pick: () => choose(key, label) })),
  );
}
