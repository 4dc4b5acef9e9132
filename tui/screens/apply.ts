/** `/apply`: merges a task's worktree into its project. */
import { settledWith } from "../../src/task/conflicts";
import { visible } from "../../src/task/plain";
import { type ApplyChoices, type Conflict, ConflictChoice } from "../../src/task/records";
import { WORKTREE_WORDING } from "../../src/task/wording/worktree";
import { confirm } from "../pages/decision";
import type { Ui } from "../pages/page";
import type { TaskController } from "../task-controller";

/** Shows what it will do, once every conflict is settled. The transcript then says what was done. */
export async function apply(ui: Ui, task: TaskController, choices: ApplyChoices = {}): Promise<void> {
  const { id, language } = task.state;
  const words = WORKTREE_WORDING[language];
  const asked = { task: id, language, revert: { files: true, conversation: false, apply: choices } };
  const { files, kept, lines, saw, conflicts = [] } = await ui.connection.call("previewRevert", asked);
  if (files.length + kept.length + conflicts.length === 0) return ui.showMessage(words.nothing);
  const question = { title: `${words.apply}?`, lines: lines.flatMap((line) => visible(line).split("\n")) };
  if (conflicts.length === 0)
    return confirm(ui, { ...question, run: () => ui.connection.call("revert", { ...asked, saw }) });

  const choose = (settled: ApplyChoices, [conflict, ...rest]: Conflict[]): unknown => {
    if (!conflict) return apply(ui, task, settled);
    return pickChoice(visible(conflict.path), (choice) => choose(settledWith(settled, [conflict], choice), rest));
  };
  const pickChoice = (title: string, use: (choice: ConflictChoice) => unknown) =>
    ui.composer.pick(title, () =>
      ConflictChoice.options.map((choice) => ({
        label: words.choice[choice],
        pick: () => ui.enqueue(async () => use(choice)),
      })),
    );
  confirm(ui, {
    ...question,
    yes: words.settle,
    run: () => pickChoice(words.settle, (choice) => apply(ui, task, settledWith(choices, conflicts, choice))),
    also: conflicts.length > 1 ? { label: words.eachFile, run: () => choose(choices, conflicts) } : undefined,
  });
}
