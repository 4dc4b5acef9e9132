import { connect } from "../client/connect";
import { deviceRow } from "../client/device-row";
import { plain } from "../task/plain";
import { print, table } from "./print";

export async function devices({ all, json }: { all?: boolean; json?: boolean }): Promise<void> {
  const { self, devices: known, url, troubles } = await (await connect()).call("devices", {});
  const rows = known
    .filter(({ standing }) => all || (standing !== "unpaired" && standing !== "revoked"))
    .map((peer) => deviceRow(peer, self));
  for (const trouble of troubles) console.error(trouble);
  if (json) return print(JSON.stringify(rows));

  const lines = rows.map(({ id, name, kind, role, status, expires, trouble: why }) => {
    const pass = expires && `until ${new Date(expires).toLocaleString()}`;
    const notes = status === "expired" ? [`renew with: baton confirm ${id}`] : [pass, why];
    return [id, name, kind, role ?? "-", status, plain(notes.filter(Boolean).join("\n"))];
  });
  print(table(lines));
  if (url) print(`\nThis device's address: ${url}`);
  if (known.length === 1) print("\nAdd a device with: baton pair");
  if (known.length > rows.length) print("See revoked devices, and those paired elsewhere, with --all.");
}
