/**
 * A stand-in for Telegram's Bot API, written from its documentation: long polling with offsets, one poll at a time,
 * and the limits on text, entities and buttons. What a bot would be refused for is also noted in `violations`.
 */
import { Signal, until } from "../../sync/signal";
import { chatLog, type Failure, type Saying, type Shown } from "./chat-log";

export const TELEGRAM_TOKEN = "7012345678:AAGstand1nT0kenQx9Zk3vB7mW2pL5rY8cDe";
const BOT = { id: 7012345678, is_bot: true, first_name: "baton", username: "my_baton_bot" };

export function telegramStandIn() {
  const log = chatLog();
  const changed = new Signal();
  const files = new Map<string, Uint8Array>();
  const history = [];
  let [updates, lastUpdate, lastMessage, polls] = [[], 800_000, 0, 0];
  const state = { polling: 0, conflicts: 0 };

  const refuse = (error_code: number, description: string, parameters?: object) =>
    Response.json({ ok: false, error_code, description, parameters }, { status: error_code });
  const bad = (description: string) => {
    log.violations.push(description);
    return refuse(400, `Bad Request: ${description}`);
  };
  const ok = (result: unknown) => Response.json({ ok: true, result });

  async function getUpdates({ offset, timeout = 0 }, { signal }: Request) {
    const own = ++polls;
    if (offset) updates = updates.filter(({ update_id }) => update_id >= offset);
    changed.emit();
    signal.addEventListener("abort", () => changed.emit());
    state.polling++;
    if (timeout > 0) await until([changed], () => updates.length > 0 || own !== polls || signal.aborted || undefined);
    state.polling--;
    if (own === polls || signal.aborted) return ok(updates.slice(0, 100));
    state.conflicts++;
    return refuse(409, "Conflict: terminated by other getUpdates request");
  }

  function flawIn({ text = "", entities = [], reply_markup }): string | undefined {
    if (text.trim() === "") return "message text is empty";
    if (text.length > 4096) return "message is too long";
    if (!text.isWellFormed()) return "text must be encoded in UTF-8";
    if (entities.length > 100 || entities.some(({ offset, length }) => length < 1 || offset + length > text.length))
      return "can't parse entities";
    const buttons = reply_markup?.inline_keyboard.flat() ?? [];
    return buttons.some(({ callback_data }) => Buffer.byteLength(callback_data) > 64)
      ? "BUTTON_DATA_INVALID"
      : undefined;
  }

  const contentOf = (body): Pick<Shown, "text" | "buttons" | "body"> => ({
    text: body.text,
    buttons: Object.fromEntries(
      (body.reply_markup?.inline_keyboard.flat() ?? []).map((one) => [one.text, one.callback_data]),
    ),
    body,
  });

  function answer(method: string, body, request: Request) {
    const shown = log.find(String(body.chat_id), String(body.message_id));
    const flaw = ["sendMessage", "editMessageText"].includes(method) && flawIn(body);
    if (flaw) return bad(flaw);
    switch (method) {
      case "getMe":
        return ok(BOT);
      case "getUpdates":
        return getUpdates(body, request);
      case "sendMessage":
        log.shown.push({ user: String(body.chat_id), id: String(++lastMessage), ...contentOf(body) });
        return ok({ message_id: lastMessage, from: BOT, chat: { id: body.chat_id, type: "private" }, text: body.text });
      case "editMessageText":
        if (!shown) return refuse(400, "Bad Request: message to edit not found");
        if (shown.text === body.text && Bun.deepEquals(shown.buttons, contentOf(body).buttons))
          return refuse(400, "Bad Request: message is not modified");
        return ok(!!Object.assign(shown, contentOf(body)));
      case "deleteMessage":
        return shown ? ok(log.remove(shown)) : refuse(400, "Bad Request: message to delete not found");
      case "answerCallbackQuery":
        if (body.text?.length > 200) return bad("MESSAGE_TOO_LONG");
        return ok(!!log.toasts.push(body.text ?? ""));
      case "getFile":
        return ok({ file_id: body.file_id, file_path: `photos/${body.file_id}` });
      default:
        log.violations.push(`no such method: ${method}`);
        return refuse(404, "Not Found");
    }
  }

  const failing = ({ status, seconds }: Failure) =>
    status === 429
      ? refuse(429, `Too Many Requests: retry after ${seconds}`, { retry_after: seconds })
      : new Response("<html>Bad Gateway</html>", { status });

  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const [, isFile, token, rest = ""] = /^(\/file)?\/bot([^/]+)\/(.*)/.exec(new URL(request.url).pathname) ?? [];
      if (token !== TELEGRAM_TOKEN) return refuse(401, "Unauthorized");
      if (isFile) {
        const file = files.get(rest.replace("photos/", ""));
        return file ? new Response(file) : refuse(404, "Not Found");
      }
      const body = await request.json();
      const failure = log.note(rest, body);
      return failure ? failing(failure) : answer(rest, body, request);
    },
  });

  function push(update: object): void {
    history.push({ update_id: ++lastUpdate, ...update });
    updates.push(history.at(-1));
    changed.emit();
  }

  return {
    ...log,
    service: "telegram",
    state,
    config: `[chat.telegram]\napi_url = "http://127.0.0.1:${server.port}"\n`,
    variables: { TELEGRAM_BOT_TOKEN: TELEGRAM_TOKEN },
    /** Whether the bot has confirmed every update. */
    isDrained: () => updates.length === 0,
    /** Offers every update again, as happens to those whose offset a crashed bot never confirmed. */
    redeliver() {
      updates = [...history];
      changed.emit();
    },
    user(number: number, username: string) {
      const from = { id: number, is_bot: false, first_name: username, username, language_code: "en" };
      const chatIn = (inGroup?: boolean) =>
        inGroup ? { id: -100200, type: "supergroup" } : { id: number, type: "private" };
      return {
        ...log.viewOf(String(number)),
        name: `telegram:${username}`,
        say(text: string, { replyTo, picture, forwarded, inGroup, at = Date.now() }: Saying = {}) {
          const file_id = `file${files.size}`;
          if (picture) files.set(file_id, picture);
          const content = picture
            ? { caption: text || undefined, photo: [{ file_id: "small" }, { file_id }] }
            : { text };
          const date = Math.floor(at / 1000);
          const forward_origin = forwarded && { type: "hidden_user", sender_user_name: "Someone", date };
          const reply_to_message = replyTo && { message_id: Number(replyTo.id), from: BOT, chat: chatIn() };
          const message_id = ++lastMessage;
          push({
            message: { message_id, date, from, chat: chatIn(inGroup), ...content, forward_origin, reply_to_message },
          });
        },
        tap(shown: Shown, data: string, inGroup?: boolean) {
          const message = { message_id: Number(shown.id), date: 1, chat: chatIn(inGroup) };
          push({ callback_query: { id: `q${lastUpdate}`, from, message, chat_instance: "1", data } });
        },
      };
    },
    [Symbol.dispose]: () => void server.stop(true),
  };
}
