/** The running of a reported step, which is only a wait for the agent's word. */
import type { Execution, Result } from "../../agent/ports";
import type { Report } from "./report";
import type { Session } from "./session";

/** An allowed call may be one that the agent holds back until its other requests are answered too. */
const HELD_BACK_MS = 5000;

export const UNKNOWN: Result = { ok: false, unknown: true };

export function resultOf(report: Report, shown = ""): Result {
  const { text, exit } = report.result;
  const rest = text.startsWith(shown) ? text.slice(shown.length) : shown.includes(text.trim()) ? "" : `\n${text}`;
  return { ok: report.status === "completed" && !exit, text: rest, exit };
}

/** Ends the step at the call's result, or sooner if the agent needs an answer first, or ends its turn without one. */
export async function follow(session: Session, report: Report, { signal, output }: Execution): Promise<Result> {
  const wasAllowed = report.permission !== undefined;
  const account = report.text;
  let shown = "";
  report.stage = "stepping";
  if (wasAllowed) report.decide(true);
  for (;;) {
    if (signal.aborted) await session.end();
    if (report.isOver) {
      const result = resultOf(report, shown);
      report.close();
      return result;
    }
    if (session.gone) {
      report.close();
      return session.gone === "died" ? UNKNOWN : { ok: false };
    }
    const { text } = report;
    if (text !== account && text.length > shown.length && text.startsWith(shown)) {
      const news = text.slice(shown.length);
      shown = text;
      await output(news);
      continue;
    }
    const { isAsking } = session;
    if (!session.isWorking || report.permission || (isAsking && !wasAllowed)) break;
    if (!(await session.changed(signal, isAsking ? HELD_BACK_MS : undefined))) break;
  }
  if (!report.permission) report.stage = "left";
  return { ok: true, unfinished: true };
}
