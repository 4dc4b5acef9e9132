/** Runs a `baton` subcommand on a pseudo-terminal and shows its output as a page, so the UI and the CLI agree. */
import { commandLine } from "../../src/task/plain";
import { Refusal } from "../../sync/refusal";
import type { KeyAction } from "../input/keymap";
import { blocksOf, TextPage } from "../pages/overlay";
import type { Ui } from "../pages/page";
import type { Key } from "../terminal/key-decoder";
import { type Line, prefixed, type Style, spaces, span, textIn, widthOf, wrap } from "../text";

const COLOURS: Record<string, Style> = { 1: "bold", 2: "faint", 31: "bad", 32: "good", 33: "warn", 36: "accent" };
// biome-ignore lint/suspicious/noControlCharactersInRegex: the command line's own colours
const COLOUR = /\x1b\[(\d+)m/;

function lineOf(printed: string): Line {
  const text = printed.replace(/\r+$/, "");
  const parts = text.slice(text.lastIndexOf("\r") + 1).split(COLOUR);
  return parts.flatMap((part, index) => (index % 2 ? [] : [span(part, COLOURS[parts[index - 1] ?? ""])]));
}

/** A wrapped row of a table continues under its last column. */
function wrapped(printed: string, width: number): Line[] {
  const line = lineOf(printed);
  const lead = /^.* {2}/.exec(textIn(line).slice(0, width >> 1))?.[0] ?? "";
  const [whole = [], ...others] = wrap(line, width);
  if (others.length === 0) return [whole];
  const [head, tail] = splitAt(line, lead.length);
  const [first = [], ...rest] = wrap(tail, width - widthOf(head));
  return [[...head, ...first], ...prefixed(rest, spaces(widthOf(head)))];
}

function splitAt(line: Line, chars: number): [Line, Line] {
  const [head, tail]: [Line, Line] = [[], []];
  for (const each of line) {
    const taken = each.text.slice(0, Math.max(0, chars - textIn(head).length));
    head.push({ ...each, text: taken });
    tail.push({ ...each, text: each.text.slice(taken.length) });
  }
  return [head, tail];
}

class CliCommandPage extends TextPage {
  readonly child: Bun.Subprocess;
  private readonly printed: string[];

  constructor(ui: Ui, args: string[], title: string) {
    const printed = [""];
    super(ui, title, (width) =>
      blocksOf(
        printed,
        (line) => wrapped(line, width),
        (line) => textIn(lineOf(line)),
      ),
    );
    this.printed = printed;
    const decoder = new TextDecoder();
    const { width: cols, height: rows } = ui.terminal.size;
    this.child = Bun.spawn([process.execPath, ...args], {
      terminal: {
        cols,
        rows,
        data(_, bytes) {
          for (const line of ((printed.pop() ?? "") + decoder.decode(bytes, { stream: true })).split("\n"))
            printed.push(line);
          ui.redraw();
        },
      },
      onExit: () => ui.redraw(),
    });
  }

  get lastLine(): string {
    return textIn(lineOf(this.printed.findLast((line) => line.trim() !== "") ?? ""));
  }

  private get isRunning(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  override hint(): string {
    return this.isRunning ? `… ${super.hint()}` : super.hint();
  }

  /** Forwards typing to the command while its last line is an unfinished prompt. */
  override key(key: Key, act: KeyAction | undefined): boolean {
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

export function showCliCommand(ui: Ui, args: string[], title = `baton ${commandLine(args)}`): void {
  ui.open(new CliCommandPage(ui, args, title));
}

/** For a command that the user has confirmed, which neither Esc nor closing the UI cuts short. */
export async function finishCliCommand(ui: Ui, args: string[], title = `baton ${commandLine(args)}`): Promise<void> {
  const page = new CliCommandPage(ui, args, title);
  const { exited } = page.child;
  let isOpen = true;
  ui.open({
    viewport: page.viewport,
    lines: (width, height) => page.lines(width, height),
    hint: () => page.hint(),
    key: (key, act) => page.key(key, act),
    close() {
      isOpen = false;
      void exited.then(() => page.close());
    },
  });
  if ((await exited) !== 0 && !isOpen) throw new Refusal(page.lastLine);
}
