/** The measures taken from a second screen. Each checks that the work was done, and throws if not. */
import { strictEqual } from "node:assert";
import { join } from "node:path";
import { type Agent, BATON, baton, Seat } from "./agents";
import { type Figures, median } from "./figures";
import type { InstantModel } from "./model";
import { opencodeSubscriber, pairedDevice, type Screen } from "./remotes";

const TOKENS = 200;
const TOKEN_GAP_MS = 10;
const DECISIONS = 20;
/** A person does not answer at once, and the agent should be at rest when the decision comes. */
const THINKING_MS = 100;
const LIMIT_MS = 120_000;

const follow = (seat: Seat, screen: Screen) =>
  (seat.agent === baton ? pairedDevice : opencodeSubscriber)(seat, screen, AbortSignal.timeout(LIMIT_MS));

export const token = async (agent: Agent, model: InstantModel): Promise<Figures> => ({
  "Token to a paired device, ms": await tokenDelay(agent, model),
});

export async function flood(agent: Agent, model: InstantModel): Promise<Figures> {
  const calm = await tokenDelay(agent, model);
  let flooder: Bun.Subprocess | undefined;
  try {
    const flooded = await tokenDelay(agent, model, (url) => {
      flooder = Bun.spawn([process.execPath, join(import.meta.dir, "flooder.ts"), url]);
    });
    strictEqual(flooder?.exitCode, null, "the flood ended early");
    return { "Token during a flood, ms": flooded, "Token during a flood, over that with none": flooded / calm };
  } finally {
    flooder?.kill();
  }
}

async function tokenDelay(agent: Agent, model: InstantModel, paired?: Screen["paired"]): Promise<number> {
  await using seat = await Seat.open(agent, model.url);
  const sent: number[] = [];
  const delays: number[] = [];
  async function* paced() {
    for (let n = 0; n < TOKENS; n++) {
      await Bun.sleep(TOKEN_GAP_MS);
      sent.push(performance.now());
      yield `<${n}> `;
    }
  }
  model.begin(() => ({ text: "Counting. ", paced: paced() }));
  let unread = "";
  await follow(seat, {
    paired,
    text(piece) {
      const now = performance.now();
      unread = (unread + piece).replace(/.*?<(\d+)>/gs, (_, n) => {
        delays.push(now - (sent[Number(n)] ?? Number.NaN));
        return "";
      });
    },
    ask() {},
  });
  strictEqual(delays.length, TOKENS, `${agent.name} delivered ${delays.length} of ${TOKENS} tokens`);
  return median(delays);
}

export async function decision(agent: Agent, model: InstantModel): Promise<Figures> {
  await using seat = await Seat.open(agent, model.url, true);
  model.begin((turn) =>
    turn < DECISIONS ? agent.shell(`echo $EPOCHREALTIME ${turn} >> started.txt`) : { text: "Done." },
  );
  const decided: number[] = [];
  const replies: Promise<unknown>[] = [];
  const origin = wallClockOrigin();
  const decide = async (allow: () => Promise<unknown>) => {
    await Bun.sleep(THINKING_MS);
    decided.push(origin + performance.now());
    await allow();
  };
  await follow(seat, { text() {}, ask: (allow) => void replies.push(decide(allow)) });
  await Promise.all(replies);
  const started = (await Bun.file(join(seat.folder, "started.txt")).text()).trim().split("\n");
  strictEqual(
    `${decided.length} ${started.length}`,
    `${DECISIONS} ${DECISIONS}`,
    `${agent.name} missed an ask or a run`,
  );
  const delays = started.map((line, n) => Number.parseFloat(line) * 1000 - (decided[n] ?? Number.NaN));
  if (!delays.every((ms) => ms > 0)) throw new Error(`${agent.name} ran a command before its decision: ${delays}`);
  return { "Decision to running command, ms": median(delays) };
}

/** The wall clock at `performance.now()` zero, read as a millisecond turns over, to compare with a command's clock. */
function wallClockOrigin(): number {
  const start = Date.now();
  let now = start;
  while (now === start) now = Date.now();
  return now - performance.now();
}

/** All that the binary serves for a first visit: the page, and each file that its service worker keeps. */
export async function page(agent: Agent, model: InstantModel): Promise<Figures> {
  await using seat = await Seat.open(agent, model.url);
  const { link } = JSON.parse((await seat.run([BATON, "pair", "--json"])).stdout);
  const { buildPage } = await import("../../build/phone");
  let bytes = 0;
  const { files, later } = await buildPage();
  for (const path of Object.keys(files).filter((path) => !later.includes(path))) {
    const response = await fetch(new URL(path, link), { decompress: false, headers: { "accept-encoding": "gzip" } });
    strictEqual(response.status, 200, `${path} is not served`);
    bytes += (await response.bytes()).length;
  }
  return { "Phone page, compressed, KB": bytes / 1000 };
}
