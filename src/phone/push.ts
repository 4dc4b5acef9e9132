/**
 * The phone's Web Push subscription. A browser gives a page only one, so the phone makes the sender's keys itself, and
 * gives them to each computer that may have to notify it.
 */
import * as z from "zod/mini";
import { base64 } from "../../sync/bytes";
import type { Link } from "../../sync/link";
import type { Store } from "../../sync/ports";
import { PushTarget } from "../task/messages/peer-calls";

/** Undefined if the user has never chosen on this version, so that a subscription from an earlier one stays. */
export async function savedTarget(store: Store): Promise<PushTarget | null | undefined> {
  const json = await store.get("push");
  return json ? z.nullable(PushTarget).parse(JSON.parse(json)) : undefined;
}

export async function newSenderKeys(): Promise<PushTarget["sender"]> {
  const pair = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign"]);
  const { d = "" } = await crypto.subtle.exportKey("jwk", pair.privateKey);
  return { publicKey: base64(new Uint8Array(await crypto.subtle.exportKey("raw", pair.publicKey))), privateKey: d };
}

/** Tells a computer where a notification's link must lead, and where to push. */
export async function introducePage(link: Link, store: Store): Promise<void> {
  await link.call("page", { value: location.origin });
  const value = await savedTarget(store);
  if (value !== undefined) await link.call("push-subscribe", { value });
}
