/** What reading files and compacting the context cost, with a model that takes no time. */
import { strictEqual } from "node:assert";
import { join } from "node:path";
import { type Agent, PROMPT, Seat } from "./agents";
import type { Figures } from "./figures";
import type { InstantModel } from "./model";

const TURNS = 200;
const READS = 8;
const TURNS_TO_FILL = 20;

export async function context(agent: Agent, model: InstantModel): Promise<Figures> {
  await using seat = await Seat.open(agent, model.url);
  await Bun.write(join(seat.folder, "page.txt"), "A line of the page.\n".repeat(TURNS + 100));
  let compactions = 0;
  const isFull = (turn: number) => turn % TURNS_TO_FILL === TURNS_TO_FILL - 1;
  const arrivals = model.begin((turn, body) => {
    if (isFull(turn - 1) && body.includes(`The latest of my ${turn * READS} steps`)) compactions++;
    const calls = Array.from({ length: READS }, () => ({ name: "read", args: { path: "page.txt", offset: turn + 1 } }));
    return turn < TURNS ? { calls, usage: { input: isFull(turn) ? 10_000_000 : 10 } } : { text: "Done." };
  });
  await seat.run(agent.headless(PROMPT, false));
  strictEqual(compactions, TURNS / TURNS_TO_FILL, "a full context was not compacted");
  const times = arrivals.slice(1).map((at, turn) => at - (arrivals[turn] ?? Number.NaN));
  const mean = (some: number[]) => some.reduce((total, ms) => total + ms) / some.length;
  return {
    [`${READS} reads in one reply, ms`]: mean(times.filter((_, turn) => !isFull(turn))),
    [`${READS} reads and a compaction, ms`]: mean(times.filter((_, turn) => isFull(turn))),
  };
}
