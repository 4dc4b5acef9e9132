/** What a task has used: its model's context, tokens, and its budget. */

import { isHook } from "./hooks";
import type { Body, Budget } from "./records";
import { modelOf } from "./route";
import type { Item, TaskState } from "./state";

/** In tokens, for a model that no catalog or server describes. The first match counts. A wrong figure is put right by the provider's first "too long". */
const WINDOWS: [RegExp, number][] = [
  [/^ollama\//, 32_768],
  [/claude-([a-z]+-[5-9]|(opus|sonnet)-4[.-][6-9])/, 1_000_000],
  [/claude/, 200_000],
  [/gemini/, 1_048_576],
  [/gpt-[5-9]/, 272_000],
];
const USUAL_WINDOW_TOKENS = 128_000;

export const windowOf = (model: string): number =>
  WINDOWS.find(([pattern]) => pattern.test(model))?.[1] ?? USUAL_WINDOW_TOKENS;

export interface Usage {
  model: string | null;
  /** The tokens in the main run's context, and the most that it can hold. */
  context: number;
  window: number;
  /** Tokens over all runs. `cached` is the part of `input` that the provider read from its cache. */
  input: number;
  output: number;
  cached: number;
  /** In US dollars, of the replies whose price is known. Null if none is. */
  cost: number | null;
  /** The limits in force, and what has been spent of them. */
  budget: Budget;
  spent: { steps: number; tokens: number };
}

/** Reads each item once, and only when asked: the fold itself opens no bodies. */
class Tally {
  read = 0;
  context = 0;
  window: number | undefined;
  readonly tokens = { input: 0, output: 0, cached: 0 };
  cost: number | null = null;
  spent = { steps: 0, tokens: 0 };

  constructor(public budget: Budget) {}

  add(item: Item): void {
    if (item.kind === "step" && !isHook(item.step.call)) this.spent.steps++;
    if (item.kind !== "reply" && item.kind !== "event") return;
    const { record } = item;
    if (record.kind === "reply" || record.kind === "compaction") this.count(record.body?.tokens);
    if (record.kind === "reply" && !record.ctl.run && record.body?.tokens) {
      const { input, output, window } = record.body.tokens;
      Object.assign(this, { context: input + output, window });
    }
    if (record.kind === "compaction" && record.ctl.through && !record.ctl.run) {
      this.context = record.ctl.after;
      this.window = record.ctl.window ?? this.window;
    }
    if (record.kind === "model") this.window = undefined;
    if (record.kind === "budget") this.budget = { ...this.budget, ...record.ctl };
    if (record.kind === "budget" || (record.kind === "halt" && record.ctl.spent)) this.spent = { steps: 0, tokens: 0 };
  }

  private count(tokens: Body<"reply">["tokens"]): void {
    const { input = 0, output = 0, cached = 0, cost } = tokens ?? {};
    if (cost !== undefined) this.cost = (this.cost ?? 0) + cost;
    this.tokens.input += input;
    this.tokens.output += output;
    this.tokens.cached += cached;
    this.spent.tokens += input + output;
  }
}

const tallies = new WeakMap<TaskState, Tally>();

/** Costs only what the history has grown by since the last call. */
export function usageOf(state: TaskState): Usage {
  const tally = tallies.get(state) ?? new Tally(state.root.ctl.budget ?? {});
  tallies.set(state, tally);
  for (const item of state.timeline.slice(tally.read)) tally.add(item);
  tally.read = state.timeline.length;
  const { context, tokens, cost, budget, spent } = tally;
  const model = modelOf(state) ?? null;
  return {
    model,
    context,
    window: tally.window ?? windowOf(model ?? ""),
    ...tokens,
    cost,
    budget,
    spent: { ...spent },
  };
}
