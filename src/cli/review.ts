/** Formats a task's review, or the audit details of a step, for a plain terminal. */
import { visible } from "../task/plain";
import type { ShownReview } from "../task/view/review";
import { paint, table } from "./print";
import { indent } from "./transcript";

export const labelled = (rows: ShownReview["rows"], none = ""): string =>
  table(
    rows.map(({ label, lines, warns }) => [
      paint(warns ? "yellow" : "dim", label),
      lines.map((line) => visible(line).replaceAll("\n", "␊")).join("\n") || none,
    ]),
  );

export const reviewText = ({ title, rows, none }: ShownReview): string =>
  `${paint("bold", title)}\n${indent(labelled(rows, none))}`;
