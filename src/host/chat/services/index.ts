/** The chat services. A service's library loads only when it is opened. */
import type { Channel } from "./channel";

export interface Service {
  title: string;
  /** What a user types where other views take a slash. */
  slash: string;
  /** The least time between two messages that its docs allow in the long run. */
  gapMs: number;
  tokens: { variable: string; form: RegExp; source: string }[];
  open(tokens: string[], url: string | undefined): Promise<Channel>;
}

export const SERVICE_NAMES = ["telegram", "slack"] as const;
export type ServiceName = (typeof SERVICE_NAMES)[number];

export const SERVICES: Record<ServiceName, Service> = {
  telegram: {
    title: "Telegram",
    slash: "/",
    gapMs: 1000,
    tokens: [{ variable: "TELEGRAM_BOT_TOKEN", form: /^[\w:-]+$/, source: "Send /newbot to @BotFather for one." }],
    open: async (tokens, url) => (await import("./telegram")).telegram(tokens, url),
  },
  slack: {
    title: "Slack",
    slash: "!",
    gapMs: 1200,
    tokens: [
      {
        variable: "SLACK_BOT_TOKEN",
        form: /^xoxb-[\w-]+$/,
        source: "It starts with xoxb-. See docs/chat.md for the app.",
      },
      {
        variable: "SLACK_APP_TOKEN",
        form: /^xapp-[\w-]+$/,
        source: "It starts with xapp-, and has connections:write.",
      },
    ],
    open: async (tokens, url) => (await import("./slack")).slack(tokens, url),
  },
};
