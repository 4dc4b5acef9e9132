/** Slack's Socket Mode payloads as baton's updates, and baton's messages as blocks. */
import type { KnownBlock, RichTextBlock } from "@slack/web-api";
import * as z from "zod/mini";
import { type ChatMessage, cutTo, type Part, textOfParts } from "../../../task/chat/message";
import type { Update } from "./channel";

const MAX_PREVIEW_CHARS = 300;

const maybe = z.optional;
const Id = z.string().check(z.regex(/^\w{1,64}$/));
const Stamp = z.string().check(z.regex(/^\d{1,12}\.\d{1,6}$/));

const MessageEvent = z.object({
  event: z.object({
    type: z.literal("message"),
    /** The other subtypes are edits, deletions and notices. */
    subtype: maybe(z.enum(["file_share", "thread_broadcast"])),
    bot_id: maybe(z.null()),
    user: Id,
    channel: Id,
    channel_type: z.string(),
    ts: Stamp,
    thread_ts: maybe(Stamp),
    text: maybe(z.string()),
    /** A forwarded message is one of these. */
    attachments: maybe(z.array(z.object({ text: maybe(z.string()), fallback: maybe(z.string()) }))),
    files: maybe(
      z.array(z.object({ mimetype: maybe(z.string()), url_private: maybe(z.string()), size: maybe(z.number()) })),
    ),
  }),
});

const BlockAction = z.object({
  type: z.literal("block_actions"),
  user: z.object({ id: Id }),
  channel: z.object({ id: Id }),
  actions: z.tuple([z.object({ value: z.string(), action_ts: Stamp })]),
});

const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };

/** Slack sends a typed address as `<URL>` or `<URL|what was typed>`, and escapes three characters. */
const typedText = (text: string): string =>
  text
    .replace(/<([a-z]{2,10}:[^<>|]*)(?:\|([^<>]*))?>/g, (_, url: string, label?: string) =>
      !label || url === label
        ? url
        : url.endsWith(`:${label}`) || url.endsWith(`//${label}`)
          ? label
          : `${label} (${url})`,
    )
    .replace(/&(amp|lt|gt);/g, (entity) => ENTITIES[entity] ?? entity);

const escaped = (text: string): string => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const messageId = (channel: string, ts: string): string => `${channel} ${ts}`;

/** Undefined for whatever baton does not act on, such as its own messages. */
export function slackUpdate(payload: unknown): Update | undefined {
  const { data: tap } = BlockAction.safeParse(payload);
  if (tap) {
    const [{ user, channel }, { value, action_ts }] = [tap, tap.actions[0]];
    const from = { id: messageId(channel.id, action_ts), user: user.id, isDirect: channel.id.startsWith("D") };
    return { kind: "tap", ...from, data: value, receipt: channel.id };
  }
  const { event } = MessageEvent.safeParse(payload).data ?? {};
  if (!event) return undefined;
  const { channel, ts, thread_ts, files = [], attachments = [] } = event;
  const [file] = files;
  const isPicture = files.length === 1 && file?.mimetype?.startsWith("image/");
  const picture = isPicture && file?.url_private ? { file: file.url_private, size: file.size } : undefined;
  const shared = attachments.map(({ text, fallback }) => typedText(text ?? fallback ?? ""));
  return {
    kind: "message",
    id: messageId(channel, ts),
    user: event.user,
    isDirect: event.channel_type === "im",
    at: Number(ts) * 1000,
    order: Number(ts),
    // Slack keeps a line that starts with a slash for itself, so `!` stands for that.
    text: typedText(event.text ?? "").replace(/^\s*[!/](?=[a-z-]+(\s|$))/i, "/"),
    forwarded: shared.length > 0 ? shared.join("\n\n") : undefined,
    replyTo: thread_ts && messageId(channel, thread_ts),
    picture,
    hasOtherMedia: files.length > 0 && !picture,
  };
}

function elementsOf(parts: Part[]): RichTextBlock["elements"] {
  return parts.map(({ text, style }, at) => {
    if (style === "code") return { type: "rich_text_preformatted", elements: [{ type: "text", text }] };
    const end = parts[at + 1] && parts[at + 1]?.style !== "code" ? "\n" : "";
    const element = { type: "text", text: text + end || " ", ...(style && { style: { bold: true } }) } as const;
    return { type: "rich_text_section", elements: [element] };
  });
}

/** Rich text's `text` elements are shown as they are. The `text` field is only what a notification shows. */
export function slackMessage({ parts, buttons = [] }: ChatMessage) {
  const actions = buttons.flat().map(({ label, data }) => ({
    type: "button" as const,
    text: { type: "plain_text" as const, text: label },
    action_id: data,
    value: data,
  }));
  const blocks: KnownBlock[] = [{ type: "rich_text", elements: elementsOf(parts) }];
  if (actions.length > 0) blocks.push({ type: "actions", elements: actions });
  return {
    text: escaped(cutTo(textOfParts(parts), MAX_PREVIEW_CHARS)),
    blocks,
    parse: "none" as const,
    link_names: false,
  };
}
