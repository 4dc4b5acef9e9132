/** The running of a reported step, which is only a wait for the agent's word. */
import type { Result, StepContext } from "../../agent/ports";
import type { Report } from "./report";
import type { Session } from "./session";

/** An allowed call may be one that the agent holds back until its other requests are answered too. */
const HELD_BACK_MS = 5000;

export const UNKNOWN: Result = { ok: false, unknown: true };

/** Ends the step at the call's result, or sooner if the agent needs an answer first, or ends its turn without one. */
export async function follow(session: Session, report: Report, { signal, output }: StepContext): Promise<Result> {
  const wasAllowed = report.permission !== undefined;
  report.stage = "stepping";
  if (wasAllowed) report.decide(true);
  for (;;) {
    if (signal.aborted) await session.end();
    const news = report.takeOutput();
    if (news) {
      await output(news);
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
  if (!report.permission) report.stage = "left";
  return { ok: true, unfinished: true };
}
