/** A finished task's review. Its code is fetched when the first is shown. */
import { useEffect, useMemo, useState } from "preact/hooks";
import { REVERTED_WORDING } from "../../task/wording/reverted";
import { usePhone } from "../components/hooks";
import { Fact, Group, RouteLink } from "../components/layout";
import { importPart, keep } from "../lazy-parts";
import type { TaskProps } from "./props";

type Module = typeof import("../../task/view/review");

export function Review({ state }: Pick<TaskProps, "state">) {
  const [module, setModule] = useState<Module>();
  const isOver = state.phase === "done" || state.phase === "failed" || state.phase === "stopped";
  const links = usePhone().network.mesh.links.size;
  useEffect(() => {
    // Offline this fails, and runs again when a link comes up. The timeline above has the same facts meanwhile.
    if (isOver && !module)
      importPart("review", () => import("../../task/view/review"))
        .then(setModule)
        .then(() => keep("review"))
        .catch(console.warn);
  }, [isOver, links]);
  const review = useMemo(() => module?.reviewOf(state), [module, state, state.head]);
  const shown = review && module?.showReview(review, state.language);
  if (!shown || shown.isEmpty) return null;
  return (
    <Group title={shown.title}>
      {shown.rows.map(({ label, lines }) => (
        <Fact key={label} label={label} value={lines.join("\n") || shown.none} />
      ))}
      <RouteLink to={{ screen: "changes", task: state.id }} class="row action">
        {REVERTED_WORDING[state.language].changes}
      </RouteLink>
    </Group>
  );
}
