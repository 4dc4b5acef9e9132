/** Which of the grants and the default mode in the owner's config apply to a task now. */
import type { Boundary } from "../boundary";
import type { Ctl, Rec } from "../records";
import type { TaskState } from "../state";
import { lasting, limitOn, liveGrants, type Mode } from "./policy";

/** What the user's config says of one folder. */
export interface Standing {
  mode: Exclude<Mode, "plan">;
  allow: Boundary[];
}

const eventsOf = ({ timeline }: TaskState): Rec[] =>
  timeline.flatMap((item) => (item.kind === "event" ? [item.record] : []));

/** The grants that the user has turned down for this task, in all its life or after one request. */
export function declinedIn(state: TaskState, after?: Rec): Boundary[] {
  const all = eventsOf(state);
  const events = all.slice(after ? all.indexOf(after) + 1 : 0);
  const asks = (!after && state.root.ctl.asks) || events.some((one) => one.kind === "mode" && one.ctl.mode === "ask");
  return [
    ...events.flatMap((one) => (one.kind === "ungrant" ? one.ctl.boundary : [])),
    ...(asks ? ["run" as const] : []),
  ];
}

/** Undefined if the task's records say this already. What the user chose for the task itself comes first. */
export function standingUpdate(state: TaskState, { mode, allow }: Standing, now: number): Ctl<"standing"> | undefined {
  const { trust, root } = state;
  if (trust.safe || trust.suspended) return undefined;
  const modes = eventsOf(state).flatMap((record) =>
    record.kind === "mode" && record.ctl.mode !== "plan" ? record.ctl.mode : [],
  );
  const isUnchosen = !root.ctl.asks && root.ctl.allow.length + modes.length === 0 && !state.term.environment;
  if (mode === "safe" && isUnchosen && state.terms.length === 1) return { safe: true, allow: [] };

  const declined = declinedIn(state);
  const held = liveGrants(trust, now);
  const wanted = [...new Set<Boundary>([...(mode === "auto" ? ["run" as const] : []), ...allow])].filter(
    (boundary) => !declined.includes(boundary) && !limitOn(lasting(trust), boundary),
  );
  const isCurrent =
    wanted.every((boundary) => held.some((grant) => grant.boundary === boundary)) &&
    held.every(({ boundary, from }) => from.kind !== "standing" || wanted.includes(boundary));
  return isCurrent ? undefined : { safe: false, allow: wanted };
}
