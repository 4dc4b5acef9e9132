/** `/diff` and `/undo`: shows the files that a task changed, and restores them. */
import type { Returned } from "../../src/client/connection";
import { visible } from "../../src/task/plain";
import { WORDING } from "../../src/task/wording";
import { confirm } from "../pages/decision";
import { blocksOf, TextPage } from "../pages/overlay";
import type { Ui } from "../pages/page";
import type { TaskController } from "../task-controller";
import { type Line, memoizedLines, span, spread, wrap } from "../text";
import { PIECE_LINES } from "../views/code";
import { changeCounts, diffLines, hunksOf, numbersOf } from "../views/diff";
import { WORDS } from "../wording";
import { finishCliCommand } from "./cli-command";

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
  const body = Array.from({ length: note ? 0 : Math.ceil(hunks.length / PIECE_LINES) }, (_, index): Piece => {
    const [from, to] = [index * PIECE_LINES, (index + 1) * PIECE_LINES];
    return {
      lines: (width) => diffLines(hunks, path, width, { from, to, ...numbering }),
      text: () => hunks.slice(from, to).join("\n"),
    };
  });
  return [{ lines: head, text: () => path }, ...body, { lines: () => [[]], text: () => "" }];
}

export async function showDiff(ui: Ui, { state }: TaskController): Promise<void> {
  const { files, movedTo } = await ui.connection.call("diff", { task: state.id });
  const words = WORDS[state.language].messages;
  if (files.length === 0) return ui.showMessage(words.noChanges);
  const pieces = files.flatMap(piecesOf);
  const memoized = memoizedLines<Piece>(50);
  const linesOf = (width: number) => (piece: Piece) => memoized(piece, [width], () => piece.lines(width));
  const title = words.changes(files.length, movedTo);
  ui.open(new TextPage(ui, title, (width) => blocksOf(pieces, linesOf(width), (piece) => piece.text())));
}

export async function undo(ui: Ui, { state }: TaskController): Promise<void> {
  const { files } = await ui.connection.call("diff", { task: state.id });
  const { label } = WORDING[state.language];
  if (files.length === 0) return ui.showMessage(WORDS[state.language].messages.noChanges);
  confirm(ui, {
    title: `${WORDS[state.language].recovery.undo}?`,
    lines: files.map(({ path, change }) => `${visible(path)} (${change})`),
    run: () => finishCliCommand(ui, ["undo", state.id], label.undo),
  });
}
