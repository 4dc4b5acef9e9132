/** One of baton's own commands, run on a terminal of its own and shown as a page. So both say exactly the same. */
import { commandLine } from "../../src/task/plain";
import type { Act } from "../input/keymap";
import type { Key } from "../input/keys";
import type { Stage } from "../pages/page";
import { blocksOf, Reader } from "../pages/sheet";
import { type Line, type Style, span, textIn, wrap } from "../text";

const COLOURS: Record<string, Style> = { 1: "bold", 2: "faint", 31: "bad", 32: "good", 33: "warn", 36: "accent" };
// biome-ignore lint/suspicious/noControlCharactersInRegex: the command line's own colours
const COLOUR = /\x1b\[(\d+)m/;

function lineOf(printed: string): Line {
  const text = printed.replace(/\r+$/, "");
  const parts = text.slice(text.lastIndexOf("\r") + 1).split(COLOUR);
  return parts.flatMap((part, index) => (index % 2 ? [] : [span(part, COLOURS[parts[index - 1] ?? ""])]));
}

/** A wrapped line goes on under its own start, so that a tree keeps its shape. */
function wrapped(printed: string, width: number): Line[] {
  const line = lineOf(printed);
  const lead = /^[ │├└─]*/.exec(textIn(line))?.[0].slice(0, width >> 1) ?? "";
  const [first = [], ...rest] = wrap(line, width - lead.length, {
    rest: span(lead.replace(/├/g, "│").replace(/[└─]/g, " "), "faint"),
  });
  return rest.length === 0 || wrap(line, width).length === 1 ? wrap(line, width) : [first, ...rest];
}

class ProgramPage extends Reader {
  private readonly child: Bun.Subprocess;
  private readonly printed: string[];

  constructor(stage: Stage, args: string[], title: string) {
    const printed = [""];
    super(stage, title, (width) =>
      blocksOf(
        printed,
        (line) => wrapped(line, width),
        (line) => textIn(lineOf(line)),
      ),
    );
    this.printed = printed;
    const decoder = new TextDecoder();
    const { width: cols, height: rows } = stage.terminal.size;
    this.child = Bun.spawn([process.execPath, ...args], {
      terminal: {
        cols,
        rows,
        data(_, bytes) {
          for (const line of ((printed.pop() ?? "") + decoder.decode(bytes, { stream: true })).split("\n"))
            printed.push(line);
          stage.redraw();
        },
      },
      onExit: () => stage.redraw(),
    });
  }

  private get isRunning(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  override hint(): string {
    return this.isRunning ? `… ${super.hint()}` : super.hint();
  }

  /** What is typed goes to a command that has asked something. */
  override key(key: Key, act: Act | undefined): boolean {
    const typed = key.text ?? { enter: "\r", backspace: "\x7f" }[key.name];
    if (!this.isRunning || typed === undefined || this.printed.at(-1) === "") return super.key(key, act);
    this.child.terminal?.write(typed);
    return true;
  }

  close(): void {
    this.child.kill();
    this.child.terminal?.close();
  }
}

export function showProgram(stage: Stage, args: string[], title = `baton ${commandLine(args)}`): void {
  stage.open(new ProgramPage(stage, args, title));
}
