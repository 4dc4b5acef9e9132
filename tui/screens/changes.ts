/** What a task changed, and taking it back. */
import { visible } from "../../src/task/plain";
import { WORDING } from "../../src/task/wording";
import { confirm } from "../pages/decision";
import type { Stage } from "../pages/page";
import { blocksOf, Reader } from "../pages/sheet";
import type { Steering } from "../steering";
import { type Line, remembered, span, spread, wrap } from "../text";
import { diffLines, hunksOf, tally } from "../views/diff";
import { WORDS } from "../words";
import { finishProgram } from "./program";

export async function showDiff(stage: Stage, { state }: Steering): Promise<void> {
  const { files, movedTo } = await stage.connection.call("diff", { task: state.id });
  if (files.length === 0) return stage.tell("No changes.");
  const remember = remembered<object>(50);
  const linesOf = (file: (typeof files)[number], width: number): Line[] =>
    remember(file, [width], () => {
      const { path, change, patch, note } = file;
      const hunks = patch.includes("\n@@") ? hunksOf(patch) : [];
      const head = spread([span(visible(path), "bold"), span(`  ${change}`, "faint")], tally(hunks), width);
      return [head, ...(note ? wrap([span(note, "faint")], width) : []), ...diffLines(hunks, path, width), []];
    });
  const title = `Changes (${files.length})${movedTo ? `, until it left for ${movedTo}` : ""}`;
  stage.open(
    new Reader(stage, title, (width) =>
      blocksOf(
        files,
        (file) => linesOf(file, width),
        ({ path, patch }) => `${path}\n${patch}`,
      ),
    ),
  );
}

export async function undo(stage: Stage, { state }: Steering): Promise<void> {
  const { files } = await stage.connection.call("diff", { task: state.id });
  const { label } = WORDING[state.language];
  if (files.length === 0) return stage.tell("Nothing to undo.");
  confirm(stage, {
    title: `${WORDS[state.language].recovery.undo}?`,
    lines: files.map(({ path, change }) => `${visible(path)} (${change})`),
    run: () => finishProgram(stage, ["undo", state.id], label.undo),
  });
}
