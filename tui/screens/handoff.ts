/** `/handoff`: the choice of device, the handoff's progress, and the options after a decline. */

import { type HandoffCommand, handoffAgain } from "../../src/task/commands";
import { visible } from "../../src/task/plain";
import { ConflictChoice } from "../../src/task/records";
import { type Handoff, runningSteps } from "../../src/task/state";
import { arrivalLines } from "../../src/task/view/environment-change";
import { nameOf } from "../../src/task/view/status-lines";
import { wayHome } from "../../src/task/view/way-home";
import { WORDING } from "../../src/task/wording";
import { AGENT_WORDING } from "../../src/task/wording/model";
import { REVERTED_WORDING } from "../../src/task/wording/reverted";
import { confirm } from "../pages/decision";
import { ActionsPage, action, gap, note, type Row } from "../pages/overlay";
import type { Ui } from "../pages/page";
import type { TaskController } from "../task-controller";
import { span } from "../text";
import { SPINNER_MS, spinner } from "../views/status";
import { WORDS } from "../wording";
import { parseHandoff } from "./handoff-options";
import { showPreview } from "./handoff-preview";

const PHASES: Handoff["phase"][] = ["quieting", "offered", "accepted", "released"];

export async function showHandoff(ui: Ui, task: TaskController, line: string): Promise<void> {
  const last = task.state.handoffs.at(-1);
  // Do not show the outcome of an earlier handoff as if it were this one's.
  if (!line) return showProgress(ui, task, last?.phase === "claimed" ? last : undefined);
  const { device, ...options } = parseHandoff(`/handoff ${line}`);
  const move = { kind: "handoff", to: await ui.connection.call("find", { device }), ...options } as const;
  const { handoff } = task.state;
  if (handoff?.request.ctl.to === move.to) return handOff(ui, task, handoffAgain(handoff, move));
  showPreview(ui, task, move, (chosen) => handOff(ui, task, chosen));
}

async function handOff(ui: Ui, task: TaskController, move: HandoffCommand): Promise<void> {
  const past = task.state.handoffs.at(-1);
  await task.request(move);
  const latest = task.state.handoffs.at(-1);
  if (latest === past || latest?.phase !== "claimed") showProgress(ui, task, past);
}

/** The way back for a task that has followed its user, which asks nothing first. */
export async function bringBack(ui: Ui): Promise<void> {
  const { task } = ui.base;
  const to = task && wayHome(task.state, task.watched.presence)?.back?.to;
  if (task && to) await handOff(ui, task, { kind: "handoff", to });
}

function showProgress(ui: Ui, task: TaskController, past: Handoff | undefined): void {
  const rows = (): Row[] => {
    const { state } = task;
    const latest = state.handoffs.at(-1);
    if (state.handoff) return progressRows(ui, task, state.handoff);
    const isSent = [...state.pending.values()].some(({ kind }) => kind === "handoff");
    if (isSent)
      return [note(WORDING[state.language].waitingFor(nameOf(task.watched.presence, state.term.owner)), "warn")];
    if (!latest || latest === past) return targetRows(ui, task);
    if (latest.phase === "failed") return [...failureRows(ui, task, latest), gap, ...targetRows(ui, task)];
    return arrivalLines(state).map((words) => note(words));
  };
  const page = new ActionsPage(ui, WORDS[ui.language].handoff.title, rows);
  // Once it has moved, the transcript says how it arrived, and any new ask is there.
  const close = task.watched.changed.on(() => {
    const latest = task.state.handoffs.at(-1);
    if (latest !== past && latest?.phase === "claimed") ui.back(page);
  });
  ui.open(Object.assign(page, { close }));
}

function targetRows(ui: Ui, task: TaskController): Row[] {
  const { state, presence } = task.watched;
  const words = WORDS[state.language].handoff;
  const targets = presence.devices.filter(
    ({ key, kind, standing }) =>
      key !== state.term.owner &&
      standing !== "revoked" &&
      (kind === "computer" || (kind === "phone" && standing !== "view")),
  );
  if (targets.length === 0) return [note(words.nobody)];
  return targets.map(({ key, name, online }) => {
    const label = [span(words.to(name)), span(online ? "" : `  ${words.offline}`, "faint")];
    return action(label, () => showPreview(ui, task, { kind: "handoff", to: key }, (move) => task.request(move)), key);
  });
}

function progressRows(ui: Ui, task: TaskController, handoff: Handoff): Row[] {
  const { state, presence, live } = task.watched;
  const words = WORDS[state.language].handoff;
  const [from, to] = [nameOf(presence, state.term.owner), nameOf(presence, handoff.request.ctl.to)];
  const reached = PHASES.indexOf(handoff.phase);
  ui.redrawIn(SPINNER_MS);
  const stages = words.stages.flatMap((label, index) => {
    if (index !== reached) return [index < reached ? note(`✓ ${label}`, "good") : note(`  ${label}`, "faint")];
    const bar = live?.source === "progress" ? [note(`  ${live.text}`, "accent")] : [];
    return [note(`${spinner(Date.now())} ${label}`, "accent"), ...bar];
  });
  return [
    note(`${from} → ${to}`, "bold"),
    gap,
    ...stages,
    gap,
    ...(handoff.phase === "released" ? [] : [action(words.stay(from), () => task.request({ kind: "stay" }))]),
    ...(runningSteps(state).length > 0
      ? [action(words.now, () => task.request(handoffAgain(handoff, { now: true })))]
      : []),
  ];
}

function failureRows(ui: Ui, task: TaskController, handoff: Handoff): Row[] {
  const { state, presence } = task.watched;
  const words = WORDS[state.language].handoff;
  const to = nameOf(presence, handoff.request.ctl.to);
  const declined = handoff.answer?.kind === "decline" ? handoff.answer.body : undefined;
  const reason = handoff.withdrawal?.body?.reason ?? WORDING[state.language].refused.idle;
  const retry = (more: Partial<HandoffCommand>) => () => task.request(handoffAgain(handoff, more));
  if (declined?.overridable) return [note(reason, "warn"), gap, action(words.anyway, retry({ anyway: true }))];
  if (declined?.model) {
    const { model, shown = reason } = declined;
    return [note(shown, "warn"), gap, action(AGENT_WORDING[state.language].useOwnModel(model, to), retry({ model }))];
  }
  if (!declined?.conflicts) return [note(reason, "warn")];
  const lines = declined.conflicts;
  /** Asks about one file after another, and then hands off again. */
  const chooseEach = (choices: Record<string, ConflictChoice>, at = 0): unknown => {
    const path = lines[at];
    if (path === undefined) return retry({ choices })();
    const page: ActionsPage = new ActionsPage(ui, visible(path), () =>
      ConflictChoice.options.map((choice) =>
        action(words.conflicts[choice], () => {
          ui.back(page);
          return chooseEach({ ...choices, [path]: choice }, at + 1);
        }),
      ),
    );
    return ui.open(page);
  };
  const [first = "", ...files] = (declined.shown ?? reason).split("\n");
  return [
    note(first, "warn"),
    ...files.map((line) => note(line)),
    gap,
    ...(["merge", "markers", "keep"] as const).map((conflicts) =>
      action(words.conflicts[conflicts], retry({ conflicts })),
    ),
    action(words.conflicts.take, () =>
      confirm(ui, { title: `${words.conflicts.take}?`, lines, run: retry({ conflicts: "take" }) }),
    ),
    ...(lines.length > 1 ? [action(REVERTED_WORDING[state.language].eachFile, () => chooseEach({}))] : []),
    action(words.elsewhere, () => ui.composer.editor.set(`/handoff ${to} --dir `)),
  ];
}
