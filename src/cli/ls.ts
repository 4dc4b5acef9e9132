import { connect } from "../client/connect";
import { shortId } from "../task/commands";
import { oneLine, visible } from "../task/plain";
import { isReachable, nameOf, statusLine } from "../task/view/status-lines";
import { type Output, report, table } from "./print";

export async function ls(options: Output): Promise<void> {
  const { tasks, presence } = await (await connect()).call("rows", {});
  const exported = ({ id, goal, status, owner, asks, step, workspace, updatedAt }: (typeof tasks)[number]) => ({
    ...{ id, goal, status, asks, step, workspace },
    owner: nameOf(presence, owner),
    reachable: isReachable(presence, owner),
    updatedAt: new Date(updatedAt).toISOString(),
  });
  report(options, options.json && tasks.map(exported), () => {
    if (tasks.length === 0) return 'No tasks yet. Start one with: baton run "PROMPT"';
    const rows = tasks.map((task) => [
      shortId(task.id),
      statusLine(task, presence),
      nameOf(presence, task.owner),
      task.asks.map(shortId).join(" "),
      visible(oneLine(task.goal, 60)),
    ]);
    return table([["TASK", "STATUS", "OWNER", "ASK", "GOAL"], ...rows]);
  });
}
