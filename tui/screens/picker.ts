/** Choosing a task or a model by typing part of it. */

import type { WatchedList } from "../../src/client/connection";
import { byRecency } from "../../src/client/recent-tasks";
import { shortId } from "../../src/task/commands";
import { nameOf, statusLine } from "../../src/task/view/status-lines";
import type { Option } from "../input/menu";
import type { Ui } from "../pages/page";
import { age } from "../views/status";
import { WORDS } from "../wording";

/** Lists this folder's tasks first. With `resumes`, the chosen task is resumed if it is paused or stopped. */
export function pickTask(ui: Ui, resumes: boolean): void {
  const words = WORDS[ui.language];
  const made = new WeakMap<object, Option[]>();
  ui.composer.pick(resumes ? words.recovery.resume : words.pick.open, () => {
    const { list } = ui;
    return list ? made.getOrInsertComputed(list.tasks, () => optionsIn(list)) : [];
  });
  function optionsIn(list: WatchedList): Option[] {
    return byRecency(list.tasks, !resumes).tasks.map((task) => ({
      label: task.goal,
      note: [
        statusLine(task, list.presence),
        `${nameOf(list.presence, task.owner)}:${task.workspace?.split("/").at(-1) ?? ""}`,
        age(Date.now() - task.updatedAt),
        shortId(task.id),
      ].join(" · "),
      pick: () =>
        ui.enqueue(async () => {
          await ui.showTask(task.id);
          if (resumes && (task.status === "paused" || task.status === "stopped"))
            await ui.base.task?.request({ kind: "resume" });
        }),
    }));
  }
}

export async function pickModel(ui: Ui): Promise<void> {
  const { models } = await ui.connection.call("recall", {});
  const present = (ui.base.task ?? ui.starter).footerInfo.model;
  const known = [present, ui.starter.setup?.model, ...models].flatMap((name) => name ?? []);
  const words = WORDS[ui.language].pick;
  ui.composer.pick(words.model, (typed) =>
    [...new Set([...known, ...(typed.trim() ? [typed.trim()] : [])])].map((name) => ({
      label: name,
      note: name === present ? words.inUse : known.includes(name) ? words.usedBefore : words.asTyped,
      pick: () => ui.enter(`/model ${name}`),
    })),
  );
}
