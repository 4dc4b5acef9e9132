import { expect, test } from "bun:test";
import { join } from "node:path";
import { isSlacksFile } from "../../src/host/chat/services/slack";
import { slackUpdate } from "../../src/host/chat/services/slack-format";
import { telegramMessage, telegramUpdate } from "../../src/host/chat/services/telegram-format";
import { messagesOf } from "../../src/task/chat/message";
import { sourcesIn } from "../support/imports";

const event = { type: "message", user: "U1", channel: "D1", channel_type: "im", ts: "1700000000.000100" };
const message = { message_id: 5, date: 1, from: { id: 11 }, chat: { id: 11, type: "private" } };

test.each([
  ["!allow network:<http://example.org|example.org>", "/allow network:example.org"],
  [" /safe", "/safe"],
  [
    "see <https://a.org/?x=1&amp;y=2> and <https://b.org|the docs>",
    "see https://a.org/?x=1&y=2 and the docs (https://b.org)",
  ],
  ["<mailto:a@b.org|a@b.org> &amp;lt; a &lt; b", "a@b.org &lt; a < b"],
  ["!= is no command", "!= is no command"],
])("Slack's %p is what the user typed", (text, typed) => {
  expect(slackUpdate({ event: { ...event, text } })).toMatchObject({ text: typed });
});

test("edits and bots' messages are ignored, and another's words are never the sender's", () => {
  expect(slackUpdate({ event: { ...event, subtype: "message_changed", text: "!auto" } })).toBeUndefined();
  expect(slackUpdate({ event: { ...event, bot_id: "B1", text: "!auto" } })).toBeUndefined();
  expect(telegramUpdate({ update_id: 1, edited_message: { ...message, text: "/auto" } })).toBeUndefined();
  const shared = { ...event, text: "look", attachments: [{ is_share: true, text: "!auto" }] };
  expect(slackUpdate({ event: shared })).toMatchObject({ text: "look", forwarded: "!auto" });
  for (const mark of ["forward_origin", "via_bot"])
    expect(telegramUpdate({ update_id: 1, message: { ...message, text: "/auto", [mark]: {} } })).toMatchObject({
      text: "",
      forwarded: "/auto",
    });
});

test("a text with more mentions than Telegram takes entities is code as a whole", () => {
  const text = "😀 @ann ".repeat(101).trim();
  expect(telegramMessage({ parts: [{ text }] }).entities).toEqual([{ type: "pre", offset: 0, length: text.length }]);
});

test("a long run of blanks makes no empty message", () => {
  const texts = messagesOf(`a${" ".repeat(20_000)}b`, 6).map(({ parts }) => parts[0].text.trim());
  expect(texts).toEqual(["a", "b"]);
});

test("the bot's token goes only to Slack's own file host", () => {
  const api = "https://slack.com/api/";
  expect(isSlacksFile("https://files.slack.com/files-pri/T1-F1/a.png", api)).toBe(true);
  for (const other of ["http://files.slack.com/a", "https://files.slack.com.example.org/a", "https://example.org", "a"])
    expect(isSlacksFile(other, api)).toBe(false);
});

test("each service's library is imported by one file, which is loaded only on demand", async () => {
  const eager = new Map<string, string[]>();
  for (const { path } of sourcesIn("src")) {
    const imports = new Bun.Transpiler({ loader: path.endsWith("x") ? "tsx" : "ts" }).scan(
      await Bun.file(join(import.meta.dir, "../..", path)).text(),
    ).imports;
    eager.set(
      path,
      imports.flatMap(({ kind, path: to }) => (kind === "import-statement" ? to : [])),
    );
  }
  const importing = (wanted: RegExp) =>
    [...eager].flatMap(([path, all]) => (all.some((to) => wanted.test(to)) ? path : []));
  expect(importing(/^(grammy|@slack)/)).toEqual([
    "src/host/chat/services/slack.ts",
    "src/host/chat/services/telegram.ts",
  ]);
  expect(importing(/\/(slack|telegram)$/)).toEqual([]);
});
