/** The keys, and the commands. */
import type { Language } from "../../src/task/records";
import { COMMANDS } from "../commands";
import type { Page, Stage } from "../pages/page";
import { blocksOf, Reader } from "../pages/sheet";
import { fit, type Line, span, wrap } from "../text";
import { WORDS } from "../wording";
import { DOES } from "../wording/commands";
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

const commandLines = (width: number, language: Language): Line[] =>
  COMMANDS.flatMap(({ name, takes = "" }) =>
    wrap([span(DOES[name][language])], width, {
      first: span(`/${name} ${takes} `.padEnd(Math.min(USAGE_CELLS, width >> 1)), "accent"),
    }),
  );

const pageOf = (stage: Stage, title: string, parts: ((width: number, language: Language) => Line[])[]) =>
  new Reader(stage, title, (width) => blocksOf(parts, (lines) => lines(width, stage.language)));

export const helpPage = (stage: Stage): Page =>
  pageOf(stage, WORDS[stage.language].help, [commandLines, () => [[]], keyLines]);

/** Typing on puts it away. */
export function keysPage(stage: Stage): Page {
  const page = pageOf(stage, WORDS[stage.language].keys, [keyLines]);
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
