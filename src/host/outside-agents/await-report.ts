/** Executes a reported step: the agent runs the call, so this only relays its output and waits for its result. */
import type { Result, StepContext } from "../../agent/ports";
import type { Report } from "./report";
import type { Session } from "./session";

/** An allowed call may be one that the agent holds back until its other requests are answered too. */
const HELD_BACK_MS = 5000;

export const UNKNOWN: Result = { ok: false, unknown: true };

/** Ends the step at the call's result, or sooner if the agent needs an answer first, or ends its turn without one. */
export async function awaitReport(session: Session, report: Report, { signal, output }: StepContext): Promise<Result> {
  const wasAllowed = report.permission !== undefined;
  report.stage = "running";
  if (wasAllowed) report.decide(true);
  for (;;) {
    if (signal.aborted) await session.end();
    const chunk = report.takeOutput();
    if (chunk) {
      await output(chunk);
      continue;
    }
    if (report.isOver) {
      const { result } = report;
      report.close();
      return result;
    }
    if (session.gone) {
      report.close();
      return session.gone === "died" ? UNKNOWN : { ok: false };
    }
    const { isAsking } = session;
    if (!session.isWorking || report.permission || (isAsking && !wasAllowed)) break;
    if (!(await session.changed(signal, isAsking ? HELD_BACK_MS : undefined))) break;
  }
  if (!report.permission) report.stage = "outlived";
  return { ok: true, unfinished: true };
}
