/** A finished task's review, whose code is fetched when the first is shown. Until then, a link to the changes so far. */
import { useMemo } from "preact/hooks";
import { changesOf } from "../../task/changes";
import { visible } from "../../task/plain";
import { REVERTED_WORDING } from "../../task/wording/reverted";
import { Fact, Group, RouteLink } from "../components/layout";
import { lazyPart } from "../components/lazy";
import { labels } from "../wording";
import type { TaskProps } from "./props";

const reviewPart = lazyPart("review", () => import("../../task/view/review"));

export function Review({ state }: Pick<TaskProps, "state">) {
  const isOver = state.phase === "done" || state.phase === "failed" || state.phase === "stopped";
  // Offline it may not load. The timeline above has the same facts meanwhile.
  const { module } = reviewPart.use(isOver);
  const review = useMemo(() => module?.reviewOf(state), [module, state.timeline, state.head]);
  const shown = review && module?.showReview(review, state.language, { hasShell: false });
  const toChanges = { screen: "changes", task: state.id } as const;
  if (!shown || shown.isEmpty)
    return state.steps.findLast((step) => changesOf(step).length > 0) ? (
      <RouteLink to={toChanges} class="button small changes-so-far">
        {REVERTED_WORDING[state.language].changes}
      </RouteLink>
    ) : null;
  const [changes, ...others] = shown.rows;
  return (
    <Group title={shown.title}>
      <RouteLink to={toChanges} class="row stacked review-changes">
        <strong>{labels.seeChanges(review.changes.length)}</strong>
        <small>{visible(changes?.lines.join("\n") || shown.none)}</small>
      </RouteLink>
      {others.map(({ label, lines }) => (
        <Fact key={label} label={label} value={lines.join("\n") || shown.none} />
      ))}
    </Group>
  );
}
