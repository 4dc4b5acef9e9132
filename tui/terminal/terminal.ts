/** The adapter to blessed, which no other file imports. It sets the terminal's modes, draws frames and reads keys. */
import { PassThrough } from "node:stream";
import unicode from "blessed/lib/unicode";
import Screen from "blessed/lib/widgets/screen";
import { cellsOf, graphemes, type Line, span } from "../text";
import { type Key, KeyDecoder } from "./key-decoder";
import { enterRawMode } from "./raw-mode";
import { BLANK, Theme } from "./theme";

export interface Frame {
  lines: Line[];
  /** Unset: hidden. */
  cursor?: { row: number; column: number };
  title: string;
}

/** A network can cut a key's sequence after its first byte, and a false Escape would stop the task. */
const ESCAPE_WAIT_MS = process.env.SSH_CONNECTION ? 200 : 40;
const LATE_SIGNAL_MS = 500;
const EXIT_SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM", "SIGQUIT"] as const;

const MODES = {
  paste: ["\x1b[?2004h", "\x1b[?2004l"],
  // A terminal with its own idea of an emoji's width must not scroll.
  wrapping: ["\x1b[?7l", "\x1b[?7h"],
  focus: ["\x1b[?1004h", "\x1b[?1004l"],
  title: ["\x1b[22;2t", "\x1b[23;2t"],
  // Either of these makes Shift+Enter differ from Enter.
  kittyKeys: ["\x1b[>5u", "\x1b[<u"],
  xtermKeys: ["\x1b[>4;1m", "\x1b[>4m"],
};
const [MOUSE_ON, MOUSE_OFF] = ["\x1b[?1000h\x1b[?1006h", "\x1b[?1006l\x1b[?1000l"];
const ASK_BACKGROUND = "\x1b]11;?\x1b\\";
const [FRAME_START, FRAME_END] = ["\x1b[?2026h", "\x1b[?2026l"];

export class Terminal {
  private readonly screen: Screen;
  private readonly decoder = new KeyDecoder();
  private readonly theme = new Theme(process.env);
  private escapeTimer: Timer | undefined;
  private painted: string[] = [];
  private title = "";
  private isAcquired = false;
  private isFocused = true;
  private hasMouse = true;
  private returnedAt = -Infinity;

  constructor(private readonly on: { keys(keys: Key[]): void; resize(): void; hangUp(): void }) {
    unicode.charWidth = cellsOf;
    // blessed gets an input that stays silent, because it would mangle the real one.
    const input = new PassThrough();
    this.screen = new Screen({ input, terminal: "xterm-256color", fullUnicode: true, forceUnicode: true });
    this.screen.tput.brokenACS = true;
    this.screen.shades = this.theme.shades;
    this.screen.on("resize", () => this.refresh());
    process.stdin.on("data", this.read).on("end", on.hangUp).on("error", on.hangUp);
    process.stdout.on("error", on.hangUp);
    process.prependListener("exit", this.release).on("SIGTSTP", this.suspend).on("SIGCONT", this.onContinue);
    for (const signal of EXIT_SIGNALS) process.on(signal, this.onSignal);
    this.acquire();
    this.send(ASK_BACKGROUND);
  }

  get size(): { width: number; height: number } {
    return { width: this.screen.cols, height: this.screen.rows };
  }

  /** Fills blessed's cells directly: its boxes would interpret escapes in the text, and measure it wrongly. */
  draw({ lines, cursor, title }: Frame): void {
    const { screen } = this;
    const { program } = screen;
    if (!this.isAcquired) return;
    for (const [y, row] of screen.lines.entries()) {
      const line = lines[y] ?? [];
      const key = JSON.stringify(line);
      if (key === this.painted[y]) continue;
      this.painted[y] = key;
      row.fill([BLANK, " "]);
      let x = 0;
      for (const each of line) {
        const attribute = this.theme.attribute(each);
        for (const grapheme of graphemes(each.text)) {
          const cells = cellsOf(grapheme);
          if (cells > 0 && x + cells <= row.length) row[x] = [attribute, grapheme];
          x += cells;
        }
      }
      row.dirty = true;
    }
    program.write(FRAME_START);
    if (title !== this.title) program.write(`\x1b]2;${span(title).text.replaceAll("\n", " ")}\x07`);
    this.title = title;
    if (program.cursorHidden !== !cursor) cursor ? program.showCursor() : program.hideCursor();
    screen.render();
    if (cursor) program.cup(cursor.row, cursor.column);
    this.send(FRAME_END);
  }

