/** The warnings and instructions that go with a pairing link. */
import { isExposed } from "../host/net/address";
import { PAIRING_WORDING } from "../task/wording/pairing";
import type { Returned } from "./connection";

export type Routed = Pick<Returned<"pair">, "route" | "passedOver" | "server" | "isServerAway">;

export const routeWarnings = (
  { route, passedOver, server, isServerAway }: Routed,
  words = PAIRING_WORDING.en,
): string[] => [
  ...(passedOver ? [words.passedOver(passedOver)] : []),
  ...(server && isServerAway ? [words.serverAway(server)] : []),
  ...(isExposed(route.url) ? [words.exposed] : []),
];

export const pairingNotes = (
  { route, reaches, server, isServerAway, ungrouped }: Returned<"pair">,
  words = PAIRING_WORDING.en,
): string[] => [
  words.use,
  words.reaches(reaches.join(", ")),
  ...(server && !isServerAway ? [words.server(server)] : []),
  ...(ungrouped.length > 0 ? [words.ungrouped(ungrouped.join(", "))] : []),
  ...(route.kind === "proxy" ? [words.proxy(route.url, `${route.host}:${route.port}`)] : []),
];
