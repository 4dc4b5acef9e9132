import { expect, test } from "bun:test";
import { Terminal } from "@xterm/headless";
import * as fc from "fast-check";
import { ProgramText } from "../../src/agent/gate/output";
import { MASK, Masker } from "../../src/task/policy/secrets";
import { TerminalText, terminalText } from "../../src/task/terminal-text";

const trimmed = (text: string) => text.replace(/ +$/gm, "").trimEnd();

test("output ends up as xterm shows it, wherever it is split", async () => {
  const controls = ["K", "1K", "2K", "J", "A", "2A", "F", "3C", "2D", "G", "4G", "31m", "?25l"].map((c) => `\x1b[${c}`);
  const parts = fc.constantFrom("a", "bcd", "12 %", "\n", "\n", "\r", "\r\n", "\b", "\x1b]0;title\x07", ...controls);
  const property = fc.asyncProperty(fc.array(parts, { maxLength: 40, size: "max" }), fc.nat(9), async (list, size) => {
    const output = list.join("");
    const xterm = new Terminal({ cols: 300, rows: 50, convertEol: true, allowProposedApi: true });
    await new Promise<void>((done) => xterm.write(output, done));
    const rows = Array.from({ length: 50 }, (_, row) => xterm.buffer.active.getLine(row)?.translateToString(true));
    const terminal = new TerminalText();
    const pieces = output.match(new RegExp(`.{1,${size + 1}}`, "gs")) ?? [];
    const text = pieces.map((piece) => terminal.push(piece)).join("") + terminal.end();
    expect(trimmed(text.replace(/\[\d+ lines? w.*\n$/, ""))).toBe(trimmed(rows.join("\n")));
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("output with no controls is unchanged, and little of it is held back", () => {
  const output = `${"a line 😀\n".repeat(30_000)}${"😀".repeat(100_000)}\n\n  end `;
  const terminal = new TerminalText();
  const early = (output.match(/.{1,999}/gsu) ?? []).map((piece) => terminal.push(piece));
  const rest = terminal.end();
  expect(early.join("") + rest).toBe(output);
  expect(early.every((piece) => piece.isWellFormed())).toBe(true);
  expect(rest.length).toBeLessThan(80_000);
});

test("a warning among a bar's redraws is kept, even if the bar draws over it", () => {
  const frames = (from: number) => Array.from({ length: 5000 }, (_, n) => `\r\x1b[KBuilding thiserror ${from + n}`);
  const output = [
    ...frames(0),
    "\r\x1b[Knote: kept\n",
    ...frames(5000),
    "\r\x1b[KWARNING: low disk",
    ...frames(10_000),
  ];
  expect(terminalText(output.join(""))).toBe(
    "note: kept\nBuilding thiserror 14999\n[15000 lines were drawn over, as in a terminal. Among them:\nWARNING: low disk]\n",
  );
});

test("a bar on stderr does not erase half a line of stdout", () => {
  const terminal = new TerminalText();
  terminal.push("result: 4", "stdout");
  terminal.push("\r 10%\r100%\n", "stderr");
  terminal.push("2\n", "stdout");
  expect(terminal.end()).toStartWith("100%\nresult: 42\n");
});

test("a secret that colour codes had split is masked once it is whole", () => {
  const masker = new Masker();
  masker.learn(["hunter2-9f8e7d6c5b4a"]);
  const printed = new ProgramText(masker);
  expect(printed.push("\x1b[31mhunter2\x1b[m-9f8e7d6c5b4a\n", "stdout") + printed.end()).toBe(`${MASK}\n`);
});
