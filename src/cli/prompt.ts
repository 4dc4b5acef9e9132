/** Lets the user answer and steer from the terminal that follows a task. */

import { createReadStream, openSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { messageOf } from "../../sync/refusal";
import { isAboveTasks } from "../task/assistant";
import { type Command, parseLine } from "../task/commands";
import { type Ask, openAsks } from "../task/state";
import { WORDING } from "../task/wording";
import { answerText, askAssistant } from "./ask";
import type { Connection, Watched } from "./connection";
import { paint, print } from "./print";

/** A line entered this soon after a card appeared was meant for something else. */
const GUARD_MS = 400;

const VERDICTS = new Map<string, "once" | "task" | "deny">([
  ["y", "once"],
  ["t", "task"],
  ["n", "deny"],
]);

/** Undefined if standard input is no terminal and the process has none. */
function keyboard(): Readable | undefined {
  if (process.stdin.isTTY) return process.stdin;
  try {
    return createReadStream("", { fd: openSync("/dev/tty", "r") });
  } catch {
    return undefined;
  }
}

/** Returns false if there is no terminal to read from. */
export function promptAtAsks(connection: Connection, watched: Watched): boolean {
  const input = keyboard();
  if (!input) return false;
  let shown: { ask: Ask; at: number } | undefined;
  const offer = () => {
    const ask = openAsks(watched.state).find(({ record }) => record.ctl.boundary !== null);
    if (ask === shown?.ask) return;
    shown = ask && { ask, at: Date.now() };
    const { choice } = WORDING[watched.state.language];
    if (ask)
      print(paint("yellow", `  y⏎ ${choice.once} · t⏎ ${choice.task} · n⏎ ${choice.deny} · …⏎ ${choice.instruct}`));
  };
  const commandFor = (line: string): Command | undefined => {
    const command = parseLine(line);
    if (!shown || command.kind !== "send") return command;
    if (Date.now() - shown.at < GUARD_MS) return undefined;
    const verdict = VERDICTS.get(line.toLowerCase());
    return { kind: "decide", ask: shown.ask.id, verdict: verdict ?? "deny", text: verdict ? undefined : line };
  };
  watched.changed.on(offer);
  offer();
  createInterface({ input, terminal: false }).on("line", async (line) => {
    try {
      if (isAboveTasks(line.trim())) return print(answerText(await askAssistant(connection, line)));
      const command = line.trim() === "" ? undefined : commandFor(line.trim());
      if (command) await connection.call("steer", { task: watched.state.id, command });
    } catch (error) {
      console.error(messageOf(error));
    }
  });
  return true;
}
