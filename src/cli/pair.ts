import { networkInterfaces } from "node:os";
import { renderUnicodeCompact } from "uqr";
import type { Role } from "../../sync/group/roles";
import { Refusal } from "../../sync/refusal";
import { connect, variables } from "../client/connect";
import type { Connection, Params, Returned } from "../client/connection";
import { pairingNotes, type Routed, routeWarnings } from "../client/pairing-notes";
import { lanAddress } from "../host/net/address";
import { plain } from "../task/plain";
import { PAIRING_WORDING } from "../task/wording/pairing";
import { nextKey } from "./keypress";
import { print } from "./print";

export interface PairOptions {
  listen?: string;
  url?: string;
  tailscale?: boolean;
  role?: Role;
  only?: boolean;
  page?: boolean;
  /** In milliseconds. */
  for?: number;
  json?: boolean;
}

export function warnOfRoute(routed: Routed): void {
  for (const warning of routeWarnings(routed)) console.error(warning);
}

export async function pair({ json, for: passMs, ...options }: PairOptions): Promise<void> {
  const connection = await connect();
  const params = { ...options, passMs, variables: variables() };
  const isInteractive = !json && process.stdin.isTTY && process.stdout.isTTY;
  let pairing = await connection.call("pair", params);
  warnOfRoute(pairing);
  if (!json && pairing.route.kind === "loopback") {
    const lan = lanAddress(networkInterfaces());
    print(routesFrom(pairing.route.port, lan));
    if (isInteractive && lan) pairing = (await offerLan(connection, { ...params, listen: lan })) ?? pairing;
  }
  const { link, route, earlier, reaches } = pairing;
  for (const { name, address } of earlier)
    console.error(`${address} stays open for ${name}, until that device pairs again or is revoked.`);
  if (json) return print(JSON.stringify({ link, route, reaches }));
  show(pairing);
  if (!isInteractive) return;
  print("Waiting for the other device. The link stays good if you press Ctrl+C.");
  const device = await connection.call("paired", {});
  if (!device) throw new Refusal("No device used the link in time. Run baton pair again.");
  print(`Paired with ${device.name} (${device.role}).`);
}

const routesFrom = (port: number, lan = "THIS-MACHINE'S-ADDRESS"): string => `\
No route is chosen, so only this machine can reach baton. For another device, use one of:
  A host that takes ssh      baton add HOST, then: baton serve HOST
  Tailscale, from anywhere   install and connect it, then: baton pair
  Your own HTTPS proxy       forward it to 127.0.0.1:${port}, then: baton pair --url https://NAME
  The local network          baton pair --listen ${lan}:${port}
`;

async function offerLan(connection: Connection, params: Params<"pair">) {
  const key = await nextKey(
    `The local network would do. ${PAIRING_WORDING.en.exposed}\nPress l to use it, or any other key to stay on this machine. `,
  );
  return key === "l" ? connection.call("pair", params) : undefined;
}

function show(pairing: Returned<"pair">): void {
  const { link } = pairing;
  // A camera needs dark on light, whatever the terminal's colours. The drawn blocks are the light squares.
  const paint = (line: string) => (process.stdout.isTTY ? `\x1b[97;40m${line}\x1b[0m` : line);
  print(renderUnicodeCompact(link, { border: 2 }).split("\n").map(paint).join("\n"));
  print(`\n${link}\n\n${plain(pairingNotes(pairing).join("\n"))}`);
}
