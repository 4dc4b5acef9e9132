/** Finds the task to go on with, when the user names none. */

import { Refusal } from "../../sync/refusal";
import { connect } from "../client/connect";
import type { Connection } from "../client/connection";
import { byRecency } from "../client/recent-tasks";
import { shortId } from "../task/commands";
import { oneLine, visible } from "../task/plain";
import { nameOf, statusLine } from "../task/view/status-lines";
import type { Summary } from "../task/view/summary";
import { table } from "./print";

const MAX_CHOICES = 15;
const START_ONE = 'Start one with: baton run "PROMPT"';

export async function latestHere(connection: Connection): Promise<Summary> {
  const { tasks, isHere } = byRecency((await connection.call("list", {})).tasks);
  if (tasks[0] && isHere(tasks[0])) return tasks[0];
  const other = tasks.length > 0 ? ", or pick another folder's with: baton resume" : "";
  throw new Refusal(`No task has run in this folder. ${START_ONE}${other}`);
}

export async function refuseWithChoices(): Promise<never> {
  const { tasks: all, presence } = await (await connect()).call("list", {});
  const rows = byRecency(all)
    .tasks.slice(0, MAX_CHOICES)
    .map((task) => [
      shortId(task.id),
      statusLine(task, presence),
      `${nameOf(presence, task.owner)}:${visible(task.workspace?.split("/").at(-1) ?? "")}`,
      visible(oneLine(task.goal, 40)),
    ]);
  if (rows.length === 0) throw new Refusal(`There is no task to resume. ${START_ONE}`);
  const list = table([["TASK", "STATUS", "WHERE", "GOAL"], ...rows]);
  throw new Refusal(`With no terminal to pick on, name the task: baton resume TASK\n${list}`, "usage");
}
