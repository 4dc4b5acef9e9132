/** Telegram's updates as baton's, and baton's messages as Telegram's. */
import type { MessageEntity } from "grammy/types";
import * as z from "zod/mini";
import { type ChatMessage, type Part, textOfParts } from "../../../task/chat/message";
import type { Update } from "./channel";

const maybe = z.optional;
const Present = maybe(z.unknown());
const User = z.object({
  id: z.int(),
  is_bot: maybe(z.boolean()),
  username: maybe(z.string()),
  language_code: maybe(z.string()),
});
const Chat = z.object({ id: z.int(), type: z.string() });
const File = z.object({ file_id: z.string(), file_size: maybe(z.number()), mime_type: maybe(z.string()) });

const Message = z.object({
  message_id: z.int(),
  date: z.number(),
  from: User,
  chat: Chat,
  text: maybe(z.string()),
  caption: maybe(z.string()),
  /** One picture in several sizes, the largest last. */
  photo: maybe(z.array(File)),
  document: maybe(File),
  reply_to_message: maybe(z.object({ message_id: z.int() })),
  forward_origin: Present,
  /** What an older Bot API server sets instead. */
  forward_date: Present,
  /** Another bot wrote it, in inline mode. */
  via_bot: Present,
  /** It replies to a message of another chat, and `quote` is from that. */
  external_reply: Present,
  quote: maybe(z.object({ text: z.string() })),
  ...{ voice: Present, audio: Present, video: Present, video_note: Present, sticker: Present, location: Present },
});

const TelegramUpdate = z.object({
  update_id: z.int(),
  message: maybe(Message),
  callback_query: maybe(z.object({ id: z.string(), from: User, data: z.string(), message: z.object({ chat: Chat }) })),
});

const isDirect = (chat: z.infer<typeof Chat>, from: z.infer<typeof User>): boolean =>
  chat.type === "private" && chat.id === from.id && !from.is_bot;

/** Undefined for whatever baton does not act on, such as an edit of an earlier message. */
export function telegramUpdate(json: unknown): Update | undefined {
  const { update_id, message, callback_query: query } = TelegramUpdate.safeParse(json).data ?? {};
  const id = String(update_id);
  if (query) {
    const { from, data, id: receipt } = query;
    return { kind: "tap", id, user: String(from.id), isDirect: isDirect(query.message.chat, from), data, receipt };
  }
  if (!message) return undefined;
  const { from, document, reply_to_message: replied, voice, audio, video, video_note, sticker, location } = message;
  const written = message.text ?? message.caption ?? "";
  const isForwarded = !!(message.forward_origin ?? message.forward_date ?? message.via_bot);
  const picture = message.photo?.at(-1) ?? (document?.mime_type?.startsWith("image/") ? document : undefined);
  const hasOtherMedia = !picture && !!(document ?? voice ?? audio ?? video ?? video_note ?? sticker ?? location);
  if (written === "" && !picture && !hasOtherMedia) return undefined;
  return {
    kind: "message",
    id,
    user: String(from.id),
    isDirect: isDirect(message.chat, from),
    at: message.date * 1000,
    order: message.message_id,
    // A command from the menu may carry the bot's name.
    text: isForwarded ? "" : written.replace(/^(\/\w{1,32})@\w+/, "$1"),
    forwarded: isForwarded ? written : message.external_reply ? message.quote?.text : undefined,
    replyTo: replied && String(replied.message_id),
    picture: picture && { file: picture.file_id, size: picture.file_size },
    hasOtherMedia,
    handle: from.username,
    language: from.language_code,
  };
}

/** Telegram ignores a message's entities beyond this many. */
const MAX_ENTITIES = 100;
/** Even in plain text, Telegram makes links of mentions, commands and addresses. It looks for none inside code. */
const LINKED = /[@/]\w|[^\s.]\.[\p{L}\d]{2}|:\/\//u;

function entitiesOf({ text, style }: Part, offset: number): MessageEntity[] {
  if (text === "") return [];
  if (style === "code") return [{ type: "pre", offset, length: text.length }];
  const code = [...text.matchAll(/\S+/g)]
    .filter(([word]) => LINKED.test(word))
    .map(({ 0: word, index }): MessageEntity => ({ type: "code", offset: offset + index, length: word.length }));
  // Code cannot be part of another entity.
  return style === "bold" && code.length === 0 ? [{ type: "bold", offset, length: text.length }] : code;
}

/** No parse mode is set, so no character of the text is markup. */
export function telegramMessage({ parts, buttons = [] }: ChatMessage) {
  const text = textOfParts(parts);
  let offset = 0;
  const entities = parts.flatMap((part) => {
    const start = offset;
    offset += part.text.length + 1;
    return entitiesOf(part, start);
  });
  return {
    text,
    entities: entities.length <= MAX_ENTITIES ? entities : entitiesOf({ text, style: "code" }, 0),
    link_preview_options: { is_disabled: true },
    reply_markup: {
      inline_keyboard: buttons.map((row) => row.map(({ label, data }) => ({ text: label, callback_data: data }))),
    },
  };
}
