/** Sends one notification by Web Push or ntfy, in a form that tells the service nothing of the task. */
import { messageOf, Refusal } from "../../../sync/refusal";
import type { PushPayload, Subscription } from "../../task/messages/peer-calls";

const DELIVERY_MS = 10_000;
const KEEP_SECONDS = 24 * 3600;
const NO_CONTACT = "mailto:baton@example.org";

/**
 * Push services want a contact for the sender. The page's address is a true one, and the browser gave it to the
 * service when it subscribed. Apple's refuses a name that is not public.
 */
export function contactFor(page: string | undefined): string {
  const url = URL.parse(page ?? "");
  const isPublic = /\.(?!(local|localhost|lan|internal|arpa|test|invalid)$)[a-z][a-z\d-]*$/.test(url?.hostname ?? "");
  return url?.protocol === "https:" && isPublic ? url.origin : NO_CONTACT;
}

export interface PushKeys {
  publicKey: string;
  privateKey: string;
}

/** Encrypted for the subscribed browser alone. */
export async function sendPush(to: Subscription, keys: PushKeys, payload: PushPayload, page?: string): Promise<void> {
  const { encrypt, getVapidHeaders } = await import("web-push");
  const audience = new URL(to.endpoint).origin;
  const { Authorization } = getVapidHeaders(audience, contactFor(page), keys.publicKey, keys.privateKey, "aes128gcm");
  const { cipherText } = encrypt(to.keys.p256dh, to.keys.auth, JSON.stringify(payload), "aes128gcm");
  const headers = { Authorization, TTL: String(KEEP_SECONDS), Urgency: "high", "Content-Encoding": "aes128gcm" };
  await post(to.endpoint, headers, cipherText, "Turn notifications on again on that device.");
}

/** Anyone who knows the topic can read this, so `headline` must hold no content. */
export function sendNtfy(topic: string, headline: string, click: string | undefined): Promise<void> {
  const headers = { Title: "baton", ...(click && { Click: click }) };
  return post(topic, headers, headline, "Check the topic's address with: baton notify");
}

async function post(url: string, headers: Record<string, string>, body: BodyInit, fix: string): Promise<void> {
  const { host } = new URL(url);
  const signal = AbortSignal.timeout(DELIVERY_MS);
  const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" }).catch((error) => {
    throw new Refusal(`${host} could not be reached: ${messageOf(error)}`, "passing");
  });
  await response.body?.cancel();
  if (response.ok) return;
  const { status } = response;
  if (status === 429 || status >= 500) throw new Refusal(`${host} is not taking messages (${status}).`, "passing");
  throw new Refusal(
    `${host} refused the message (${status}). ${fix}`,
    status === 404 || status === 410 ? "gone" : "refused",
  );
}
