/** Where a task has been on this device, according to its history. */
import type { Artifact } from "../../task/records";
import type { TaskState } from "../../task/state";

export interface Stay {
  workspace: string;
  /** The files as they were when the task was handed away. Unset if it is still here, or was taken over. */
  left?: Artifact;
}

/** Latest first. */
export function staysOn(state: TaskState, device: string): Stay[] {
  return state.terms.toReversed().flatMap(({ owner, opened, environment }) => {
    const workspace = environment?.body?.workspace;
    if (owner !== device || !workspace) return [];
    const handoff = state.handoffs.find(
      ({ request, phase }) => phase === "claimed" && request.ctl.term === opened.hash,
    );
    return [{ workspace, left: handoff?.offer?.body?.manifest }];
  });
}
