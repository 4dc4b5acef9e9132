/** What every view offers for a task that has followed its user to the standby. */
import { shortId } from "../commands";
import { leftBy } from "../lease";
import { commandLine } from "../plain";
import { isForgotten, type TaskState } from "../state";
import { FOLLOWING_WORDING } from "../wording/following";
import { followedLine, isReachable, nameOf, type Presence } from "./status-lines";

export interface WayHome {
  /** Why the task runs where it does. */
  line: string;
  /** The handoff to the computer that it left, once both are in reach. */
  back?: { to: string; name: string; label: string };
}

/** Undefined unless the standby took the task by itself, and still has it. */
export function wayHome(state: TaskState, presence: Presence): WayHome | undefined {
  const [to, line] = [leftBy(state, state.term), followedLine(state, state.term, presence)];
  if (!to || !line || state.frozen || isForgotten(state)) return undefined;
  const isMoving = !!state.handoff || [...state.pending.values()].some(({ kind }) => kind === "handoff");
  if (isMoving || !isReachable(presence, to) || !isReachable(presence, state.term.owner)) return { line };
  const name = nameOf(presence, to);
  return { line, back: { to, name, label: FOLLOWING_WORDING[state.language].bringHome(name) } };
}

/** The same handoff, for a shell. */
export const commandHome = (task: string, { name }: { name: string }): string =>
  commandLine(["baton", "handoff", shortId(task), "--to", name]);
