/** The moments in a task that are worth a notification. */
import { oneLine, plain } from "../plain";
import { scheduleOf } from "../scheduled-run";
import { isForgotten, lastReply, openAsks, type TaskState, unknownSteps } from "../state";
import { WORDING } from "../wording";
import { FOLLOWING_WORDING } from "../wording/following";
import { SCHEDULED_RUN_WORDING } from "../wording/scheduled-run";

const LINE_CHARS = 120;
/** Two such lines of three-byte characters fit a push message's 4 KB. */
const SCHEDULED_LINE_CHARS = 400;

export interface Alert {
  /** The same for as long as the moment lasts. */
  id: string;
  at: number;
  /** Fixed wording with no content, which a third party may see. */
  headline: string;
  /** Content, for paired devices only. */
  detail: string;
}

/** Those that may leave this device. */
export const alertsOf = (state: TaskState): Alert[] => (state.root.ctl.private ? [] : localAlertsOf(state));

export function localAlertsOf(state: TaskState): Alert[] {
  if (isForgotten(state)) return [];
  const words = WORDING[state.language];
  const most = scheduleOf(state.root) ? SCHEDULED_LINE_CHARS : LINE_CHARS;
  const alert = ({ hash, at }: { hash: string; at: number }, headline: string, more?: string): Alert => {
    const lines = [state.root.body?.goal, more].flatMap((line) => (line ? [plain(oneLine(line, most))] : []));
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
  const schedule = scheduleOf(state.root);
  const [shows, { headline }] = [schedule?.shows, SCHEDULED_RUN_WORDING[state.language]];
  // Nobody watched a scheduled run, so its result is the news.
  const result = schedule && phase === "done" ? lastReply(state.main)?.record.body?.text : undefined;
  if (halt?.kind === "halt" && halt.ctl.as === phase && phase !== "stopped" && !halt.ctl.interrupted)
    alerts.push(alert(halt, shows ? headline[shows] : words.status[halt.ctl.as], halt.body?.reason ?? result));
  return alerts;
}
