/** Finds the task to go on with, when the user names none. */
import { realpathSync } from "node:fs";
import { createInterface } from "node:readline/promises";
import { Refusal } from "../../sync/refusal";
import { shortId } from "../task/commands";
import { nameOf, statusLine } from "../task/narrate";
import { oneLine, visible } from "../task/plain";
import type { Summary } from "../task/summary";
import { connect } from "./client";
import type { Connection } from "./connection";
import { type Output, print, table } from "./print";
import { steer } from "./steer";

const MAX_CHOICES = 15;
const START_ONE = 'Start one with: baton run "PROMPT"';

/** The tasks that have a conversation: this folder's first, then the newest. */
async function recent(connection: Connection) {
  const { tasks, presence } = await connection.call("list", {});
  const folder = realpathSync(process.cwd());
  const isHere = ({ workspace, folder: first }: Summary) => workspace === folder || first === folder;
  const sorted = tasks
    .filter(({ typed }) => !typed)
    .sort((a, b) => Number(isHere(b)) - Number(isHere(a)) || b.updatedAt - a.updatedAt);
  return { tasks: sorted, presence, isHere };
}

export async function latestHere(connection: Connection): Promise<Summary> {
  const { tasks, isHere } = await recent(connection);
  if (tasks[0] && isHere(tasks[0])) return tasks[0];
  const other = tasks.length > 0 ? ", or pick another folder's with: baton resume" : "";
  throw new Refusal(`No task has run in this folder. ${START_ONE}${other}`);
}

async function pick(connection: Connection, { json }: Output): Promise<Summary> {
  const { tasks: all, presence } = await recent(connection);
  const tasks = all.slice(0, MAX_CHOICES);
  if (tasks.length === 0) throw new Refusal(`There is no task to resume. ${START_ONE}`);
  const rows = tasks.map((task, index) => [
    String(index + 1),
    shortId(task.id),
    statusLine(task, presence),
    `${nameOf(presence, task.owner)}:${visible(task.workspace?.split("/").at(-1) ?? "")}`,
    visible(oneLine(task.goal, 40)),
  ]);
  const list = table([["", "TASK", "STATUS", "WHERE", "GOAL"], ...rows]);
  if (json || !process.stdin.isTTY || !process.stdout.isTTY)
    throw new Refusal(`With no terminal to pick on, name the task: baton resume TASK\n${list}`, "usage");
  print(list);
  const lines = createInterface({ input: process.stdin, output: process.stdout, terminal: false });
  const leave = () => process.exit(130);
  lines.on("close", leave);
  for (;;) {
    const word = (await lines.question("Resume which? Type a number or an id [1] ")).trim() || "1";
    const chosen = /^\d\d?$/.test(word) ? tasks[Number(word) - 1] : all.find(({ id }) => id.startsWith(word));
    if (!chosen) continue;
    lines.off("close", leave).close();
    return chosen;
  }
}

/** Lets the user pick a task, sets it going if it had halted short of its end, and returns its id. */
export async function resumePicked(options: Output): Promise<string> {
  const connection = await connect();
  const { id, status } = await pick(connection, options);
  if (status === "paused" || status === "stopped")
    await steer(connection, id, { kind: "resume" }, options, ({ headline }) => headline);
  return id;
}
