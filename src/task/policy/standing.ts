/** Which of the grants and the default mode in the owner's config apply to a task now. */
import type { Boundary } from "../boundary";
import type { Ctl } from "../records";
import type { TaskState } from "../state";
import { limitOn, liveGrants, type Mode } from "./policy";

/** What the user's config says of one folder. */
export interface Standing {
  mode: Mode;
  allow: Boundary[];
}

/** Undefined if the task's records say this already. What the user chose for the task itself comes first. */
export function standingUpdate(state: TaskState, { mode, allow }: Standing, now: number): Ctl<"standing"> | undefined {
  const { trust, root, timeline } = state;
  if (trust.safe || trust.suspended) return undefined;
  const events = timeline.flatMap((item) => (item.kind === "event" ? [item.record] : []));
  const modes = events.flatMap((record) => (record.kind === "mode" ? record.ctl.mode : []));
  const isUnchosen = !root.ctl.asks && root.ctl.allow.length + modes.length === 0 && !state.term.environment;
  if (mode === "safe" && isUnchosen && state.terms.length === 1) return { safe: true, allow: [] };

  const declined = events.flatMap((record) => (record.kind === "ungrant" ? record.ctl.boundary : []));
  if (root.ctl.asks || modes.includes("ask")) declined.push("run");
  const held = liveGrants(trust, now);
  const wanted = [...new Set<Boundary>([...(mode === "auto" ? ["run" as const] : []), ...allow])].filter(
    (boundary) => !declined.includes(boundary) && !limitOn(trust, boundary),
  );
  const isCurrent =
    wanted.every((boundary) => held.some((grant) => grant.boundary === boundary)) &&
    held.every(({ boundary, from }) => from.kind !== "standing" || wanted.includes(boundary));
  return isCurrent ? undefined : { safe: false, allow: wanted };
}
