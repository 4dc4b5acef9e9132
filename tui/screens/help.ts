/** The keys, and the commands. */
import { COMMANDS } from "../commands";
import type { Page, Stage } from "../pages/page";
import { blocksOf, Reader } from "../pages/sheet";
import { fit, type Line, span, wrap } from "../text";

const KEYS: [keys: string, meaning: string][][] = [
  [
    ["Enter", "send"],
    ["Shift+Enter", "new line (Ctrl+J)"],
    ["/", "commands"],
    ["@", "mention a file"],
    ["!", "run a command"],
    ["↑ ↓ Ctrl+P N", "earlier lines"],
    ["Ctrl+R", "search earlier lines"],
    ["Ctrl+G", "write in $EDITOR"],
    ["Ctrl+V", "paste a picture"],
    ["Ctrl+S", "attach the screen"],
    ["Alt+← → B F", "move by word"],
    ["Ctrl+A E", "start, end of line"],
    ["Ctrl+W U K", "cut word, to start, end"],
    ["Ctrl+Y _", "put back, undo"],
  ],
  [
    ["Esc", "interrupt, or go back"],
    ["Shift+Tab", "change mode"],
    ["←", "task list"],
    ["1-4 Tab Enter", "decide an ask"],
    ["Alt+N", "next open ask"],
    ["Ctrl+T", "put a card aside"],
    ["PgUp PgDn", "scroll (wheel, Shift+↑)"],
    ["Ctrl+Home End", "top, bottom"],
    ["Ctrl+F", "search"],
    ["Ctrl+O", "unfold (or click one)"],
    ["Shift+drag", "select text (/mouse)"],
    ["Ctrl+X", "stop the task"],
    ["Ctrl+Z L", "suspend, redraw"],
    ["Ctrl+C", "clear, then close"],
  ],
];
const KEY_CELLS = 15;
const COLUMN_CELLS = 39;
const USAGE_CELLS = 26;

function keyLines(width: number): Line[] {
  const [left = [], right = []] = KEYS.map((column) =>
    column.map(([keys, meaning]) => [...fit([span(keys, "accent")], KEY_CELLS), span(meaning)]),
  );
  if (width < 2 * COLUMN_CELLS) return [...left, ...right].flatMap((line) => wrap(line, width));
  return left.map((line, row) => [...fit(line, COLUMN_CELLS + 1), ...(right[row] ?? [])]);
}

const commandLines = (width: number): Line[] =>
  COMMANDS.flatMap(({ name, takes = "", does }) =>
    wrap([span(does)], width, {
      first: span(`/${name} ${takes} `.padEnd(Math.min(USAGE_CELLS, width >> 1)), "accent"),
    }),
  );

const pageOf = (stage: Stage, title: string, parts: ((width: number) => Line[])[]) =>
  new Reader(stage, title, (width) => blocksOf(parts, (lines) => lines(width)));

export const helpPage = (stage: Stage): Page =>
  pageOf(stage, "Commands and keys", [commandLines, () => [[]], keyLines]);

/** Typing on puts it away. */
export function keysPage(stage: Stage): Page {
  const page = pageOf(stage, "Keys", [keyLines]);
  return {
    viewport: page.viewport,
    lines: (width, height) => page.lines(width, height),
    hint: () => page.hint(),
    key(key, act) {
      if (key.text === undefined) return page.key(key, act);
      stage.back();
      return /^[?？]$/.test(key.text);
    },
  };
}
