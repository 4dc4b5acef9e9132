/** `baton ask`: sends one message to the assistant, and prints its answer. */
import { connect, variables } from "../client/connect";
import type { Connection } from "../client/connection";
import type { Exchange } from "../task/messages/assistant";
import { localZone } from "../task/messages/schedules";
import { plain } from "../task/plain";
import { ASSISTANT_WORDING } from "../task/wording/assistant";
import { type Output, paint, report } from "./print";
import { indent } from "./transcript";

export const askAssistant = (connection: Connection, text: string): Promise<Exchange> =>
  connection.call("assistant", { text, zone: localZone(), folder: process.cwd(), variables: variables() });

export const answerText = ({ acts, reply }: Exchange): string =>
  [...acts.map(({ text }) => paint("bold", `▸ ${indent(plain(text)).trimStart()}`)), plain(reply)].join("\n").trim();

/** With no text it prints the conversation so far. */
export async function ask(words: string[], options: Output): Promise<void> {
  const connection = await connect();
  if (words.length === 0) {
    const { exchanges } = await connection.call("talk", {});
    const told = exchanges.map((exchange) => {
      const answer = exchange.state === "thinking" ? ASSISTANT_WORDING[exchange.language].thinking : "";
      return `${paint("bold", indent(plain(exchange.said), "> "))}\n${answerText({ ...exchange, reply: answer || exchange.reply })}`;
    });
    return report(options, exchanges, () => told.join("\n\n") || ASSISTANT_WORDING.en.welcome);
  }
  const exchange = await askAssistant(connection, words.join(" "));
  const failed = exchange.state === "failed";
  if (options.json || !failed || exchange.acts.length > 0)
    report(options, exchange, () => answerText(failed ? { ...exchange, reply: "" } : exchange));
  if (failed) console.error(`baton: ${plain(exchange.reply)}`);
  const schedules = exchange.acts.flatMap(({ schedule }) => schedule ?? []);
  if (schedules.length > 0 && process.stdin.isTTY && process.stdout.isTTY && !options.json)
    await (await import("./schedule")).offerApproval(connection, schedules);
  if (exchange.state !== "answered") process.exitCode = 1;
}