  refresh(): void {
    if (!this.isAcquired) return;
    this.screen.program.csr(0, this.screen.rows - 1);
    this.screen.realloc();
    this.painted = [];
    this.on.resize();
  }

  /** Rings the bell, unless the window has the focus. */
  alert(): void {
    if (!this.isFocused) this.send("\x07");
  }

  /** Sets the clipboard with OSC 52, which also works over ssh. */
  copy(text: string): void {
    this.send(`\x1b]52;c;${Buffer.from(text).toBase64()}\x07`);
  }

  /** Returns whether the UI now has the mouse. Without it, the terminal selects text as usual. */
  toggleMouse(): boolean {
    this.hasMouse = !this.hasMouse;
    this.send(this.hasMouse ? MOUSE_ON : MOUSE_OFF);
    return this.hasMouse;
  }

  /** Restores the terminal's modes, runs a blocking program, and takes the terminal back. */
  runOutside<T>(program: () => T): T {
    if (!this.isAcquired) return program();
    this.release();
    process.off("SIGTSTP", this.suspend);
    try {
      return program();
    } finally {
      process.on("SIGTSTP", this.suspend);
      this.returnedAt = performance.now();
      this.acquire();
      this.refresh();
      // The window may have changed meanwhile.
      if (process.platform !== "win32") process.kill(process.pid, "SIGWINCH");
    }
  }

  /** With no shell to continue it, the system ignores the signal and the UI comes straight back. */
  readonly suspend = (): void => void this.runOutside(() => process.platform !== "win32" && process.kill(0, "SIGTSTP"));

  close(): void {
    clearTimeout(this.escapeTimer);
    this.release();
    process.off("exit", this.release).off("SIGTSTP", this.suspend).off("SIGCONT", this.onContinue);
    for (const signal of EXIT_SIGNALS) process.off(signal, this.onSignal);
    this.screen.destroy();
    process.stdin.off("data", this.read).pause();
  }

  private send(sequence: string): void {
    this.screen.program.write(sequence);
    this.screen.program.flush();
  }

  private acquire(): void {
    const { program } = this.screen;
    enterRawMode();
    process.stdin.resume();
    [program.cols, program.rows] = [process.stdout.columns || 80, process.stdout.rows || 24];
    this.screen.enter();
    this.screen.realloc();
    this.title = "";
    this.isAcquired = true;
    const modes = Object.values(MODES).map(([on]) => on);
    this.send(modes.join("") + (this.hasMouse ? MOUSE_ON : ""));
  }

  private readonly release = (): void => {
    if (!this.isAcquired) return;
    this.isAcquired = false;
    const modes = Object.values(MODES).map(([, off]) => off);
    this.send(FRAME_END + modes.join("") + MOUSE_OFF);
    this.screen.leave();
    process.stdin.setRawMode(false);
  };

  /** Ignores a SIGINT just after `runOutside`: it was a Ctrl+C meant for that program, and is delivered late. */
  private readonly onSignal = (signal: string): void => {
    if (signal !== "SIGINT" || performance.now() - this.returnedAt > LATE_SIGNAL_MS) this.on.hangUp();
  };

  /** After SIGSTOP, which cannot be caught, the shell has reset the terminal's modes. */
  private readonly onContinue = (): void => {
    if (this.isAcquired) process.stdin.setRawMode(false).setRawMode(true);
    this.refresh();
  };

  readonly read = (data: string): void => {
    clearTimeout(this.escapeTimer);
    this.deliver(this.decoder.push(data));
    if (this.decoder.isWaiting)
      this.escapeTimer = setTimeout(() => this.deliver(this.decoder.settle()), ESCAPE_WAIT_MS);
  };

  private deliver(keys: Key[]): void {
    const pressed = keys.filter(({ name, report }) => {
      if (name === "focus" || name === "blur") this.isFocused = name === "focus";
      else if (report === undefined) return name !== "unknown";
      else {
        this.theme.setBackground(report);
        this.painted = [];
        this.on.resize();
      }
      return false;
    });
    if (pressed.length > 0) this.on.keys(pressed);
  }
}
