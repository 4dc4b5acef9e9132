/** A task that is steered from a chat, against the stand-ins, and what a channel costs the daemon. */
import { readFileSync } from "node:fs";
import { WORDING } from "../../src/task/wording";
import { chatWorld } from "../support/chat";
import { call } from "../support/model";
import { type Figures, median } from "./figures";

const ASKS = 5;
/** Long enough for the outbox's token bucket to fill again. */
const REST_MS = 2500;

const residentMiB = (pid: number | undefined) =>
  Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;

async function through(service: "telegram" | "slack"): Promise<Figures> {
  await using c = await chatWorld(service);
  const { w, server, laptop } = c;
  await laptop.ok(["ls"]);
  const off = residentMiB(await laptop.pid());
  const ann = await c.pair(11, "ann");
  const on = residentMiB(await laptop.pid());
  const asked: number[] = [];
  const turn = (n: number) => () => {
    asked[n] = Date.now();
    return call("write", { path: `file-${n}`, content: "text" });
  };
  w.model.script(...Array.from({ length: ASKS + 1 }, (_, n) => turn(n)));
  await laptop.start("write", { cwd: w.repo() });
  const [cards, taps]: number[][] = [[], []];
  for (let n = 0; n < ASKS; n++) {
    const card = await ann.sees(new RegExp(`Change this file.*file-${n}`, "s"));
    cards.push((server.calls.find(({ body }) => body === card.body)?.at ?? Number.NaN) - asked[n]);
    await Bun.sleep(REST_MS);
    const start = Date.now();
    ann.tap(card, card.buttons[WORDING.en.choice.once]);
    await ann.sees(new RegExp(`Change this file.*file-${n + 1}`, "s"));
    taps.push(asked[n + 1] - start);
  }
  return {
    [`${service}: the model's call until its card is sent, ms`]: median(cards),
    [`${service}: a tap until the model has the step's result, ms`]: median(taps),
    [`${service}: memory that the channel adds to the daemon, MiB`]: on - off,
  };
}

export const chat = async (): Promise<Figures> => ({ ...(await through("telegram")), ...(await through("slack")) });
