import { connect } from "../client/connect";
import { deviceRow } from "../client/device-row";
import { plain } from "../task/plain";
import { nameOf } from "../task/view/status-lines";
import { print, table } from "./print";

export async function devices({ all, json }: { all?: boolean; json?: boolean }): Promise<void> {
  const { self, devices: known, url, page, troubles } = await (await connect()).call("devices", {});
  const rows = known
    .filter(({ standing }) => all || (standing !== "unpaired" && standing !== "revoked"))
    .map((peer) => deviceRow(peer, self));
  for (const trouble of troubles) console.error(trouble);
  if (json) return print(JSON.stringify(rows));

  const lines = rows.map(({ id, name, kind, role, status, expires, member, through, trouble: why }) => {
    const pass = expires && `until ${new Date(expires).toLocaleString()}`;
    const isAlone = !member && (status === "online" || status === "offline");
    const path = through
      ? `through ${nameOf({ self, devices: known }, through)}`
      : isAlone && "paired with this device alone";
    const notes = status === "expired" ? [`renew with: baton confirm ${id}`] : [path, pass, why];
    return [id, name, kind, role ?? "-", status, plain(notes.filter(Boolean).join("\n"))];
  });
  print(table(lines));
  if (url) print(`\nThis device's address: ${url}`);
  if (page) print(plain(`The phone's page: ${page.url}, served by ${page.server}`));
  if (known.length === 1) print("\nAdd a device with: baton pair");
  if (known.length > rows.length) print("See revoked devices, and those paired elsewhere, with --all.");
}
