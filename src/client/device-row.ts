/** One device as `baton devices --json` prints it, which the terminal UI shows too. */
import type { Peer } from "../task/view/status-lines";

const iso = (at: number | null | undefined): string | null => (at ? new Date(at).toISOString() : null);

export function deviceRow({ key, name, kind, standing, online, ...peer }: Peer, self: string) {
  const isBarred = standing === "unpaired" || standing === "revoked" || standing === "expired";
  const reach = kind === "chat" ? ("paired" as const) : online ? ("online" as const) : ("offline" as const);
  return {
    id: key.slice(0, 8),
    key,
    name,
    kind,
    role: peer.role ?? (isBarred ? null : standing),
    status: key === self ? ("this device" as const) : isBarred ? standing : reach,
    self: key === self,
    online,
    member: key === self || !!peer.member,
    through: peer.through ?? null,
    expires: iso(peer.expires),
    seen: iso(peer.seen),
    trouble: peer.trouble ?? null,
  };
}
