/** `/diff`, `/undo`, `/rewind` and `/restore`: shows the files that a task changed, and takes changes back. */
import type { Returned } from "../../src/client/connection";
import { changesOf } from "../../src/task/changes";
import { shortId } from "../../src/task/commands";
import { oneLine, visible } from "../../src/task/plain";
import type { Revert } from "../../src/task/records";
import { titleOf } from "../../src/task/state";
import { turnsOf } from "../../src/task/turns";
import { listed } from "../../src/task/view/environment-change";
import { doubtedIn } from "../../src/task/view/revert";
import { leftLine } from "../../src/task/view/reverted";
import { FILES_WORDING } from "../../src/task/wording/files";
import { REVERTED_WORDING } from "../../src/task/wording/reverted";
import { confirm } from "../pages/decision";
import { blocksOf, TextPage } from "../pages/overlay";
import type { Ui } from "../pages/page";
import type { TaskController } from "../task-controller";
import { type Line, memoizedLines, span, spread, wrap } from "../text";
import { PIECE_LINES } from "../views/code";
import { changeCounts, diffLines, hunksOf, numbersOf } from "../views/diff";
import { age } from "../views/status";
import { WORDS } from "../wording";

interface Piece {
  lines(width: number): Line[];
  text(): string;
}

/** A file's heading, and its diff in pieces that are each laid out when they come into view. */
function piecesOf({ path, change, patch, note }: Returned<"diff">["files"][number]): Piece[] {
  const hunks = patch.includes("\n@@") ? hunksOf(patch) : [];
  const numbering = numbersOf(hunks);
  const head = (width: number) => [
    spread([span(visible(path), "bold"), span(`  ${change}`, "faint")], changeCounts(hunks), width),
    ...(note ? wrap([span(note, "faint")], width) : []),
  ];
  const body = Array.from({ length: Math.ceil(hunks.length / PIECE_LINES) }, (_, index): Piece => {
    const [from, to] = [index * PIECE_LINES, (index + 1) * PIECE_LINES];
    return {
      lines: (width) => diffLines(hunks, path, width, { from, to, ...numbering }),
      text: () => hunks.slice(from, to).join("\n"),
    };
  });
  return [{ lines: head, text: () => path }, ...body, { lines: () => [[]], text: () => "" }];
}

/** `which` is a turn's number, `turn` or `step` to pick one, or a step's id. Empty: the whole task. */
export async function showDiff(ui: Ui, task: TaskController, which = ""): Promise<void> {
  const { state } = task;
  const { language } = state;
  if (which === "turn")
    return pickTurn(ui, task, REVERTED_WORDING[language].changes, (_, number) => showDiff(ui, task, `${number}`));
  if (which === "step") {
    const steps = state.steps.filter((step) => changesOf(step).length > 0).reverse();
    const pick = (id: string) => () => ui.enqueue(() => showDiff(ui, task, id));
    return ui.composer.pick(REVERTED_WORDING[language].changes, () =>
      steps.map((step) => ({
        label: `${step.tool} ${oneLine(titleOf(step), 80)}`,
        note: shortId(step.id),
        pick: pick(step.id),
      })),
    );
  }
  const scope = /^\d{1,3}$/.test(which) ? { turn: Number(which) } : { step: which || undefined };
  const { files, movedTo } = await ui.connection.call("diff", { task: state.id, language, ...scope });
  const words = WORDS[state.language].messages;
  if (files.length === 0) return ui.showMessage(words.noChanges);
  const pieces = files.flatMap(piecesOf);
  const memoized = memoizedLines<Piece>(50);
  const linesOf = (width: number) => (piece: Piece) => memoized(piece, [width], () => piece.lines(width));
  const title = words.changes(files.length, movedTo);
  ui.open(new TextPage(ui, title, (width) => blocksOf(pieces, linesOf(width), (piece) => piece.text())));
}

function pickTurn(
  ui: Ui,
  { state }: TaskController,
  title: string,
  use: (id: string, number: number) => unknown,
): void {
  const { label } = FILES_WORDING[state.language];
  const options = turnsOf(state).map(({ id, text }, at) => ({
    label: label.turn(at + 1, oneLine(text, 80)),
    pick: () => ui.enqueue(async () => use(id, at + 1)),
  }));
  ui.composer.pick(title, () => options.toReversed());
}

/** Shows what it will do, and does it on the user's word. The transcript then says what was done. */
async function confirmRevert(ui: Ui, { state }: TaskController, title: string, revert: Revert): Promise<void> {
  const { language } = state;
  const asked = { task: state.id, language };
  const preview = await ui.connection.call("previewRevert", { ...asked, revert });
  if (preview.files.length + preview.kept.length === 0 && !revert.conversation)
    return ui.showMessage(WORDS[language].messages.noChanges);
  const run = (except?: string[]) => async () => {
    const { restored, kept, movedTo } = await ui.connection.call("revert", {
      ...asked,
      revert: { ...revert, except },
      saw: preview.saw,
    });
    // A folder that the task has left is changed with no record.
    if (movedTo)
      ui.showMessage(visible([listed(restored), ...kept.map((left) => leftLine(left, language))].join(" · ")));
  };
  const doubted = doubtedIn(preview);
  const also = doubted.length > 0 ? { label: FILES_WORDING[language].label.undoOwn, run: run(doubted) } : undefined;
  confirm(ui, { title: `${title}?`, lines: preview.lines.map(visible), run: run(), also });
}

export const undo = (ui: Ui, task: TaskController): Promise<void> =>
  confirmRevert(ui, task, WORDS[task.state.language].recovery.undo, { files: true, conversation: false });

export function rewind(ui: Ui, task: TaskController): void {
  const { label } = FILES_WORDING[task.state.language];
  pickTurn(ui, task, label.rewind, (turn) =>
    ui.composer.pick(label.rewind, () =>
      (["both", "files", "conversation"] as const).map((what) => ({
        label: label[what],
        pick: () =>
          ui.enqueue(() =>
            confirmRevert(ui, task, label.rewind, {
              turn,
              files: what !== "conversation",
              conversation: what !== "files",
            }),
          ),
      })),
    ),
  );
}

export async function restore(ui: Ui, task: TaskController): Promise<void> {
  const { id, language } = task.state;
  const { label } = FILES_WORDING[language];
  const rows = await ui.connection.call("replacedBy", { task: id, language });
  if (rows.length === 0) return ui.showMessage(label.nothingReplaced);
  const options = rows.map((row) => ({
    label: visible(listed(row.paths)),
    note: `${visible(row.by)} · ${age(Date.now() - row.at)}`,
    pick: () =>
      ui.enqueue(() => confirmRevert(ui, task, label.replaced, { entry: row.id, files: true, conversation: false })),
  }));
  ui.composer.pick(label.replaced, () => options);
}
