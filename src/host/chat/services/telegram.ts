/** Telegram's Bot API, by long polling. */
import { Api, GrammyError } from "grammy";
import { Refusal } from "../../../../sync/refusal";
import { cutTo } from "../../../task/chat/message";
import { CALL_MS, type Channel, fetchFile, Outage } from "./channel";
import { telegramMessage, telegramUpdate } from "./telegram-format";

const POLL_SECONDS = 25;
/** A server that does not hold a poll open is not asked more often than this. */
const MIN_POLL_MS = 250;
/** After a week of silence, Telegram's ids start again at random, so an old offset could skip updates. */
const OFFSET_MS = 86_400_000;
const MAX_TOAST_CHARS = 200;

/** A request's address holds the token, so only Telegram's own description is passed on. */
function refusalOf(error: unknown, host: string): Refusal {
  if (!(error instanceof GrammyError)) return new Outage(`Telegram (${host}) cannot be reached.`);
  const { error_code: code, description, parameters } = error;
  if (code === 429) return new Outage("Telegram limits the bot's rate.", (parameters.retry_after ?? 0) * 1000);
  if (code >= 500) return new Outage(`Telegram is failing (${code}).`);
  if (code === 409)
    return new Outage(
      `Another program polls this bot, or it has a webhook. Give baton a bot of its own. (${description})`,
    );
  if (code === 401 || code === 404)
    return new Refusal(
      "Telegram rejects the bot's token. Get one from @BotFather, and pair with it in TELEGRAM_BOT_TOKEN.",
    );
  const isGone = /message to \w+ not found|message can't be edited/.test(description);
  return new Refusal(`Telegram refused: ${description}`, isGone ? "gone" : "refused");
}

export function telegram([token = ""]: string[], url = "https://api.telegram.org"): Channel {
  const apiRoot = url.replace(/\/+$/, "");
  const { raw } = new Api(token, { apiRoot, fetch, timeoutSeconds: POLL_SECONDS + CALL_MS / 3000 });
  const call = <T>(request: Promise<T>): Promise<T> =>
    request.catch((error) => Promise.reject(refusalOf(error, new URL(apiRoot).host)));

  return {
    async identify() {
      const { id, username } = await call(raw.getMe());
      return { id: String(id), handle: username };
    },

    async listen({ connected, take }, signal) {
      let next: { offset: number; at: number } | undefined;
      for (let timeout = 0; !signal.aborted; timeout = POLL_SECONDS) {
        const pause = Bun.sleep(timeout && MIN_POLL_MS);
        const offset = next && next.at > Date.now() - OFFSET_MS ? next.offset : undefined;
        const asked = { offset, timeout, allowed_updates: ["message", "callback_query"] as const };
        // grammy types the signal as its own polyfill's.
        const updates = await call(raw.getUpdates(asked, signal as Parameters<typeof raw.getUpdates>[1]));
        if (signal.aborted) return;
        connected();
        for (const update of updates) {
          const parsed = telegramUpdate(update);
          if (parsed) await take(parsed);
        }
        const last = updates.at(-1);
        if (last) next = { offset: last.update_id + 1, at: Date.now() };
        else await pause;
      }
    },

    async send(user, message) {
      const { reply_markup, ...content } = telegramMessage(message);
      const keyboard = reply_markup.inline_keyboard.length > 0 && { reply_markup };
      const { message_id } = await call(raw.sendMessage({ chat_id: Number(user), ...content, ...keyboard }));
      return { id: String(message_id), order: message_id };
    },

    async edit(user, id, message) {
      const editing = raw.editMessageText({
        chat_id: Number(user),
        message_id: Number(id),
        ...telegramMessage(message),
      });
      const isSame = (error: unknown) => error instanceof GrammyError && error.description.includes("not modified");
      await call(editing.catch((error) => isSame(error) || Promise.reject(error)));
    },

    async remove(user, id) {
      await call(raw.deleteMessage({ chat_id: Number(user), message_id: Number(id) }));
    },

    async acknowledge({ receipt }, text) {
      await call(raw.answerCallbackQuery({ callback_query_id: receipt, text: text && cutTo(text, MAX_TOAST_CHARS) }));
    },

    async download(file) {
      const { file_path } = await call(raw.getFile({ file_id: file }));
      return fetchFile("Telegram", `${apiRoot}/file/bot${token}/${file_path}`);
    },

    handleOf: async ({ handle }) => handle,
  };
}
