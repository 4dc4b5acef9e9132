/** After a crash or a gap: what is known, what is not, and the ways on. */
import { variables } from "../../src/client/connect";
import { oneLine, visible } from "../../src/task/plain";
import { isCommand, runningSteps, type Step, titleOf, unknownSteps } from "../../src/task/state";
import { banner, headline, isReachable, outcomeLine } from "../../src/task/view/status-lines";
import { WORDING } from "../../src/task/wording";
import { confirm } from "../pages/decision";
import type { Stage } from "../pages/page";
import { action, gap, heading, note, type Row, Sheet } from "../pages/sheet";
import type { Steering } from "../steering";
import { textIn } from "../text";
import { titleLines } from "../views/step";
import { WORDS } from "../wording";
import { showDiff, undo } from "./changes";

const TITLE_CHARS = 200;

export function showRecovery(stage: Stage, task: Steering): void {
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
            () => confirm(stage, { title: `${settle[how]}?`, lines: [visible(titleOf(step))], run }),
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
      [state.frozen, words.continue, () => goOn(stage, task)],
      [!state.frozen && isHalted, words.resume, () => task.request({ kind: "resume" }).then(() => stage.back())],
      [true, words.diff, () => showDiff(stage, task)],
      [true, words.undo, () => undo(stage, task)],
      [!reachable, words.takeover, () => takeOver(stage, task)],
      [!state.frozen && state.phase === "active", words.stop, () => task.request({ kind: "stop" })],
      [!isCommand(state), words.restart, () => restart(stage, task)],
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
  stage.open(new Sheet(stage, WORDS[stage.language].recovery.title, rows));
}

function restart(stage: Stage, { state }: Steering): void {
  const { choices } = stage.launcher;
  choices.readOnly ||= state.trust.readOnly;
  choices.private ||= state.root.ctl.private;
  choices.forbid = [...new Set([...choices.forbid, ...state.trust.forbid])];
  stage.showList();
  stage.composer.editor.set(state.root.body?.goal ?? "");
}

export async function takeOver(stage: Stage, task: Steering): Promise<void> {
  const { connection } = stage;
  const plan = await connection.call("planTakeover", { task: task.state.id });
  confirm(stage, {
    title: WORDING[plan.language].move.confirm,
    lines: plan.lines.map(visible),
    ...WORDS[plan.language].takeover,
    run: () => connection.call("takeover", { task: plan.task, head: plan.head }),
  });
}

export async function goOn(stage: Stage, { state }: Steering): Promise<void> {
  const { id } = await stage.connection.call("continue", {
    task: state.id,
    here: process.cwd(),
    variables: variables(),
  });
  await stage.showTask(id);
}
