import type { Role } from "../../sync/roster";
import { connect } from "../client/connect";
import { plain } from "../task/plain";
import type { Peer } from "../task/view/status-lines";
import { print, table } from "./print";

const iso = (at: number | null | undefined): string | null => (at ? new Date(at).toISOString() : null);

export function deviceRow({ key, name, kind, standing, online, ...peer }: Peer & { role?: Role }, self: string) {
  const isBarred = standing === "unpaired" || standing === "revoked" || standing === "expired";
  const reach = online ? ("online" as const) : ("offline" as const);
  return {
    id: key.slice(0, 8),
    key,
    name,
    kind,
    role: peer.role ?? (isBarred ? null : standing),
    status: key === self ? ("this device" as const) : isBarred ? standing : reach,
    self: key === self,
    online,
    expires: iso(peer.expires),
    seen: iso(peer.seen),
    trouble: peer.trouble ?? null,
  };
}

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
