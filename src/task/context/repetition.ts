/** Notices a run that makes the same calls and gets the same results, turn after turn. */

import { outputNameOf } from "../commands";
import type { Call } from "../state";
import type { Turn } from "./passage";

/** After this many rounds the model is told, and after that many the run is paused. */
export const WARNING_ROUNDS = 5;
export const PAUSING_ROUNDS = 12;
/** A round may be this long, as when an edit and its reversal take turns. */
const MAX_ROUND_TURNS = 3;
/** A turn whose steps took this long was waiting for something, as polling does, and counts for a tenth. */
const WAIT_MS = 900;
const TENTHS = 10;

/** A long output names the artifact that keeps it, and that name is new each time. */
const withoutOutputNames = (text: string, calls: Call[]): string =>
  calls.reduce((rest, { step }) => (step ? rest.replace(outputNameOf(step), "") : rest), text);

/** For each call of a turn, what it asked and what it got. */
export const gistOf = (turn: Turn, calls: Call[]): string[][] =>
  turn.calls.map(({ name, arguments: json }, index) => {
    const { text = "", images = [] } = turn.results[index] ?? {};
    return [name, json, withoutOutputNames(text, calls), ...images.map(({ hash }) => hash)];
  });

const duration = ({ step }: Call): number => (step?.intent && step.receipt ? step.receipt.at - step.intent.at : 0);

export class Repetition {
  /** The latest turns, newest first, each with how long the run has been repeating at that distance. */
  private recent: { gist: string[]; turns: number; tenths: number }[] = [];
  /** How many rounds have been alike, and what they count for. */
  rounds = 0;
  weight = 0;

  add(turn: Turn, calls: Call[]): void {
    // A person who is asked each time can see the loop for themselves.
    if (calls.length === 0 || calls.some(({ ask }) => ask)) return this.reset();
    const now = gistOf(turn, calls).flat();
    const tenths = calls.some((call) => duration(call) >= WAIT_MS) ? 1 : TENTHS;
    const streaks = this.recent.map((old) => {
      const isSame = old.gist.length === now.length && old.gist.every((text, index) => text === now[index]);
      return isSame ? { turns: old.turns + 1, tenths: old.tenths + tenths } : { turns: 0, tenths: 0 };
    });
    this.rounds = 1 + Math.floor(Math.max(0, ...streaks.map(({ turns }, back) => turns / (back + 1))));
    this.weight = 1 + Math.max(0, ...streaks.map((streak, back) => streak.tenths / TENTHS / (back + 1)));
    const gists = [now, ...this.recent.map((old) => old.gist)].slice(0, MAX_ROUND_TURNS);
    this.recent = gists.map((each, back) => ({ gist: each, turns: 0, tenths: 0, ...streaks[back] }));
  }

  reset(): void {
    Object.assign(this, { recent: [], rounds: 0, weight: 0 });
  }
}
