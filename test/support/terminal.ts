/** The binary's terminal UI, on a real PTY whose output a headless xterm draws. */
import { Terminal } from "@xterm/headless";
import { BINARY, type TestDevice, until } from "./world";

export const KEY = {
  enter: "\r",
  tab: "\t",
  up: "\x1b[A",
  down: "\x1b[B",
  left: "\x1b[D",
  pageUp: "\x1b[5~",
  pageDown: "\x1b[6~",
  escape: "\x1b[27u",
  shiftTab: "\x1b[Z",
  shiftEnter: "\x1b[13;2u",
};

export const ctrl = (letter: string): string => String.fromCharCode(letter.charCodeAt(0) & 31);
export const pasted = (text: string): string => `\x1b[200~${text}\x1b[201~`;

interface Options {
  env?: Record<string, string>;
  /** What the terminal answers when asked for its background, such as `rgb:ff/ff/ff`. */
  background?: string;
}

export function openTerminal(
  device: TestDevice,
  cwd: string,
  args: string[] = [],
  program = BINARY,
  options: Options = {},
) {
  const size = { cols: 80, rows: 24 };
  const xterm = new Terminal({ ...size, allowProposedApi: true });
  const child = Bun.spawn([program, ...args], {
    cwd,
    env: { ...device.env, TERM: "xterm-256color", ...options.env },
    terminal: { ...size, data: (_, bytes) => xterm.write(bytes.slice()) },
  });
  const text = () => {
    const { active } = xterm.buffer;
    return Array.from({ length: xterm.rows }, (_, y) => active.getLine(active.baseY + y)?.translateToString(true)).join(
      "\n",
    );
  };
  const type = (keys: string) => void child.terminal?.write(keys);
  xterm.parser.registerOscHandler(11, () => {
    if (options.background) type(`\x1b]11;${options.background}\x1b\\`);
    return true;
  });
  const has = (wanted: string | RegExp) => (typeof wanted === "string" ? text().includes(wanted) : wanted.test(text()));
  const shows = (wanted: string | RegExp, meanwhile?: () => void) =>
    until(
      () => {
        if (has(wanted)) return true;
        meanwhile?.();
        throw new Error(`\n${text()}`);
      },
      String(wanted),
      15_000,
    );
  return {
    xterm,
    child,
    text,
    type,
    shows,
    hides: (unwanted: string | RegExp) => until(() => !has(unwanted), `no ${unwanted}`, 15_000),
    /** The cell where some text starts, on a row whose text before it is one cell a character. */
    cell(wanted: string) {
      const rows = text().split("\n");
      const row = rows.findIndex((line) => line.includes(wanted));
      const cell = xterm.buffer.active.getLine(row)?.getCell(rows[row]?.indexOf(wanted) ?? 0);
      if (!cell) throw new Error(`no ${wanted} in\n${text()}`);
      return Object.assign(cell, { row });
    },
    /** Moves to a page's row, and takes it. */
    async take(label: string) {
      await shows(label);
      type(KEY.down + KEY.up.repeat(20));
      for (let rows = 0; rows < 20; rows++) {
        // A letter shows that the keys before it have been drawn.
        type("·");
        await shows("› ·");
        const isThere = new RegExp(`▸ +${RegExp.escape(label)}`).test(text());
        type(`\x7f${isThere ? KEY.enter : KEY.down}`);
        await until(() => !has("› ·"));
        if (isThere) return;
      }
      throw new Error(`cannot reach ${label} in\n${text()}`);
    },
    enter: (line: string) => type(`${line}\r`),
    /** Picks a numbered choice, as soon as the panel takes picks, and confirms it. */
    async choose(number: number) {
      await shows(` ${number} `);
      await shows(/▸\d/, () => type(KEY.tab));
      type(String(number));
      await shows(`▸${number}`);
      type(KEY.enter);
    },
    resize(cols: number, rows: number) {
      xterm.resize(cols, rows);
      child.terminal?.resize(cols, rows);
    },
    async [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      await child.exited;
      child.terminal?.close();
    },
  };
}
