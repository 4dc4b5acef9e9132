/** The two kinds of page that open over another: scrollable text, and rows of actions to choose from. */
import { arrowOf, distanceOf, type KeyAction } from "../input/keymap";
import type { Key } from "../terminal/key-decoder";
import { clip, fit, type Line, prefixed, rule, type Style, spaces, span, styled, tinted, wrap } from "../text";
import { type Blocks, Viewport } from "../viewport";
import { headerLines } from "../views/header";
import { WORDS } from "../wording";
import { SETTLING_MS } from "./choice-guard";
import type { Page, Ui } from "./page";

const LABEL_CELLS = 16;

/** Over a task, the header still says who runs it. */
function headLines({ base }: Ui, title: string, width: number): Line[] {
  const watched = base.task?.watched;
  const header = watched ? headerLines(watched.state, watched.presence, Date.now(), width) : [];
  return [...header, rule(width, [{ ...span(title, "accent"), bold: true }])];
}

export class TextPage implements Page {
  readonly viewport = new Viewport(() => this.blocks(this.width), false);
  private width = 1;

  constructor(
    protected readonly ui: Ui,
    private readonly title: string,
    private readonly blocks: (width: number) => Blocks,
  ) {}

  lines(width: number, height: number): Line[] {
    const head = headLines(this.ui, this.title, width);
    this.width = width;
    const room = Math.max(1, height - head.length - 1);
    const body = this.viewport.lines(room);
    const below = clip([span(`  ↓ ${WORDS[this.ui.language].below}`, "accent")], width);
    return [...head, ...body, ...(this.viewport.hasMore ? [below] : [])];
  }

  hint(): string {
    return WORDS[this.ui.language].hint.read;
  }

  key(_: Key, act: KeyAction | undefined): boolean {
    const by = arrowOf(act) ?? distanceOf(act, this.viewport.height);
    if (by) this.viewport.scroll(by);
    return by !== undefined;
  }
}

/** Blocks that are each laid out when they come into view. */
export const blocksOf = <T>(items: T[], linesOf: (item: T) => Line[], textOf?: (item: T) => string): Blocks => ({
  count: items.length,
  at: (index) => items.slice(index, index + 1).flatMap(linesOf),
  text:
    textOf &&
    ((index) =>
      items
        .slice(index, index + 1)
        .map(textOf)
        .join()),
});

export interface Row {
  lines(width: number): Line[];
  /** Set on a row that can be chosen. The selection follows `id`, so a list that changes cannot move it to another. */
  action?: { id: string; run(): unknown };
}

export const gap: Row = { lines: () => [[]] };
export const heading = (text: string): Row => ({ lines: (width) => [[], clip([span(text, "bold")], width)] });
export const note = (text: string, style: Style = "plain"): Row => ({
  lines: (width) => wrap([span(text, style)], width, { first: spaces(2) }),
});

export const fact = (label: string, value: string): Row => ({
  lines(width) {
    const [first = [], ...rest] = wrap([span(value)], width - LABEL_CELLS - 2);
    return [
      [spaces(2), ...fit([span(label, "faint")], LABEL_CELLS), ...first],
      ...prefixed(rest, spaces(LABEL_CELLS + 2)),
    ];
  },
});

export function action(label: string | Line, run: () => unknown, id = String(label)): Row {
  return { lines: (width) => wrap(typeof label === "string" ? [span(label)] : label, width), action: { id, run } };
}

export class ActionsPage extends TextPage {
  private readonly model: { rows: Row[]; selected?: string };
  private shownAt: number | undefined;

  /** `rows` is asked on each frame. */
  constructor(
    ui: Ui,
    title: string,
    private readonly rows: () => Row[],
  ) {
    const model: ActionsPage["model"] = { rows: [] };
    const linesOf = ({ lines, action: own }: Row, width: number): Line[] => {
      if (!own) return lines(width);
      if (own.id !== model.selected) return prefixed(lines(width - 2), span("· ", "accent"));
      const marked = prefixed(lines(width - 2), span("▸ ", "accent"));
      return marked.map((line) => tinted(styled(line, { bold: true }), "band", width));
    };
    super(ui, title, (width) => blocksOf(model.rows, (row) => linesOf(row, width)));
    this.model = model;
  }

  override lines(width: number, height: number): Line[] {
    const { model } = this;
    model.rows = this.rows();
    if (this.shownAt === undefined) model.selected = model.rows.find((row) => row.action)?.action?.id;
    this.shownAt ??= performance.now();
    return super.lines(width, height);
  }

  override hint(): string {
    return this.model.rows.some((row) => row.action) ? WORDS[this.ui.language].hint.pick : super.hint();
  }

  override key(key: Key, act: KeyAction | undefined): boolean {
    const { model, ui, shownAt = Infinity } = this;
    const [first = 0, last = Infinity] = [0, this.viewport.height - 1].map((row) => this.viewport.blockAt(row));
    const selected = model.rows.findIndex((row) => row.action && row.action.id === model.selected);
    // A selection that was scrolled away counts for nothing, and the next starts from what is in view.
    const at = selected >= first && selected <= last ? selected : -1;
    const by = arrowOf(act) ?? (act === "next" ? 1 : undefined);
    const onward = model.rows.flatMap((row, index) =>
      row.action && by && (at >= 0 ? (index - at) * by > 0 : by > 0 ? index >= first : index <= last) ? [index] : [],
    );
    const next = onward.at(by === -1 ? -1 : 0);
    if (next !== undefined) {
      model.selected = model.rows[next]?.action?.id;
      this.shownAt = -Infinity;
      this.viewport.reveal(next);
      this.viewport.lines(this.viewport.height);
    } else if (act !== "submit" || ui.composer.editor.text !== "") return super.key(key, act);
    // The Enter that opened it may have been held down.
    else if (performance.now() - shownAt >= SETTLING_MS) {
      const chosen = model.rows[at]?.action;
      ui.enqueue(() => chosen?.run());
    }
    return true;
  }
}
