/** The measures taken on an agent's terminal UI, which a headless xterm draws. */
import { ok } from "node:assert";
import { Terminal } from "@xterm/headless";
import { writeLongTask } from "../support/long-task";
import { type Agent, BATON, baton, OPENCODE, opencode, PROMPT, Seat } from "./agents";
import { type Figures, median } from "./figures";
import { idling, processes } from "./memory";
import type { InstantModel } from "./model";

const SIZE = { cols: 100, rows: 30 };
const PATIENCE_MS = 30_000;
/** Any faster, and Codex takes the keys for a paste that has not ended. */
const RETYPE_MS = 25;
/** The terminal's own echo of a key is no sign that the program took it. */
const ECHO = 0o10;
const MARK = "qzx";
const ANSWER = "The benchmark's answer.";
const STEPS = 10_000;
const KEYS = 300;
const TOKEN_MS = 2;

export function open(seat: Seat, ...args: string[]) {
  const { agent } = seat;
  const command = agent === baton ? [BATON] : agent === opencode ? [OPENCODE] : agent.headless("", false).slice(0, -2);
  const xterm = new Terminal({ ...SIZE, allowProposedApi: true });
  const before = new Set(processes());
  let drawn = () => {};
  const child = Bun.spawn([...command, ...args], {
    cwd: seat.folder,
    env: { ...seat.env, TERM: "xterm-256color" },
    terminal: { ...SIZE, data: (_, bytes) => parse(bytes) },
  });
  // xterm would wait for a timer before it parses, unless it has just had input.
  const parse = (bytes: Uint8Array) => {
    xterm.input("");
    xterm.write(bytes.slice(), () => drawn());
  };
  const type = (keys: string) => void (keys && child.terminal?.write(keys));
  // A program that asks the terminal something must not be left to time out.
  xterm.onData(type);
  for (const code of [10, 11])
    xterm.parser.registerOscHandler(code, () => {
      type(`\x1b]${code};rgb:${code === 10 ? "ffff/ffff/ffff" : "0000/0000/0000"}\x1b\\`);
      return true;
    });
  const text = () => {
    const { active } = xterm.buffer;
    return Array.from({ length: SIZE.rows }, (_, y) => active.getLine(active.baseY + y)?.translateToString(true)).join(
      "\n",
    );
  };
  return {
    type,
    before,
    isRaw: () => ((child.terminal?.localFlags ?? ECHO) & ECHO) === 0,
    /** Resolves with the time at which the text was on the screen. */
    shows: (wanted: string) =>
      new Promise<number>((resolve, reject) => {
        const timer = setTimeout(() => reject(new Error(`no "${wanted}" in:\n${text()}`)), PATIENCE_MS);
        drawn = () => {
          const now = performance.now();
          if (!text().includes(wanted)) return;
          clearTimeout(timer);
          drawn = () => {};
          resolve(now);
        };
        drawn();
      }),
    async [Symbol.asyncDispose]() {
      // Codex and baton start daemons. In the benchmark's own process namespace, all that is new is the agent's.
      for (const pid of processes())
        if (!before.has(pid)) await Promise.try(() => process.kill(Number(pid), "SIGKILL")).catch(() => {});
      await child.exited;
      child.terminal?.close();
    },
  };
}

/** Types again and again, since a program may drop what comes before it is ready. */
async function takesKeys(ui: ReturnType<typeof open>): Promise<number> {
  let typedAt = -Infinity;
  const typist = setInterval(() => {
    if (!ui.isRaw() || performance.now() - typedAt < RETYPE_MS) return;
    typedAt = performance.now();
    ui.type(MARK);
  }, 1);
  return ui.shows(MARK).finally(() => clearInterval(typist));
}

export async function typing(agent: Agent, model: InstantModel): Promise<Figures> {
  await using seat = await Seat.open(agent, model.url);
  model.begin(() => ({ text: ANSWER }));
  await seat.run(agent.headless(PROMPT, false));
  await seat.cool();
  const start = performance.now();
  await using ui = open(seat);
  const ms = (await takesKeys(ui)) - start;
  const figures = { "Terminal UI accepts typing, cold, ms": ms };
  if (agent !== baton) return figures;
  return { ...figures, "It shows the daemon's tasks, ms": (await ui.shows(PROMPT)) - start };
}

export async function idle(agent: Agent, model: InstantModel): Promise<Figures> {
  await using seat = await Seat.open(agent, model.url);
  model.begin(() => ({ text: ANSWER }));
  await using ui = open(seat);
  await takesKeys(ui);
  const fresh = await idling("Terminal UI idle", ui.before);
  ui.type(`\x15${PROMPT}`);
  await ui.shows(PROMPT);
  // Codex takes an Enter that follows at once for part of a paste.
  await Bun.sleep(500);
  ui.type("\r");
  await ui.shows(ANSWER);
  return { ...fresh, ...(await idling("Terminal UI idle after an answer", ui.before)) };
}

export async function keys(agent: Agent, model: InstantModel): Promise<Figures> {
  await using seat = await Seat.open(agent, model.url);
  await writeLongTask(seat, "A long job", STEPS);
  let isTyping = true;
  let tokens = 0;
  async function* paced() {
    const words = "A line with **bold** and `code` in it.\n\n```ts\nconst sum = add(1, 2);\n```\n\n- An item\n\n".split(
      /(?<= )/,
    );
    for (; isTyping; await Bun.sleep(TOKEN_MS)) yield words[tokens++ % words.length] ?? "";
    yield `\n\n${ANSWER}`;
  }
  // The task first has its context summed up, which is a request with no need of a stream.
  model.begin((_, body) =>
    body.includes(PROMPT) && !body.subarray(-4000).includes("ummar") ? { paced: paced() } : { text: "Summed up." },
  );
  const [{ id }] = JSON.parse((await seat.run([BATON, "ls", "--json"])).stdout);
  const start = performance.now();
  await using ui = open(seat, "--resume", id);
  const opened = (await ui.shows(`step ${STEPS}`)) - start;
  ui.type(`${PROMPT}\r`);
  await ui.shows("const sum");
  const [delays, first] = [[] as number[], tokens];
  for (let count = 0; count < KEYS; count++) {
    await Bun.sleep(10 + (count % 13));
    const length = 1 + (count % 60);
    const shown = ui.shows(`› ${"z".repeat(length)}`);
    const sent = performance.now();
    ui.type("z");
    delays.push((await shown) - sent);
    if (length === 60) ui.type("\x15");
  }
  isTyping = false;
  ok(tokens - first > KEYS, "the reply did not stream while the keys were typed");
  await ui.shows(ANSWER);
  return {
    "Terminal UI opens a 10,000-step task, ms": opened,
    "Key to screen while it streams, ms": median(delays),
    "The same, 99th percentile, ms": delays.sort((a, b) => a - b)[Math.floor(KEYS * 0.99)] ?? Number.NaN,
  };
}
