/** The screen before a handoff: what will differ on the target, and the grants to give there. */
import type { Returned } from "../../src/client/connection";
import type { HandoffCommand } from "../../src/task/commands";
import { nameOf } from "../../src/task/view/status-lines";
import { HANDOFF_PREVIEW_WORDING } from "../../src/task/wording/handoff-preview";
import { messageOf } from "../../sync/refusal";
import { ActionsPage, action, gap, note, type Row } from "../pages/overlay";
import type { Ui } from "../pages/page";
import type { TaskController } from "../task-controller";
import { SPINNER_MS, spinner } from "../views/status";
import { WORDS } from "../wording";

/** `go` gets the handoff with the grants that the user has chosen, once the screen has closed. */
export function showPreview(
  ui: Ui,
  task: TaskController,
  move: HandoffCommand,
  go: (move: HandoffCommand) => unknown,
): void {
  const { language, id, term } = task.state;
  const [words, name] = [HANDOFF_PREVIEW_WORDING[language], nameOf(task.watched.presence, move.to)];
  const chosen = new Set(move.allow);
  let screen: Returned<"previewHandoff"> | undefined;
  let failure: string | undefined;
  ui.connection
    .call("previewHandoff", { ...move, task: id })
    .then(
      (answer) => (screen = answer),
      (error) => (failure = messageOf(error)),
    )
    .finally(() => ui.redrawIn(0));
  const rows = (): Row[] => {
    if (!screen && !failure) ui.redrawIn(SPINNER_MS);
    const choices = (screen?.choices ?? []).map(({ boundary, label }) =>
      action(
        `[${chosen.has(boundary) ? "x" : " "}] ${label}`,
        () => chosen.delete(boundary) || chosen.add(boundary),
        boundary,
      ),
    );
    return [
      note(`${nameOf(task.watched.presence, term.owner)} → ${name}`, "bold"),
      ...(screen?.lines.map(({ text, isWarning }) => note(text, isWarning ? "warn" : "plain")) ?? [
        failure ? note(failure, "warn") : note(`${spinner(Date.now())} ${words.checking(name)}`, "accent"),
      ]),
      gap,
      action(WORDS[language].handoff.to(name), () => {
        ui.back(page);
        return go({ ...move, allow: [...chosen] });
      }),
      ...(choices.length > 0 ? [gap, note(words.choose(name)), ...choices] : []),
    ];
  };
  const page: ActionsPage = new ActionsPage(ui, WORDS[language].handoff.title, rows);
  ui.open(page);
}
