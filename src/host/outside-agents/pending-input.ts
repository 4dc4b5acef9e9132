/** What a session has yet to be told. */
import type { DriverIO } from "../../agent/ports";
import { briefOf, wordsOf } from "../../task/context/outside-agent-brief";
import { attachmentsOf, lastReply, type Run, type TaskState } from "../../task/state";

/** The user's words in answering the last reply's ask in this way. */
export function wordsIn(run: Run, fate: "denied" | "answered"): string | undefined {
  const { state, decision } = lastReply(run)?.calls[0]?.ask ?? {};
  return state === fate ? (decision?.body?.text ?? "") : undefined;
}

/** `told` is how much of the run's timeline it has had. It is unset for a new session. */
export async function newsOf(
  state: TaskState,
  run: Run,
  told: number | undefined,
  { attach }: DriverIO,
): Promise<string> {
  const inputs = run.timeline.slice(told).flatMap((item) => (item.kind === "input" ? item.input : []));
  const sources = [...(told === undefined && !run.parent ? [state.root] : []), ...inputs.map(({ source }) => source)];
  // The main run gets a denial's words as input.
  const words =
    told === undefined ? [briefOf(state, run)] : run.parent ? [wordsIn(run, "denied")] : inputs.map(wordsOf);
  const attached = await Promise.all(sources.flatMap(attachmentsOf).map(attach));
  return [...words, ...attached].filter(Boolean).join("\n\n");
}
