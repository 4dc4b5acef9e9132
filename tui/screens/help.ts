/** `/help` and `?`: the lists of commands and keys. */
import type { Language } from "../../src/task/records";
import { COMMAND_HELP } from "../../src/task/wording/commands";
import { blocksOf, TextPage } from "../pages/overlay";
import type { Page, Ui } from "../pages/page";
import { fit, type Line, span, wrap } from "../text";
import { WORDS } from "../wording";
import { KEYS } from "../wording/keys";

const KEY_CELLS = 15;
const COLUMN_CELLS = 39;
const USAGE_CELLS = 26;

function keyLines(width: number, language: Language): Line[] {
  const all = Object.entries(KEYS).map(([keys, does]) => [
    ...fit([span(keys, "accent")], KEY_CELLS),
    span(does[language]),
  ]);
  if (width < 2 * COLUMN_CELLS) return all.flatMap((line) => wrap(line, width));
  const half = Math.ceil(all.length / 2);
  const [left, right] = [all.slice(0, half), all.slice(half)];
  return left.map((line, row) => [...fit(line, COLUMN_CELLS + 1), ...(right[row] ?? [])]);
}

type Listed = { name: keyof typeof COMMAND_HELP; takes?: string };

const commandLines =
  (commands: Listed[]) =>
  (width: number, language: Language): Line[] =>
    commands.flatMap(({ name, takes = "" }) =>
      wrap([span(COMMAND_HELP[name][language])], width, {
        first: span(`/${name} ${takes} `.padEnd(Math.min(USAGE_CELLS, width >> 1)), "accent"),
      }),
    );

const pageOf = (ui: Ui, title: string, parts: ((width: number, language: Language) => Line[])[]) =>
  new TextPage(ui, title, (width) => blocksOf(parts, (lines) => lines(width, ui.language)));

export const helpPage = (ui: Ui, commands: Listed[]): Page =>
  pageOf(ui, WORDS[ui.language].help, [commandLines(commands), () => [[]], keyLines]);

/** Any typed text closes this page. */
export function keysPage(ui: Ui): Page {
  const page = pageOf(ui, WORDS[ui.language].keys, [keyLines]);
  return {
    viewport: page.viewport,
    lines: (width, height) => page.lines(width, height),
    hint: () => page.hint(),
    key(key, act) {
      if (key.text === undefined) return page.key(key, act);
      ui.back();
      return /^[?？]$/.test(key.text);
    },
  };
}
