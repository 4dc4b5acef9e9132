/** The devices that this one knows, and what can be done about each. */
import { deviceRow } from "../../src/client/device-row";
import type { Peer } from "../../src/task/view/status-lines";
import { Refusal } from "../../sync/refusal";
import { confirm } from "../pages/decision";
import type { Stage } from "../pages/page";
import { action, fact, gap, heading, note, type Row, Sheet } from "../pages/sheet";
import { fit, span } from "../text";
import { WORDS } from "../wording";
import { DOES } from "../wording/commands";
import { showPairing } from "./pairing";
import { finishProgram, showProgram } from "./program";

const peersOf = ({ list }: Stage): Peer[] => list?.presence.devices ?? [];

export async function showDevices(stage: Stage): Promise<void> {
  const { self, url, troubles } = await stage.connection.call("devices", {});
  const { devices: words, term } = WORDS[stage.language];
  const run = (label: string, ...args: string[]) => action(label, () => showProgram(stage, args));
  const rowOf = (peer: Peer): Row => {
    const { id, name, kind, role, status } = deviceRow(peer, self);
    const style = peer.online ? "good" : status === "expired" ? "warn" : "faint";
    const columns = [
      ...fit([span(name)], 22),
      ...fit([span(term[kind], "faint")], 10),
      ...fit([span(role ? term[role] : "", "faint")], 7),
      span(`${id}  `, "faint"),
    ];
    return action([...columns, span(`● ${term[status]}`, style)], () => showDevice(stage, peer.key, self), peer.key);
  };
  const rows = () => [
    ...peersOf(stage).map(rowOf),
    ...troubles.map((trouble) => note(trouble, "warn")),
    gap,
    action(words.pair, () => showPairing(stage, [])),
    action(words.join, () => stage.composer.editor.set("/join ")),
    run(DOES.folders[stage.language], "folders"),
    run(words.standby, "standby"),
    run(words.notifications, "notify"),
    ...(url ? [gap, note(words.address(url), "faint")] : []),
  ];
  stage.open(new Sheet(stage, words.title, rows));
}

function showDevice(stage: Stage, key: string, self: string): void {
  const { devices: words, term } = WORDS[stage.language];
  const rows = (): Row[] => {
    const peer = peersOf(stage).find((one) => one.key === key);
    if (!peer) return [];
    const { id, name, kind, role, status, expires, seen, trouble } = deviceRow(peer, self);
    const when = (iso: string | null) => iso && new Date(iso).toLocaleString();
    const facts = {
      Id: id,
      [words.kind]: term[kind],
      [words.status]: term[status],
      [words.role]: role && term[role],
      [words.granted]: peer.granted && term[peer.granted],
      [words.expires]: when(expires),
      [words.seen]: when(seen),
      [words.trouble]: trouble,
    };
    const run = (label: string, command: string) => action(label, () => showProgram(stage, [command, id]));
    const isPaired = key !== self && status !== "revoked" && status !== "unpaired";
    return [
      heading(name),
      ...Object.entries(facts).flatMap(([label, value]) => (value ? [fact(label, value)] : [])),
      gap,
      ...(isPaired && kind === "computer"
        ? [action(words.startThere, () => startOn(stage, id)), run(words.standbyThere, "standby")]
        : []),
      ...(isPaired && expires ? [run(words.renew, "confirm")] : []),
      ...(status === "unpaired" && kind === "phone" ? [run(words.allow, "allow")] : []),
      ...(key !== self && status !== "revoked" ? [action(words.revoke, () => revoke(stage, id))] : []),
    ];
  };
  stage.open(new Sheet(stage, words.one, rows));
}

export async function revoke(stage: Stage, device: string): Promise<void> {
  const key = await stage.connection.call("find", { device });
  const words = WORDS[stage.language].devices;
  confirm(stage, {
    title: words.revokeOne(peersOf(stage).find((peer) => peer.key === key)?.name ?? device),
    lines: [words.revoking],
    run: () => finishProgram(stage, ["revoke", key.slice(0, 8)]),
  });
}

/** Chooses the device, and a folder that it offers, for the tasks that this terminal starts. */
export async function startOn(stage: Stage, device: string): Promise<void> {
  const key = await stage.connection.call("find", { device });
  const choose = (owner: string | undefined, folder: string) => {
    Object.assign(stage.launcher.choices, { owner, folder });
    stage.showList();
  };
  if (key === stage.list?.presence.self) return choose(undefined, process.cwd());
  const folders = await stage.connection.call("offered", { key });
  if (folders.length === 0) throw new Refusal(WORDS[stage.language].devices.noFolder);
  stage.composer.pick(WORDS[stage.language].pick.folder, () =>
    folders.map((label) => ({ label, pick: () => choose(key, label) })),
  );
}
