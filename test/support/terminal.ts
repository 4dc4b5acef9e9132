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
};

export function openTerminal(device: TestDevice, cwd: string, args: string[] = [], program = BINARY) {
  const size = { cols: 80, rows: 24 };
  const xterm = new Terminal({ ...size, allowProposedApi: true });
  const child = Bun.spawn([program, ...args], {
    cwd,
    env: { ...device.env, TERM: "xterm-256color" },
    terminal: { ...size, data: (_, bytes) => xterm.write(bytes.slice()) },
  });
  const text = () => {
    const { active } = xterm.buffer;
    return Array.from({ length: xterm.rows }, (_, y) => active.getLine(active.baseY + y)?.translateToString(true)).join(
      "\n",
    );
  };
  const type = (keys: string) => void child.terminal?.write(keys);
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
