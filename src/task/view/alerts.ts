/** The moments in a task that are worth a notification. */
import { oneLine, plain } from "../plain";
import { isForgotten, openAsks, type TaskState, unknownSteps } from "../state";
import { WORDING } from "../wording";
import { FOLLOWING_WORDING } from "../wording/following";

export interface Alert {
  /** The same for as long as the moment lasts. */
  id: string;
  at: number;
  /** Fixed wording with no content, which a third party may see. */
  headline: string;
  /** Content, for paired devices only. */
  detail: string;
}

export function alertsOf(state: TaskState): Alert[] {
  if (state.root.ctl.private || isForgotten(state)) return [];
  const words = WORDING[state.language];
  const alert = ({ hash, at }: { hash: string; at: number }, headline: string, more?: string): Alert => {
    const lines = [state.root.body?.goal, more].flatMap((line) => (line ? [plain(oneLine(line, 120))] : []));
    return { id: hash, at, headline, detail: lines.join("\n") };
  };
  const alerts = openAsks(state).map(({ record }) =>
    record.ctl.boundary === null
      ? alert(record, words.title.question(""), record.body?.card.action)
      : alert(record, words.status.waiting, record.body?.card.title),
  );
  if (unknownSteps(state).length > 0) {
    const events = state.timeline.flatMap((item) => (item.kind === "event" ? [item.record] : []));
    const cause = events.findLast(({ kind }) => kind === "interrupted" || kind === "seize");
    if (cause) alerts.push(alert(cause, words.outcome.unknown));
  }
  const { opened } = state.term;
  if (opened.kind === "seize" && opened.ctl.lease) alerts.push(alert(opened, FOLLOWING_WORDING[state.language].alert));
  // A stop, an interruption or a forced takeover is the user's own doing.
  const { halt, phase } = state;
  if (halt?.kind === "halt" && halt.ctl.as === phase && phase !== "stopped" && !halt.ctl.interrupted)
    alerts.push(alert(halt, words.status[halt.ctl.as], halt.body?.reason));
  return alerts;
}
