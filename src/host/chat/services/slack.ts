/** Slack: Socket Mode for what comes in, and the Web API for what goes out. */
import { SocketModeClient } from "@slack/socket-mode";
import {
  type Logger,
  LogLevel,
  WebAPIHTTPError,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebClient,
} from "@slack/web-api";
import { Refusal } from "../../../../sync/refusal";
import { SerialQueue } from "../../../../sync/serial-queue";
import { CALL_MS, type Channel, fetchFile, Outage } from "./channel";
import { messageId, slackMessage, slackUpdate } from "./slack-format";

const PASSING = ["internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited"];
const BAD_TOKEN = [
  "invalid_auth",
  "not_authed",
  "token_revoked",
  "token_expired",
  "account_inactive",
  "not_allowed_token_type",
];

/** The libraries would log messages' content, and the socket's address with its ticket. */
const ignore = () => undefined;
const logger: Logger = {
  ...{ debug: ignore, info: ignore, warn: ignore, error: ignore, setLevel: ignore, setName: ignore },
  getLevel: () => LogLevel.ERROR,
};

function refusalOf(error: unknown, host: string): Refusal {
  if (error instanceof WebAPIRateLimitedError)
    return new Outage("Slack limits the app's rate.", error.retryAfter * 1000);
  if (error instanceof WebAPIHTTPError) {
    const { statusCode } = error;
    return statusCode >= 500
      ? new Outage(`Slack is failing (${statusCode}).`)
      : new Refusal(`Slack refused (${statusCode}).`);
  }
  // The library gives a body that is no JSON, such as a captive portal's, as the error's name.
  const name = error instanceof WebAPIPlatformError && /^\w{1,60}$/.exec(error.data.error)?.[0];
  if (!name) return new Outage(`Slack (${host}) cannot be reached.`);
  if (PASSING.includes(name)) return new Outage(`Slack is failing (${name}).`);
  if (BAD_TOKEN.includes(name))
    return new Refusal(
      `Slack rejects a token (${name}). Pair with the right ones in SLACK_BOT_TOKEN and SLACK_APP_TOKEN.`,
    );
  return new Refusal(`Slack refused: ${name}`, name === "message_not_found" ? "gone" : "refused");
}

/** A download carries the bot's token, so it goes only to Slack. */
export function isSlacksFile(file: string, api: string): boolean {
  const url = URL.parse(file);
  return !!url && (url.origin === new URL(api).origin || (url.protocol === "https:" && url.host === "files.slack.com"));
}

export function slack([botToken = "", appToken = ""]: string[], slackApiUrl = "https://slack.com/api/"): Channel {
  const clientOptions = { slackApiUrl, timeout: CALL_MS, retryConfig: { retries: 0 }, rejectRateLimitedCalls: true };
  const web = new WebClient(botToken, { ...clientOptions, logger });
  const call = <T>(request: Promise<T>): Promise<T> =>
    request.catch((error) => Promise.reject(refusalOf(error, new URL(slackApiUrl).host)));
  const place = (id: string) => {
    const [channel = "", ts = ""] = id.split(" ");
    return { channel, ts };
  };

  return {
    async identify() {
      const { user_id = "", user = "" } = await call(web.auth.test());
      await call(web.apps.connections.open({ token: appToken }));
      return { id: user_id, handle: user };
    },

    async listen({ connected, take }, signal) {
      // The library's own reconnection gives up for good if the network is down, so the caller reconnects.
      const socket = new SocketModeClient({
        appToken,
        clientOptions: { ...clientOptions },
        logger,
        autoReconnectEnabled: false,
      });
      const ended = Promise.withResolvers<void>();
      const inOrder = new SerialQueue();
      const end = () => ended.resolve();
      signal.addEventListener("abort", end);
      socket.on("slack_event", ({ ack, body }: { ack(): Promise<void>; body: unknown }) => {
        const update = slackUpdate(body);
        inOrder.run(() => update && take(update)).then(() => ack().catch(end), ended.reject);
      });
      const deadline = setTimeout(() => ended.reject(new Outage("Slack did not greet the connection.")), CALL_MS);
      call(socket.start()).then(() => {
        clearTimeout(deadline);
        socket.on("disconnected", end);
        connected();
      }, ended.reject);
      try {
        await ended.promise;
      } finally {
        clearTimeout(deadline);
        signal.removeEventListener("abort", end);
        void socket.disconnect();
      }
    },

    async send(user, message) {
      const inert = { mrkdwn: false, unfurl_links: false, unfurl_media: false };
      const { channel = "", ts = "" } = await call(
        web.chat.postMessage({ channel: user, ...slackMessage(message), ...inert }),
      );
      return { id: messageId(channel, ts), order: Number(ts) };
    },

    async edit(_, id, message) {
      await call(web.chat.update({ ...place(id), ...slackMessage(message) }));
    },

    async remove(_, id) {
      await call(web.chat.delete(place(id)));
    },

    async acknowledge({ receipt: channel, user }, text) {
      if (text) await call(web.chat.postEphemeral({ channel, user, ...slackMessage({ parts: [{ text }] }) }));
    },

    async download(file) {
      if (!isSlacksFile(file, slackApiUrl))
        throw new Refusal("That picture is not stored at Slack, so nothing was sent.");
      return fetchFile("Slack", file, { Authorization: `Bearer ${botToken}` });
    },

    handleOf: async ({ user }) => (await call(web.users.info({ user }))).user?.name,
  };
}
