/** `/audit`: who did what, as a tree of runs. Choosing a step opens its details. */
import { MARKS } from "../../src/client/audit-marks";
import { provenanceOf, showProvenance } from "../../src/task/audit/provenance";
import { type Branch, treeOf } from "../../src/task/audit/tree";
import { visible } from "../../src/task/plain";
import type { Step } from "../../src/task/state";
import { AUDIT_WORDING } from "../../src/task/wording/audit";
import { ActionsPage, blocksOf, type Row, TextPage } from "../pages/overlay";
import type { Ui } from "../pages/page";
import type { TaskController } from "../task-controller";
import { fit, type Line, prefixed, type Style, spaces, span, widthOf, wrap } from "../text";
import { labelledLines, reviewLines } from "../views/review";
import { WORDS } from "../wording";

const MAX_DEVICE_CELLS = 12;
const STYLES: Partial<Record<Branch["kind"], Style>> = {
  run: "bold",
  input: "accent",
  ask: "warn",
  flag: "bad",
  detail: "faint",
  reply: "faint",
};

export function showAudit(ui: Ui, task: TaskController): void {
  const { state, presence } = task.watched;
  const tree = treeOf(state, presence);
  const names = [...new Set(tree.map(({ stamp }) => stamp?.device ?? ""))];
  const column = Math.min(MAX_DEVICE_CELLS, Math.max(...names.map((name) => widthOf([span(name)]))));
  const linesOf = ({ depth, kind, text, stamp }: Branch, width: number): Line[] => {
    const time = stamp ? new Date(stamp.at).toTimeString().slice(0, 8) : "";
    const lead = [span(time.padEnd(9), "faint"), ...fit([span(stamp?.device ?? "", "faint")], column), spaces(1)];
    const bars = span("│ ".repeat(depth), "keyword");
    const words = [span(visible(text).replaceAll("\n", "␊"), STYLES[kind])];
    const first = span(`${kind === "step" ? "•" : MARKS[kind]} `, STYLES[kind]);
    const rows = prefixed(wrap(words, width - widthOf([...lead, bars]), { first }), bars, bars);
    return rows.map((row, index) => [...(index === 0 ? lead : [spaces(widthOf(lead))]), ...row]);
  };
  const rows = tree.map((branch, index): Row => {
    const { step } = branch;
    if (!step || branch.kind !== "step") return { lines: (width) => prefixed(linesOf(branch, width - 2), spaces(2)) };
    return {
      lines: (width) => linesOf(branch, width),
      action: { id: `${index}`, run: () => showStep(ui, task, step) },
    };
  });
  rows.push({ lines: (width) => reviewLines(state, width) });
  ui.open(new ActionsPage(ui, WORDS[state.language].audit, () => rows));
}

function showStep(ui: Ui, { watched: { state, presence } }: TaskController, step: Step): void {
  const rows = showProvenance(state, provenanceOf(state, presence)(step));
  const title = AUDIT_WORDING[state.language].label.step;
  ui.open(new TextPage(ui, title, (width) => blocksOf([rows], (all) => labelledLines(all, width))));
}
