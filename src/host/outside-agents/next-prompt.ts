/** What a session has yet to be sent. */
import type { DriverIO } from "../../agent/ports";
import { firstPrompt, wordsOf } from "../../task/context/outside-agent-prompt";
import { attachmentsOf, lastReply, type Run, type TaskState } from "../../task/state";

/** The user's words in answering the last reply's ask in this way. */
export function decisionText(run: Run, how: "denied" | "answered"): string | undefined {
  const { state, decision } = lastReply(run)?.calls[0]?.ask ?? {};
  return state === how ? (decision?.body?.text ?? "") : undefined;
}

/** `sentItems` is how much of the run's timeline it has had. It is unset for a new session, which also gets `note`. */
export async function nextPrompt(
  state: TaskState,
  run: Run,
  sentItems: number | undefined,
  { attach }: DriverIO,
  note: string | undefined,
): Promise<string> {
  const inputs = run.timeline.slice(sentItems).flatMap((item) => (item.kind === "input" ? item.input : []));
  const sources = [
    ...(sentItems === undefined && !run.parent ? [state.root] : []),
    ...inputs.map(({ source }) => source),
  ];
  // The main run gets a denial's words as input.
  const words =
    sentItems === undefined
      ? [firstPrompt(state, run, note)]
      : run.parent
        ? [decisionText(run, "denied")]
        : inputs.map((input) => wordsOf(state, input));
  const attached = await Promise.all(sources.flatMap(attachmentsOf).map(attach));
  return [...words, ...attached].filter(Boolean).join("\n\n");
}
