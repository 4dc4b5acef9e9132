/** A finished task's review. Its code is fetched when the first is shown. */
import { useEffect, useMemo, useState } from "preact/hooks";
import { Fact, Group } from "../parts/frame";
import { keep } from "../platform/parts";
import type { Scene } from "./timeline";

type Module = typeof import("../../task/view/review");

export function Review({ state }: Pick<Scene, "state">) {
  const [module, setModule] = useState<Module>();
  const isOver = state.phase === "done" || state.phase === "failed" || state.phase === "stopped";
  useEffect(() => {
    // With no connection yet, the timeline above still tells all.
    if (isOver)
      import("../../task/view/review")
        .then(setModule)
        .then(() => keep("review"))
        .catch(console.warn);
  }, [isOver]);
  const review = useMemo(() => module?.reviewOf(state), [module, state, state.head]);
  const shown = review && module?.showReview(review, state.language);
  if (!shown || shown.isEmpty) return null;
  return (
    <Group title={shown.title}>
      {shown.rows.map(({ label, lines }) => (
        <Fact key={label} label={label} value={lines.join("\n") || shown.none} />
      ))}
    </Group>
  );
}
