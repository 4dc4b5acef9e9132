/** The warnings and instructions that go with a pairing link. */
import { isExposed } from "../host/net/address";
import { PAIRING_WORDING } from "../task/wording/pairing";
import type { Returned } from "./connection";

export type Routed = Pick<Returned<"pair">, "route" | "passedOver">;

export const routeWarnings = ({ route, passedOver }: Routed, words = PAIRING_WORDING.en): string[] => [
  ...(passedOver ? [words.passedOver(passedOver)] : []),
  ...(isExposed(route.url) ? [words.exposed] : []),
];

export const pairingNotes = ({ route }: Routed, words = PAIRING_WORDING.en): string[] => [
  words.use,
  ...(route.kind === "proxy" ? [words.proxy(route.url, `${route.host}:${route.port}`)] : []),
];
