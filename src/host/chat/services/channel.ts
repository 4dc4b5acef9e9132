/** What baton needs of a chat service. Conversations, task messages and notifications all go through this. */
import { Refusal } from "../../../../sync/refusal";
import type { ChatMessage } from "../../../task/chat/message";

/** The most that Telegram lets a bot download. */
export const MAX_FILE_BYTES = 20 * 1024 * 1024;
export const CALL_MS = 30_000;

interface From {
  /** The same each time that the service delivers it. */
  id: string;
  /** The sender's id at the service. */
  user: string;
  /** False in a group or a channel, where others can read along. */
  isDirect: boolean;
}

export interface Said extends From {
  kind: "message";
  at: number;
  /** Grows with each message of a chat, whoever sent it. */
  order: number;
  /** The sender's own words. */
  text: string;
  /** Set if it passes on somebody else's message, to that one's text. */
  forwarded?: string;
  /** The id of the message that it replies to. */
  replyTo?: string;
  /** For `download`. */
  picture?: { file: string; size?: number };
  /** It holds something that is neither text nor a picture. */
  hasOtherMedia?: boolean;
  handle?: string;
  language?: string;
}

export interface Tapped extends From {
  kind: "tap";
  data: string;
  /** For `acknowledge`. */
  receipt: string;
}

export type Update = Said | Tapped;

export interface Sent {
  id: string;
  order: number;
}

export interface Listener {
  connected(): void;
  /** Resolves once the update is stored. Only then is the service told that it has arrived. */
  take(update: Update): Promise<void>;
}

/**
 * Each method makes one attempt, and throws a `Refusal`: an `Outage` if another may succeed, and one with the code
 * `gone` if the message no longer exists.
 */
export interface Channel {
  identify(): Promise<{ id: string; handle: string }>;
  /** Resolves if the signal aborts, or if the service asks for a new connection. */
  listen(listener: Listener, signal: AbortSignal): Promise<void>;
  send(user: string, message: ChatMessage): Promise<Sent>;
  edit(user: string, id: string, message: ChatMessage): Promise<void>;
  remove(user: string, id: string): Promise<void>;
  /** `text` is shown for a moment, and not kept. */
  acknowledge(tap: Tapped, text?: string): Promise<void>;
  download(file: string): Promise<Uint8Array>;
  /** The name that the sender goes by. */
  handleOf(said: Said): Promise<string | undefined>;
}

export class Outage extends Refusal {
  constructor(
    message: string,
    /** Set if the service said how long to wait. */
    readonly waitMs?: number,
  ) {
    super(message, "passing");
  }
}

const MAX_BACK_OFF_MS = 60_000;

/** How long to wait after so many failures in a row. */
export const waitAfter = (error: unknown, failures: number): number =>
  (error instanceof Outage && error.waitMs) || Math.min(MAX_BACK_OFF_MS, 500 * 2 ** failures);

/** The address may hold a token, so no error names it or repeats its cause. */
export async function fetchFile(service: string, url: string, headers?: Record<string, string>): Promise<Uint8Array> {
  const failed = new Refusal(`The picture could not be fetched from ${service}, so nothing was sent. Send it again.`);
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    const { ok, body } = await fetch(url, { headers, redirect: "manual", signal: AbortSignal.timeout(CALL_MS) });
    if (!ok || !body) throw failed;
    for await (const chunk of body) {
      size += chunk.length;
      if (size > MAX_FILE_BYTES) throw failed;
      chunks.push(chunk);
    }
  } catch {
    throw failed;
  }
  return Buffer.concat(chunks);
}
