/** Each tool, on small and large inputs, through the binary. A figure is the time between two requests to the model. */
import { strictEqual } from "node:assert";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Agent, PROMPT, Seat } from "./agents";
import type { Figures } from "./figures";
import type { InstantModel } from "./model";

const THINKING_MS = 500;
const [FOLDERS, FILES_IN_EACH] = [2000, 50];
const LINE = "export const value = compute(first, second); // an ordinary line of code\n";
const RULES = ["node_modules/", "dist/", "/coverage", "**/tmp/**", ...Array.from({ length: 60 }, (_, n) => `*.x${n}`)];

/** `shows` is text that the result must hold, and the call does not. */
type Trial = [label: string, name: string, args: object, shows: string];

async function time(seat: Seat, model: InstantModel, trials: Trial[]): Promise<Figures> {
  const wrong: string[] = [];
  const arrivals = model.begin((turn, body) => {
    const [label, , , shows] = trials[turn - 1] ?? [];
    const result = body.subarray(body.lastIndexOf('"role":"tool"'));
    if (shows && !result.includes(shows)) wrong.push(`${label}: ${result.subarray(0, 400)}`);
    const [, name, args] = trials[turn] ?? [];
    return name && args ? { calls: [{ name, args }] } : { text: "Done." };
  });
  await seat.run(seat.agent.headless(PROMPT, true));
  if (wrong.length > 0) throw new Error(`Some results were wrong:\n${wrong.join("\n")}`);
  const ms = (at: number) => (arrivals[at + 1] ?? Number.NaN) - (arrivals[at] ?? 0);
  return Object.fromEntries(trials.map(([label], at) => [`${label}, ms`, ms(at)]));
}

const writing = (n: number) => ({ command: `echo $((${n} * 1111)) | tee -a out.txt` });

export async function smallTools(agent: Agent, model: InstantModel): Promise<Figures> {
  await using seat = await Seat.open(agent, model.url);
  return await time(seat, model, [
    ["bash, the first of a task", "bash", writing(5), "5555"],
    ["bash, the second", "bash", writing(6), "6666"],
    ["read, 1 line", "read", { path: "README.md" }, "A small repository"],
    ["write, 1 line", "write", { path: "new.txt", content: "one\n" }, "Created new.txt"],
    ["edit, 1 line", "edit", { path: "new.txt", old: "one", new: "two" }, "Changed new.txt"],
    ["list, 3 files", "list", {}, "new.txt\\nout.txt"],
    ["search, 3 files, a word", "search", { pattern: "two" }, "new.txt:1:"],
    ["search, 3 files, a pattern", "search", { pattern: "sm\\w+ (repo|tree)" }, "README.md:1:"],
  ]);
}

/** A real model takes a while over its first reply. The figure starts when that reply's stream ends. */
export async function firstCommand(agent: Agent, model: InstantModel): Promise<Figures> {
  await using seat = await Seat.open(agent, model.url);
  let answered = 0;
  const arrivals = model.begin((turn) => {
    if (turn > 0) return { text: "Done." };
    Bun.sleepSync(THINKING_MS);
    answered = performance.now();
    return { calls: [{ name: "bash", args: writing(5) }] };
  });
  await seat.run(agent.headless(PROMPT, true));
  strictEqual(await Bun.file(join(seat.folder, "out.txt")).text(), "5555\n");
  return { "bash, the first, after a model that thinks, ms": (arrivals[1] ?? Number.NaN) - answered };
}

export async function largeFiles(agent: Agent, model: InstantModel): Promise<Figures> {
  await using seat = await Seat.open(agent, model.url);
  writeFileSync(join(seat.folder, "big.ts"), `${LINE.repeat(140_000)}const last = 1;\n`);
  writeFileSync(join(seat.folder, "huge.log"), `${LINE.repeat(3_000_000)}the very end\n`);
  return await time(seat, model, [
    ["read, start of 10 MB", "read", { path: "big.ts", limit: 5 }, "Lines 1-5"],
    ["read, line 3,000,001 of 200 MB", "read", { path: "huge.log", offset: 3_000_001 }, "the very end"],
    ["search, 200 MB", "search", { path: "huge.log", pattern: "very e" }, "huge.log:3000001:"],
    ["edit, 10 MB", "edit", { path: "big.ts", old: "last = 1", new: "last = 2" }, "Changed big.ts"],
    ["write, 500 KB", "write", { path: "new.ts", content: LINE.repeat(7000) }, "Created new.ts"],
    ["bash, 10 MB of output", "bash", { command: "cat big.ts" }, "characters left out"],
    ["bash, 10 MB of a progress bar", "bash", { command: "seq -f ' %.0f done' 800000 | tr '\\n' '\\r'" }, "drawn over"],
  ]);
}

export async function largeTree(agent: Agent, model: InstantModel): Promise<Figures> {
  await using seat = await Seat.open(agent, model.url);
  writeFileSync(join(seat.folder, ".gitignore"), RULES.join("\n"));
  for (let n = 0; n < FOLDERS; n++) {
    const folder = join(seat.folder, `part${n % 40}`, `unit${n}`);
    mkdirSync(folder, { recursive: true });
    for (let file = 0; file < FILES_IN_EACH; file++) writeFileSync(join(folder, `f${file}.ts`), LINE.repeat(20) + n);
  }
  writeFileSync(join(seat.folder, "zebra.md"), "A rare needle 42.\n");
  return await time(seat, model, [
    ["list, 100,000 files, a glob", "list", { glob: "z*.md" }, "zebra.md"],
    ["search, 100,000 files, a word", "search", { pattern: "needle" }, "zebra.md:1:A rare"],
    ["search, 100,000 files, a pattern", "search", { pattern: "rare\\s+(needle|pin) \\d+" }, "zebra.md:1:A rare"],
    ["search, 100,000 files, a common word", "search", { pattern: "compute" }, "Stopped at"],
    ["bash, 100,000 files, the first that writes", "bash", writing(5), "5555"],
    ["bash, 100,000 files, the second", "bash", writing(6), "6666"],
    ["bash, 100,000 files, the third", "bash", writing(7), "7777"],
    ["edit, 100,000 files", "edit", { path: "zebra.md", old: "42", new: "43" }, "Changed zebra.md"],
  ]);
}
