/** `/recover`, `/takeover` and `/continue`: after a crash or a lost link, what is unconfirmed and how to go on. */
import { variables } from "../../src/client/connect";
import { oneLine, visible } from "../../src/task/plain";
import { isCommand, runningSteps, type Step, titleOf, unknownSteps } from "../../src/task/state";
import { banner, headline, isReachable, outcomeLine } from "../../src/task/view/status-lines";
import { WORDING } from "../../src/task/wording";
import { confirm } from "../pages/decision";
import { ActionsPage, action, gap, heading, note, type Row } from "../pages/overlay";
import type { Ui } from "../pages/page";
import type { TaskController } from "../task-controller";
import { textIn } from "../text";
import { titleLines } from "../views/step";
import { WORDS } from "../wording";
import { showDiff, undo } from "./changes";

const TITLE_CHARS = 200;

export function showRecovery(ui: Ui, task: TaskController): void {
  const rows = (): Row[] => {
    const { state, presence } = task.watched;
    const { recovery: words, settle } = WORDS[state.language];
    const reachable = isReachable(presence, state.term.owner);
    const needed = banner(state) ?? (reachable ? undefined : headline(state, presence));
    const stepRow = (step: Step) => {
      const title = oneLine(titleLines(state, step).map(textIn).join(" "), TITLE_CHARS);
      return note(`${title} (${outcomeLine(state, step)})`);
    };
    const lastGood = state.steps.findLast(({ outcome }) => outcome === "ok");
    const doubtful = [
      ...unknownSteps(state).flatMap((step) => [
        stepRow(step),
        ...(["done", "retry", "skip"] as const).map((how) => {
          const run = () => task.request({ kind: "resolve", step: step.id, how });
          return action(
            settle[how],
            () => confirm(ui, { title: `${settle[how]}?`, lines: [visible(titleOf(step))], run }),
            `${step.id} ${how}`,
          );
        }),
      ]),
      ...(reachable ? [] : runningSteps(state).map(stepRow)),
      ...[...state.pending.values()].map(({ kind }) => note(`${kind}: ${WORDING[state.language].input.queued}`)),
    ];
    const nothing = note(words.nothing, "faint");
    const isHalted = ["paused", "stopped", "failed"].includes(state.phase);
    const ways: [boolean, string, () => unknown][] = [
      [state.frozen, words.continue, () => continueFrozen(ui, task)],
      [!state.frozen && isHalted, words.resume, () => task.request({ kind: "resume" }).then(() => ui.back())],
      [true, words.diff, () => showDiff(ui, task)],
      [true, words.undo, () => undo(ui, task)],
      [
        !reachable || (!!state.lease?.lapse && state.term.owner === presence.self),
        words.takeover,
        () => takeOver(ui, task),
      ],
      [!state.frozen && state.phase === "active", words.stop, () => task.request({ kind: "stop" })],
      [!isCommand(state), words.restart, () => restart(ui, task)],
    ];
    return [
      { lines: (width) => heading(words.needed).lines(width).slice(1) },
      needed ? note(needed, "warn") : nothing,
      heading(words.lastGood),
      lastGood ? stepRow(lastGood) : nothing,
      heading(words.unconfirmed),
      ...(doubtful.length > 0 ? doubtful : [nothing]),
      gap,
      ...ways.flatMap(([applies, label, run]) => (applies ? [action(label, run)] : [])),
    ];
  };
  ui.open(new ActionsPage(ui, WORDS[ui.language].recovery.title, rows));
}

function restart(ui: Ui, { state }: TaskController): void {
  const { choices } = ui.starter;
  choices.readOnly ||= state.trust.readOnly;
  choices.plan ||= state.trust.planning;
  choices.private ||= state.root.ctl.private;
  choices.forbid = [...new Set([...choices.forbid, ...state.trust.forbid])];
  ui.showList();
  ui.composer.editor.set(state.root.body?.goal ?? "");
}

export async function takeOver(ui: Ui, task: TaskController): Promise<void> {
  const { connection } = ui;
  const plan = await connection.call("planTakeover", { task: task.state.id });
  confirm(ui, {
    title: WORDING[plan.language].move.confirm,
    lines: plan.lines.map(visible),
    ...WORDS[plan.language].takeover,
    run: () => connection.call("takeover", { task: plan.task, head: plan.head }),
  });
}

export async function continueFrozen(ui: Ui, { state }: TaskController): Promise<void> {
  const { id } = await ui.connection.call("continue", {
    task: state.id,
    here: process.cwd(),
    variables: variables(),
  });
  await ui.showTask(id);
}
