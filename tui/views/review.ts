/** Lays out labelled rows: a finished task's review, or the audit details of one step. */
import { visible } from "../../src/task/plain";
import { isCommand, type TaskState } from "../../src/task/state";
import { reviewOf, type ShownReview, showReview } from "../../src/task/view/review";
import { fit, type Line, memoizedLines, prefixed, spaces, span, widthOf, wrap } from "../text";

export function labelledLines(rows: ShownReview["rows"], width: number): Line[] {
  const shown = rows.filter(({ lines }) => lines.length > 0);
  const column = Math.min(width >> 1, 4 + Math.max(0, ...shown.map(({ label }) => widthOf([span(label)]))));
  return shown.flatMap(({ label, lines, warns }) => {
    const [first = [], ...rest] = lines.flatMap((line) =>
      wrap([span(visible(line).replaceAll("\n", "␊"))], width - column),
    );
    return [
      [...fit([span(`  ${label}`, warns ? "warn" : "faint")], column), ...first],
      ...prefixed(rest, spaces(column)),
    ];
  });
}

const memoized = memoizedLines<TaskState>(1);

/** None for a task that has not ended, or that only answered a question. */
export function reviewLines(state: TaskState, width: number): Line[] {
  return memoized(state, [state.head, width], () => {
    const review = isCommand(state) ? undefined : reviewOf(state);
    const shown = review && showReview(review, state.language);
    return shown && !shown.isEmpty ? [[], [span(shown.title, "bold")], ...labelledLines(shown.rows, width)] : [];
  });
}
