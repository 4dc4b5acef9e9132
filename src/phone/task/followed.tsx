/** Says where a task runs after it has followed its user, and offers the way back. */
import { plain } from "../../task/plain";
import { wayHome } from "../../task/view/way-home";
import { useAction, usePhone } from "../components/hooks";
import type { TaskProps } from "./props";

export function Followed({ state, presence }: TaskProps) {
  const phone = usePhone();
  const [busy, act] = useAction();
  const { line, back } = wayHome(state, presence) ?? {};
  if (!line) return null;
  return (
    <div class="strip" role="status">
      <div class="stacked">
        <p>{plain(line)}</p>
        {back && phone.maySteer(state.term.owner) && (
          <button
            type="button"
            class="button small"
            disabled={busy}
            onClick={() => act(() => phone.send(state.id, { kind: "handoff", to: back.to }))}
          >
            {plain(back.label)}
          </button>
        )}
      </div>
    </div>
  );
}
