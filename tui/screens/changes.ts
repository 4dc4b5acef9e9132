/** What a task changed, and taking it back. */
import type { Returned } from "../../src/client/connection";
import { visible } from "../../src/task/plain";
import { WORDING } from "../../src/task/wording";
import { confirm } from "../pages/decision";
import type { Stage } from "../pages/page";
import { blocksOf, Reader } from "../pages/sheet";
import type { Steering } from "../steering";
import { type Line, remembered, span, spread, wrap } from "../text";
import { PIECE_LINES } from "../views/code";
import { diffLines, hunksOf, numbersOf, tally } from "../views/diff";
import { WORDS } from "../wording";
import { finishProgram } from "./program";

interface Piece {
  lines(width: number): Line[];
  text(): string;
}

/** A file's heading, and its diff in pieces that are each laid out when they come into view. */
function piecesOf({ path, change, patch, note }: Returned<"diff">["files"][number]): Piece[] {
  const hunks = patch.includes("\n@@") ? hunksOf(patch) : [];
  const numbering = numbersOf(hunks);
  const head = (width: number) => [
    spread([span(visible(path), "bold"), span(`  ${change}`, "faint")], tally(hunks), width),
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

export async function showDiff(stage: Stage, { state }: Steering): Promise<void> {
  const { files, movedTo } = await stage.connection.call("diff", { task: state.id });
  const words = WORDS[state.language].told;
  if (files.length === 0) return stage.tell(words.noChanges);
  const pieces = files.flatMap(piecesOf);
  const remember = remembered<Piece>(50);
  const linesOf = (width: number) => (piece: Piece) => remember(piece, [width], () => piece.lines(width));
  const title = words.changes(files.length, movedTo);
  stage.open(new Reader(stage, title, (width) => blocksOf(pieces, linesOf(width), (piece) => piece.text())));
}

export async function undo(stage: Stage, { state }: Steering): Promise<void> {
  const { files } = await stage.connection.call("diff", { task: state.id });
  const { label } = WORDING[state.language];
  if (files.length === 0) return stage.tell(WORDS[state.language].told.noChanges);
  confirm(stage, {
    title: `${WORDS[state.language].recovery.undo}?`,
    lines: files.map(({ path, change }) => `${visible(path)} (${change})`),
    run: () => finishProgram(stage, ["undo", state.id], label.undo),
  });
}
