/** A task's turns: the goal or a message of the user's, and all that the agent did about it. */
import { type Item, type Run, runningIn, type TaskState, textOf } from "./state";

export interface UserTurn {
  /** The hash of the record that holds the goal or the message. */
  id: string;
  text: string;
}

const turnsIn = (timeline: Item[]): UserTurn[] =>
  timeline.flatMap((item) => (item.kind === "input" ? { id: item.input.id, text: textOf(item.input) } : []));

const goalOf = ({ root }: TaskState): UserTurn => ({ id: root.hash, text: root.body?.goal ?? "" });

/** The turns that the model is still shown, which users count from 1. */
export const turnsOf = (state: TaskState): UserTurn[] => [
  ...(state.isGoalRewound ? [] : [goalOf(state)]),
  ...turnsIn(state.main.timeline),
];

/** The ids of this turn and all later ones, including those that a rewind has taken out of the conversation. */
export function turnsFrom(state: TaskState, turn: string): Set<string> {
  const ids = [goalOf(state), ...turnsIn(state.timeline)].map(({ id }) => id);
  return new Set(ids.includes(turn) ? ids.slice(ids.indexOf(turn)) : []);
}

/** Where in a task a change to its files belongs. */
export interface Position {
  turn?: string;
  step?: string;
}

export const positionOf = (state: TaskState, run: Run = state.main): Position => ({
  turn: state.main.timeline.findLast((item) => item.kind === "input")?.input.id ?? state.root.hash,
  step: runningIn(run).at(-1)?.id,
});
