/** Reads approvals, answers and input from the plain terminal that follows a task. */

import { createReadStream, openSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { messageOf } from "../../sync/refusal";
import type { Connection, Watched } from "../client/connection";
import { type Command, parseLine } from "../task/commands";
import { isAssistantCommand } from "../task/messages/assistant";
import { isPlan } from "../task/plan";
import { type Ask, openAsks } from "../task/state";
import { WORDING } from "../task/wording";
import { PLAN_WORDING } from "../task/wording/plan";
import { answerText, askAssistant } from "./assistant";
import { paint, print } from "./print";
import { itemText } from "./transcript";

/** A line entered this soon after a card appeared was meant for something else. */
export const GUARD_MS = 400;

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

/**
 * Shows the open asks one at a time, so that a line answers the last card on the screen. Returns a function that gives
 * the next card to print, or undefined if there is no terminal to read from.
 */
export function promptAtAsks(connection: Connection, watched: Watched): (() => string | undefined) | undefined {
  const input = keyboard();
  if (!input) return undefined;
  let shown: { ask: Ask; at: number } | undefined;
  const offer = () => {
    const { state, presence } = watched;
    const [ask] = openAsks(state);
    if (ask === shown?.ask) return undefined;
    shown = ask && { ask, at: Date.now() };
    const card = ask && itemText(state, { kind: "ask", ask }, presence);
    if (!card || ask.record.ctl.boundary === null) return card;
    const { choice } = PLAN_WORDING[state.language];
    const ofPlan = { ...choice, deny: choice.back, instruct: choice.back };
    const { once, task, deny, instruct } = isPlan(ask) ? ofPlan : WORDING[state.language].choice;
    const forTask = ask.record.ctl.grantable ? ` · t⏎ ${task}` : "";
    return `${card}\n${paint("yellow", `  y⏎ ${once}${forTask} · n⏎ ${deny} · …⏎ ${instruct}`)}`;
  };
  const commandFor = (line: string): Command | undefined => {
    const command = parseLine(line);
    if (!shown || command.kind !== "send" || command.now || command.plan) return command;
    const { id: ask, record } = shown.ask;
    if (record.ctl.boundary === null) return { kind: "decide", ask, verdict: "answer", text: line };
    if (Date.now() - shown.at < GUARD_MS) return undefined;
    const verdict = VERDICTS.get(line.trim().toLowerCase());
    return { kind: "decide", ask, verdict: verdict ?? "deny", text: verdict ? undefined : line };
  };
  createInterface({ input, terminal: false }).on("line", async (line) => {
    try {
      if (isAssistantCommand(line.trim())) return print(answerText(await askAssistant(connection, line)));
      const command = line.trim() === "" ? undefined : commandFor(line.trimEnd());
      if (command) await connection.call("steer", { task: watched.state.id, command });
    } catch (error) {
      console.error(messageOf(error));
    }
  });
  return offer;
}
