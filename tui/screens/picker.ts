/** Choosing a task or a model by typing part of it. */

import { withCurrent } from "../../src/agent/device/model-lists";
import { variables } from "../../src/client/connect";
import type { WatchedList } from "../../src/client/connection";
import { byRecency } from "../../src/client/recent-tasks";
import { shortId } from "../../src/task/commands";
import { type ListedModel, modelNote, modelsMatching } from "../../src/task/messages/model-list";
import { nameOf, statusLine } from "../../src/task/view/status-lines";
import { MODEL_LIST_WORDING } from "../../src/task/wording/model-list";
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

/** The models of the open task's owner, or of the device that new tasks start on. */
export async function modelsFor({ base, starter, connection }: Ui): Promise<ListedModel[]> {
  const { owner, model } = starter.choices;
  if (base.task) return connection.call("models", { task: base.task.state.id, variables: variables() });
  const models = await connection.call("models", { owner, variables: variables() });
  return model
    ? withCurrent(
        models.map((each) => ({ ...each, current: false })),
        model,
      )
    : models;
}

/** The prompt opens at once, so that it takes the keys that are typed while the list loads. */
export async function pickModel(ui: Ui): Promise<void> {
  const { composer, language } = ui;
  const words = WORDS[language];
  const { asTyped } = MODEL_LIST_WORDING[language];
  let [models, recent]: [ListedModel[], string[]] = [[], []];
  const option = (label: string, ...notes: string[]): Option => ({
    label,
    note: notes.filter(Boolean).join(" · "),
    pick: () => ui.enter(`/model ${label}`),
  });
  function options(text: string): Option[] {
    const typed = text.trim();
    const found = modelsMatching(models, typed).map((model) =>
      option(
        model.name,
        modelNote(model, language),
        !model.current && recent.includes(model.name) ? words.pick.usedBefore : "",
      ),
    );
    return /^\S+$/.test(typed) && found[0]?.label !== typed ? [...found, option(typed, asTyped)] : found;
  }
  composer.ask({ label: words.pick.model, hint: () => words.hint.pick, options });
  const [usable, recalled] = await Promise.all([modelsFor(ui), ui.connection.call("recall", {})]);
  recent = recalled.models;
  const unlisted = recent.filter((name) => !usable.some((model) => model.name === name)).map((name) => ({ name }));
  const rank = ({ name, current }: ListedModel) => (current ? 0 : recent.includes(name) ? 1 : 2);
  models = [...usable, ...unlisted].sort((a, b) => rank(a) - rank(b));
  composer.refresh();
}
