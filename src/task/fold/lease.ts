/** What a `lease` record does to a task. `follow` has checked that it comes in its turn. */
import type { Rec } from "../records";
import type { TaskState } from "../state";

export function applyLease(state: TaskState, record: Rec<"lease">): void {
  const { standby, phase } = record.ctl;
  const { lease } = state;
  if (phase === "begun") {
    state.lease = { standby, phase, began: record };
    state.leases++;
  } else if (!lease || phase === "ended") state.lease = undefined;
  else if (phase === "lapsed" || phase === "renewed") lease.lapse = phase === "lapsed" ? record : undefined;
  else {
    lease.phase = phase;
    if (phase === "ending") lease.ending = record.hash;
  }
  if (phase === "lapsed") state.timeline.push({ kind: "event", record });
}
