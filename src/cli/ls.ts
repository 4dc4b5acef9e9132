import { connect } from "../client/connect";
import { progressText } from "../task/checklist";
import { shortId } from "../task/commands";
import { oneLine, plain, visible } from "../task/plain";
import {
  briefStatus,
  isReachable,
  modelWaitLine,
  modelWaitNotes,
  modelWaitOf,
  nameOf,
} from "../task/view/status-lines";
import { type Output, report, table } from "./print";

export async function ls(options: Output): Promise<void> {
  const { tasks, presence } = await (await connect()).call("rows", {});
  const exported = ({
    id,
    goal,
    status,
    owner,
    language,
    asks,
    step,
    progress,
    workspace,
    updatedAt,
  }: (typeof tasks)[number]) => ({
    ...{ id, goal, status, asks, step, progress, workspace },
    owner: nameOf(presence, owner),
    reachable: isReachable(presence, owner),
    modelWait: modelWaitOf({ id, status, owner, language }, presence) ?? null,
    updatedAt: new Date(updatedAt).toISOString(),
  });
  report(options, options.json && tasks.map(exported), () => {
    if (tasks.length === 0) return 'No tasks yet. Start one with: baton run "PROMPT"';
    const rows = tasks.map((task) => [
      shortId(task.id),
      briefStatus(task, presence) + (task.progress ? ` ${progressText(task.progress)}` : ""),
      nameOf(presence, task.owner),
      task.asks.map(shortId).join(" "),
      visible(oneLine(task.goal, 60)),
    ]);
    const waits = tasks.flatMap((task) => {
      const { id, language } = task;
      const wait = modelWaitOf(task, presence);
      const lines = wait && [modelWaitLine(wait, language), ...modelWaitNotes(wait, language, id)];
      return lines ? table([[shortId(id), plain(lines.join("\n"))]]) : [];
    });
    return [table([["TASK", "STATUS", "OWNER", "ASK", "GOAL"], ...rows]), ...waits].join("\n\n");
  });
}
