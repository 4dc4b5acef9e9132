import { plain } from "../task/plain";
import { connect } from "./client";

const iso = (at: number | null | undefined): string | null => (at ? new Date(at).toISOString() : null);

export async function devices({ all, json }: { all?: boolean; json?: boolean }): Promise<void> {
  const { self, devices: known, url, trouble } = await (await connect()).call("devices", {});
  const rows = known
    .filter(({ standing }) => all || (standing !== "unpaired" && standing !== "revoked"))
    .map(({ key, name, kind, standing, online, ...peer }) => {
      const isBarred = standing === "unpaired" || standing === "revoked" || standing === "expired";
      const reach = online ? "online" : "offline";
      return {
        id: key.slice(0, 8),
        key,
        name,
        kind,
        role: peer.role ?? (isBarred ? null : standing),
        status: key === self ? "this device" : isBarred ? standing : reach,
        self: key === self,
        online,
        expires: iso(peer.expires),
        seen: iso(peer.seen),
        trouble: peer.trouble ?? null,
      };
    });
  if (trouble) console.error(trouble);
  if (json) return console.log(JSON.stringify(rows));

  const width = Math.max(...rows.map(({ name }) => Bun.stringWidth(name)));
  for (const { id, name, kind, role, status, expires, trouble: why } of rows) {
    const pass = expires && status !== "expired" ? `until ${new Date(expires).toLocaleString()}` : "";
    const padded = name + " ".repeat(width - Bun.stringWidth(name));
    console.log([id, padded, kind.padEnd(8), (role ?? "-").padEnd(5), status.padEnd(11), pass].join("  ").trimEnd());
    if (status === "expired") console.log(`          Renew its pass with: baton confirm ${id}`);
    else if (why) console.log(`          ${plain(why)}`);
  }
  if (url) console.log(`\nThis device's address: ${url}`);
  if (known.length === 1) console.log("\nAdd a device with: baton pair");
  if (known.length > rows.length) console.log("See revoked devices, and those paired elsewhere, with --all.");
}
