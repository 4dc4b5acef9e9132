/** The measures taken on an agent's command line. Each checks that the work was done, and throws if not. */
import { strictEqual } from "node:assert";
import { join } from "node:path";
import { type Agent, PROMPT, Seat } from "./agents";
import type { Figures } from "./figures";
import { peakMemory } from "./memory";
import type { InstantModel } from "./model";

const ANSWER = "The benchmark's answer.";
const WINDOW_STEPS = 50;

async function finish(seat: Seat, writes = false): Promise<number> {
  const { ms, stdout } = await seat.run(seat.agent.headless(PROMPT, writes));
  if (!stdout.includes(ANSWER)) throw new Error(`${seat.agent.name} did not print the answer:\n${stdout.slice(-2000)}`);
  return ms;
}

function answer(seat: Seat, model: InstantModel): Promise<number> {
  model.begin(() => ({ text: ANSWER }));
  return finish(seat);
}

export async function prompt(agent: Agent, model: InstantModel): Promise<Figures> {
  await using seat = await Seat.open(agent, model.url);
  const first = await answer(seat, model);
  await seat.cool();
  const cold = await answer(seat, model);
  const warm = await answer(seat, model);
  return {
    "Prompt to answer, first use, ms": first,
    "Prompt to answer, cold, ms": cold,
    "Prompt to answer, warm, ms": warm,
  };
}

export async function steps(agent: Agent, model: InstantModel, count: number, writes: boolean): Promise<Figures> {
  await using seat = await Seat.open(agent, model.url);
  // The quotes keep a step's output from appearing in its command, so that only running it can produce it.
  const command = (step: number) => `echo step"-"${step}.${writes ? " >> steps.txt" : ""}`;
  const output = (step: number) => `step-${step}.`;
  let echoed = 0;
  const arrivals = model.begin((turn, body) => {
    if (!writes && body.lastIndexOf(output(turn - 1)) >= 0) echoed++;
    return turn < count ? agent.shell(command(turn)) : { text: ANSWER };
  });
  await finish(seat, writes);
  strictEqual(arrivals.length, count + 1, `${agent.name} made ${arrivals.length} requests for ${count} steps`);
  if (writes) {
    const lines = Array.from({ length: count }, (_, step) => `${output(step)}\n`).join("");
    strictEqual(await Bun.file(join(seat.folder, "steps.txt")).text(), lines, `${agent.name} did not write each step`);
  } else strictEqual(echoed, count, `${agent.name} sent back the output of ${echoed} of ${count} steps`);

  const mean = (from: number, to: number) => ((arrivals[to] ?? Number.NaN) - (arrivals[from] ?? 0)) / (to - from);
  const label = `${count} ${writes ? "writing" : "echo"} steps`;
  const figures = { [`${label}, ms a step`]: mean(0, count) };
  // The first window holds one-time costs, which would hide growth.
  if (count >= 3 * WINDOW_STEPS) {
    figures[`${label}, last 50 over second 50`] =
      mean(count - WINDOW_STEPS, count) / mean(WINDOW_STEPS, 2 * WINDOW_STEPS);
  }
  return figures;
}

export async function promptMemory(agent: Agent, model: InstantModel): Promise<Figures> {
  await using seat = await Seat.open(agent, model.url);
  return await peakMemory("One prompt", () => answer(seat, model));
}

export const stepsMemory = (agent: Agent, model: InstantModel): Promise<Figures> =>
  peakMemory("500 echo steps", () => steps(agent, model, 500, false));
