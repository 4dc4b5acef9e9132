/** The devices that this one knows, and what can be done about each. */
import { deviceRow } from "../../src/cli/devices";
import type { Peer } from "../../src/task/narrate";
import { Refusal } from "../../sync/refusal";
import { confirm } from "../pages/decision";
import type { Stage } from "../pages/page";
import { action, fact, gap, heading, note, type Row, Sheet } from "../pages/sheet";
import { fit, span } from "../text";
import { showPairing } from "./pairing";
import { finishProgram, showProgram } from "./program";

const peersOf = ({ list }: Stage): Peer[] => list?.presence.devices ?? [];

export async function showDevices(stage: Stage): Promise<void> {
  const { self, url, troubles } = await stage.connection.call("devices", {});
  const run = (label: string, ...args: string[]) => action(label, () => showProgram(stage, args));
  const rowOf = (peer: Peer): Row => {
    const { id, name, kind, role, status } = deviceRow(peer, self);
    const style = peer.online ? "good" : status === "expired" ? "warn" : "faint";
    const columns = [...fit([span(name)], 22), span(`${kind.padEnd(10)}${(role ?? "").padEnd(7)}${id}  `, "faint")];
    return action([...columns, span(`● ${status}`, style)], () => showDevice(stage, peer.key, self), peer.key);
  };
  const rows = () => [
    ...peersOf(stage).map(rowOf),
    ...troubles.map((trouble) => note(trouble, "warn")),
    gap,
    action("Pair a phone or a computer", () => showPairing(stage, [])),
    action("Join another computer by its link", () => stage.composer.editor.set("/join ")),
    run("Folders that other devices may start tasks in", "folders"),
    run("Standby", "standby"),
    run("Notifications", "notify"),
    ...(url ? [gap, note(`This device's address: ${url}`, "faint")] : []),
  ];
  stage.open(new Sheet(stage, "Devices", rows));
}

function showDevice(stage: Stage, key: string, self: string): void {
  const rows = (): Row[] => {
    const peer = peersOf(stage).find((one) => one.key === key);
    if (!peer) return [];
    const { id, name, kind, role, status, expires, seen, trouble } = deviceRow(peer, self);
    const when = (iso: string | null) => iso && new Date(iso).toLocaleString();
    const facts = {
      Id: id,
      Kind: kind,
      Status: status,
      "Role here": role,
      "Our role there": peer.granted,
      "Pass ends": when(expires),
      "Last seen": when(seen),
      Trouble: trouble,
    };
    const run = (label: string, command: string) => action(label, () => showProgram(stage, [command, id]));
    const isPaired = key !== self && status !== "revoked" && status !== "unpaired";
    return [
      heading(name),
      ...Object.entries(facts).flatMap(([label, value]) => (value ? [fact(label, value)] : [])),
      gap,
      ...(isPaired && kind === "computer"
        ? [action("Start new tasks there", () => startOn(stage, id)), run("Keep a standby copy there", "standby")]
        : []),
      ...(isPaired && expires ? [run("Renew its pass", "confirm")] : []),
      ...(status === "unpaired" && kind === "phone" ? [run("Let it in here", "allow")] : []),
      ...(key !== self && status !== "revoked" ? [action("Revoke it", () => revoke(stage, id))] : []),
    ];
  };
  stage.open(new Sheet(stage, "Device", rows));
}

export async function revoke(stage: Stage, device: string): Promise<void> {
  const key = await stage.connection.call("find", { device });
  confirm(stage, {
    title: `Revoke ${peersOf(stage).find((peer) => peer.key === key)?.name ?? device}?`,
    lines: ["It is cut off everywhere, for good. It keeps what it has already received."],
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
  if (folders.length === 0) throw new Refusal("That device offers no folder. Run there: baton folders add PATH");
  stage.composer.pick("Folder", () => folders.map((label) => ({ label, pick: () => choose(key, label) })));
}
