/** What arrives from a chat service, and the text that goes back to one. */
import { ok, strictEqual } from "node:assert";
import { slackMessage, slackUpdate } from "../../src/host/chat/services/slack-format";
import { telegramMessage, telegramUpdate } from "../../src/host/chat/services/telegram-format";
import { dataOf, tapIn } from "../../src/task/chat/buttons";
import { MAX_MESSAGE_CHARS, messagesOf } from "../../src/task/chat/message";
import { parseLine } from "../../src/task/commands";
import { slashCommand } from "../../src/task/messages/assistant";
import { Refusal } from "../../sync/refusal";
import { damaged, target } from "./inputs";

const data = dataOf({ act: "once", task: "0123456789abcdef", ask: "ab".repeat(32) });
const [from, chat_] = [
  { id: 11, username: "ann" },
  { id: 11, type: "private" },
];
const message = { message_id: 5, date: 1, from, chat: chat_ };
const event = { type: "message", user: "U1", channel: "D1", channel_type: "im", ts: "1700000000.000100" };
const SAMPLES = [
  { update_id: 1, message: { ...message, text: "/budget@bot steps 20", reply_to_message: message } },
  {
    update_id: 2,
    message: { ...message, caption: "/auto", photo: [{ file_id: "a" }], forward_origin: { type: "user" } },
  },
  { update_id: 3, callback_query: { id: "q", from, message, data } },
  { event: { ...event, text: "!allow network:<http://a.org|a.org> &amp; <@U2>", thread_ts: event.ts } },
  {
    event: {
      ...event,
      text: "see",
      attachments: [{ text: "@all" }],
      files: [{ mimetype: "image/png", url_private: "x" }],
    },
  },
  { type: "block_actions", user: { id: "U1" }, channel: { id: "D1" }, actions: [{ value: data, action_ts: event.ts }] },
].map((sample) => JSON.stringify(sample));

/** An update is read or ignored, forwarded text is never the sender's own, and any text makes messages that fit. */
export function chat() {
  const tokens = ["<", ">", "|", "<ab:", "&lt;", "@a ", "/", "!", " ", ".", "😀", "\\n", "\\ud83d", "null", ":"];
  return target(damaged(SAMPLES, tokens), async (text) => {
    const json = await Promise.try(JSON.parse, text).catch(() => text);
    const update = telegramUpdate(json) ?? slackUpdate(json);
    const tap = update?.kind === "tap" && tapIn(update.data);
    if (tap) ok(Buffer.byteLength(dataOf(tap)) <= 64 && update.data.startsWith(dataOf(tap)));
    if (update?.kind === "message") {
      if (json.message?.forward_origin) strictEqual(update.text, "");
      slashCommand(update.text);
      await Promise.try(parseLine, update.text).catch((error) => ok(error instanceof Refusal));
    }
    for (const piece of messagesOf(text, 6)) {
      const sent = telegramMessage(piece);
      ok(sent.text.trim() !== "" && sent.text.length <= MAX_MESSAGE_CHARS && sent.text.isWellFormed());
      ok(sent.entities.length <= 100);
      for (const { index } of sent.text.matchAll(/@\w/g))
        ok(
          sent.entities.some(
            ({ type, offset, length }) => type !== "bold" && offset <= index && index < offset + length,
          ),
        );
      ok(!/[<>]/.test(slackMessage(piece).text));
    }
  });
}
