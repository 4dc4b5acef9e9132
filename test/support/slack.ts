/**
 * A stand-in for Slack, written from its documentation: the Web API over HTTP, and Socket Mode with its greeting,
 * envelopes and acknowledgements. What an app would be refused for is also noted in `violations`.
 */
import type { ServerWebSocket } from "bun";
import { chatLog, type Saying, type Shown } from "./chat-log";

const BOT_TOKEN = "xoxb-1000-2000-stand1nQx9Zk3vB7mW2pL5rY";
const APP_TOKEN = "xapp-1-A100-3000-stand1nH4jN6sT1uV0wE9kM";

export function slackStandIn() {
  const log = chatLog();
  const files = new Map<string, Uint8Array>();
  const names = new Map<string, string>();
  const sockets = new Set<ServerWebSocket<unknown>>();
  const history = [];
  const unacknowledged = new Map<string, object>();
  const state = { connections: 0 };
  let stamps = 0;
  const stamp = (at = Date.now()) => `${Math.floor(at / 1000)}.${String(++stamps).padStart(6, "0")}`;
  const directTo = (user: string) => user.replace(/^U/, "D");

  const ok = (more = {}) => Response.json({ ok: true, ...more });
  const refuse = (error: string) => Response.json({ ok: false, error });
  const bad = (error: string) => {
    log.violations.push(error);
    return refuse(error);
  };

  function contentOf(body): Pick<Shown, "text" | "buttons" | "body"> {
    const [{ elements }, actions] = body.blocks;
    const lines = elements.map((part) => part.elements.map(({ text }) => text.replace(/\n$/, "")).join(""));
    const buttons = (actions?.elements ?? []).map(({ text, value }) => [text.text, value]);
    return { text: lines.join("\n"), buttons: Object.fromEntries(buttons), body };
  }

  function flawIn({ text = "", blocks = [] }): string | undefined {
    if (text.length > 4000) return "msg_too_long";
    const buttons = blocks.find(({ type }) => type === "actions")?.elements ?? [];
    const texts = blocks.flatMap(({ type, elements }) =>
      type === "rich_text" ? elements.flatMap((part) => part.elements) : [],
    );
    const isValid =
      blocks.length <= 50 &&
      texts.every((element) => element.text !== "") &&
      new Set(buttons.map(({ action_id }) => action_id)).size === buttons.length &&
      buttons.every((button) => button.text.text.length <= 75 && button.action_id.length <= 255);
    return isValid ? undefined : "invalid_blocks";
  }

  function answer(method: string, body) {
    const shown = log.find(body.channel?.replace(/^D/, "U"), body.ts);
    const flaw = flawIn(body);
    if (flaw) return bad(flaw);
    switch (method) {
      case "apps.connections.open":
        return ok({ url: `ws://127.0.0.1:${server.port}/link?ticket=${stamp()}` });
      case "auth.test":
        return ok({ team_id: "T100", user: "baton", user_id: "UBOT", bot_id: "B100" });
      case "users.info":
        return ok({ user: { id: body.user, name: names.get(body.user) } });
      case "chat.postMessage": {
        const [ts, channel] = [stamp(), directTo(body.channel)];
        log.shown.push({ user: body.channel, id: ts, ...contentOf(body) });
        // An app hears its own messages too.
        pushEvent({ user: "UBOT", bot_id: "B100", channel, channel_type: "im", ts, text: body.text });
        return ok({ channel, ts });
      }
      case "chat.update":
        if (!body.channel.startsWith("D")) return bad("channel_not_found");
        return shown ? ok(Object.assign(shown, contentOf(body)) && {}) : refuse("message_not_found");
      case "chat.delete":
        return shown && log.remove(shown) ? ok() : refuse("message_not_found");
      case "chat.postEphemeral":
        log.toasts.push(contentOf(body).text);
        return ok();
      default:
        return bad("unknown_method");
    }
  }

  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { pathname } = new URL(request.url);
      if (pathname === "/link") return void server.upgrade(request);
      const method = pathname.replace("/api/", "");
      const token = method === "apps.connections.open" ? APP_TOKEN : BOT_TOKEN;
      if (request.headers.get("authorization") !== `Bearer ${token}`) return refuse("invalid_auth");
      if (files.has(pathname)) return new Response(files.get(pathname));
      const form = Object.fromEntries(new URLSearchParams(await request.text()));
      const body = { ...form, blocks: form.blocks && JSON.parse(form.blocks) };
      const { status, seconds } = log.note(method, body) ?? {};
      return status ? new Response("", { status, headers: { "retry-after": String(seconds) } }) : answer(method, body);
    },
    websocket: {
      open(socket) {
        sockets.add(socket);
        state.connections++;
        socket.send(JSON.stringify({ type: "hello", num_connections: sockets.size }));
        for (const envelope of unacknowledged.values()) socket.send(JSON.stringify({ ...envelope, retry_attempt: 1 }));
      },
      message: (_, text) => void unacknowledged.delete(JSON.parse(String(text)).envelope_id),
      close: (socket) => void sockets.delete(socket),
    },
  });

  /** A second delivery has an envelope of its own. */
  function deliver(content: object): void {
    const envelope = { envelope_id: crypto.randomUUID(), accepts_response_payload: false, ...content };
    unacknowledged.set(envelope.envelope_id, envelope);
    [...sockets][0]?.send(JSON.stringify(envelope));
  }
  function push(type: string, payload: object): void {
    history.push({ type, payload });
    deliver({ type, payload });
  }
  const pushEvent = (event: object) =>
    push("events_api", {
      type: "event_callback",
      team_id: "T100",
      event_id: `Ev${stamp()}`,
      event: { type: "message", ...event },
    });

  return {
    ...log,
    service: "slack",
    state,
    config: `[chat.slack]\napi_url = "http://127.0.0.1:${server.port}/api/"\n`,
    variables: { SLACK_BOT_TOKEN: BOT_TOKEN, SLACK_APP_TOKEN: APP_TOKEN },
    isDrained: () => unacknowledged.size === 0,
    redeliver: () => history.forEach(deliver),
    /** Asks for a new connection, as Slack does every few hours, or drops it with no word. */
    disconnect(reason?: string) {
      for (const socket of sockets)
        if (reason) socket.send(JSON.stringify({ type: "disconnect", reason }));
        else socket.terminate();
    },
    user(number: number, username: string) {
      const user = `U${number}`;
      const channelIn = (inGroup?: boolean) => (inGroup ? "C100" : directTo(user));
      names.set(user, username);
      return {
        ...log.viewOf(user),
        name: `slack:${username}`,
        /** A command is typed with `!`, since Slack's own client takes a slash. */
        say(typed: string, { replyTo, picture, forwarded, inGroup, at }: Saying = {}) {
          const text = typed.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
          const path = `/files-pri/F${files.size}`;
          if (picture) files.set(path, picture);
          const file = { mimetype: "image/png", url_private: `http://127.0.0.1:${server.port}${path}` };
          pushEvent({
            ...{ user, channel: channelIn(inGroup), channel_type: inGroup ? "channel" : "im", ts: stamp(at) },
            ...(forwarded ? { text: "", attachments: [{ is_share: true, text }] } : { text: text.replace(/^\//, "!") }),
            ...(picture && { subtype: "file_share", files: [file] }),
            thread_ts: replyTo?.id,
          });
        },
        tap(shown: Shown, value: string, inGroup?: boolean) {
          push("interactive", {
            ...{
              type: "block_actions",
              user: { id: user },
              channel: { id: channelIn(inGroup) },
              message: { ts: shown.id },
            },
            actions: [{ type: "button", action_id: value, value, action_ts: stamp() }],
          });
        },
      };
    },
    [Symbol.dispose]: () => void server.stop(true),
  };
}
