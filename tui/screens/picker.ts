/** Choosing a task or a model by typing part of it. */

import type { WatchedList } from "../../src/client/connection";
import { byRecency } from "../../src/client/recent-tasks";
import { shortId } from "../../src/task/commands";
import { nameOf, statusLine } from "../../src/task/view/status-lines";
import type { Option } from "../input/menu";
import type { Stage } from "../pages/page";
import { age } from "../views/status";
import { WORDS } from "../wording";

/** This folder's first. With `resumes`, the one chosen is set going if it had halted short of its end. */
export function pickTask(stage: Stage, resumes: boolean): void {
  const words = WORDS[stage.language];
  const made = new WeakMap<object, Option[]>();
  stage.composer.pick(resumes ? words.recovery.resume : words.pick.open, () => {
    const { list } = stage;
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
        stage.attempt(async () => {
          await stage.showTask(task.id);
          if (resumes && (task.status === "paused" || task.status === "stopped"))
            await stage.base.task?.request({ kind: "resume" });
        }),
    }));
  }
}

export async function pickModel(stage: Stage): Promise<void> {
  const { models } = await stage.connection.call("recall", {});
  const present = (stage.base.task ?? stage.launcher).footing.model;
  const known = [present, stage.launcher.setup?.model, ...models].flatMap((name) => name ?? []);
  const words = WORDS[stage.language].pick;
  stage.composer.pick(words.model, (typed) =>
    [...new Set([...known, ...(typed.trim() ? [typed.trim()] : [])])].map((name) => ({
      label: name,
      note: name === present ? words.inUse : known.includes(name) ? words.usedBefore : words.asTyped,
      pick: () => stage.enter(`/model ${name}`),
    })),
  );
}
