import { connect, variables } from "../client/connect";
import { plain } from "../task/plain";
import type { PairOptions } from "./pair";
import { warnOfRoute } from "./pair";
import { report } from "./print";

export async function allow(device: string, { json, for: passMs, ...options }: PairOptions): Promise<void> {
  const allowed = await (await connect()).call("allow", { ...options, device, passMs, variables: variables() });
  const { name, id, role, route, member, through } = allowed;
  if (route) warnOfRoute({ ...allowed, route });
  if (route?.kind === "loopback")
    console.error("Only this machine can reach that address. For a real phone, add --tailscale, --url or --listen.");
  report({ json }, allowed, () =>
    plain(
      member
        ? `${name} (${id}) has the role ${role} in the group. Each other computer applies a change when it hears of it.`
        : `${name} (${id}) may ${role} here, at ${route?.url}. It learns the address from ${through.join(", ")}.`,
    ),
  );
}
