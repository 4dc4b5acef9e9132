/** The one file that knows blessed. It owns the terminal: frames go out, and keys come in. */
import { PassThrough } from "node:stream";
import unicode from "blessed/lib/unicode";
import Screen from "blessed/lib/widgets/screen";
import { type Key, KeyDecoder } from "./keys";
import { cellsOf, graphemes, type Line, type Style } from "./text";

export interface Size {
  width: number;
  height: number;
}

export interface Frame {
  lines: Line[];
  cursor: { row: number; column: number };
}

const ESCAPE_WAIT_MS = 40;
/** Bracketed paste on. Wrapping off, so that a terminal with its own idea of an emoji's width cannot scroll. */
const MODES_ON = "\x1b[?2004h\x1b[?7l";
const MODES_OFF = "\x1b[?2004l\x1b[?7h";

const DEFAULT_COLOUR = 0x1ff;
const [BOLD, INVERSE] = [1, 8];
const attribute = (colour: number, flags = 0): number => (flags << 18) | (colour << 9) | DEFAULT_COLOUR;
const ATTRIBUTES: Record<Style, number> = {
  plain: attribute(DEFAULT_COLOUR),
  faint: attribute(244),
  bold: attribute(DEFAULT_COLOUR, BOLD),
  accent: attribute(6),
  good: attribute(2),
  warn: attribute(3, BOLD),
  bad: attribute(1),
  chosen: attribute(DEFAULT_COLOUR, BOLD | INVERSE),
};
const COLOURLESS = process.env.NO_COLOR ? attribute(DEFAULT_COLOUR) : 0;

export class Terminal {
  private readonly screen: Screen;
  private readonly decoder = new KeyDecoder();
  private escapeTimer: Timer | undefined;
  private painted: string[] = [];

  constructor(private readonly on: { key(key: Key): void; resize(): void; hangUp(): void }) {
    unicode.charWidth = cellsOf;
    // blessed gets an input that stays silent, because it would mangle the real one.
    const input = new PassThrough();
    this.screen = new Screen({ input, terminal: "xterm-256color", fullUnicode: true, forceUnicode: true });
    this.screen.tput.brokenACS = true;
    this.screen.on("resize", () => this.refresh());
    this.screen.program.write(MODES_ON);
    this.screen.program.showCursor();
    process.stdin.setRawMode(true).setEncoding("utf8").on("data", this.read).on("end", on.hangUp).resume();
    process.on("exit", this.close);
    for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"]) process.on(signal, on.hangUp);
  }

  get size(): Size {
    return { width: this.screen.cols, height: this.screen.rows };
  }

  /** Fills blessed's cells directly: its boxes would interpret escapes in the text, and measure it wrongly. */
  draw({ lines, cursor }: Frame): void {
    const { screen } = this;
    for (const [y, row] of screen.lines.entries()) {
      const line = lines[y] ?? [];
      const key = JSON.stringify(line);
      if (key === this.painted[y]) continue;
      this.painted[y] = key;
      row.fill([ATTRIBUTES.plain, " "]);
      let x = 0;
      for (const { text, style } of line)
        for (const grapheme of graphemes(text)) {
          const cells = cellsOf(grapheme);
          if (cells > 0 && x + cells <= row.length) row[x] = [ATTRIBUTES[style] | COLOURLESS, grapheme];
          x += cells;
        }
      row.dirty = true;
    }
    screen.render();
    screen.program.cup(cursor.row, cursor.column);
    screen.program.flush();
  }

  refresh(): void {
    this.screen.realloc();
    this.painted = [];
    this.on.resize();
  }

  readonly close = (): void => {
    clearTimeout(this.escapeTimer);
    process.off("exit", this.close);
    for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"]) process.off(signal, this.on.hangUp);
    this.screen.destroy();
    process.stdout.write(MODES_OFF);
    process.stdin.off("data", this.read).setRawMode(false).pause();
  };

  private readonly read = (data: string): void => {
    clearTimeout(this.escapeTimer);
    this.escapeTimer = setTimeout(() => this.decoder.settle().forEach(this.on.key), ESCAPE_WAIT_MS);
    this.decoder.push(data).forEach(this.on.key);
  };
}
