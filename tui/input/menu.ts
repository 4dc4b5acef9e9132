/** A short list to choose from, above the input line. */
import { clip, fit, type Line, span, tinted, widthOf } from "../text";

const MAX_ROWS = 8;

export interface Option {
  label: string;
  note?: string;
  /** `isFinal`: by Enter rather than by Tab. */
  pick(isFinal: boolean): void;
}

/** Those that hold every word of `text`, in their own order. */
export function matching(options: Option[], text: string): Option[] {
  const fold = (words: string) => words.normalize().toLowerCase();
  const words = fold(text).split(/\s+/);
  return options.filter(({ label, note = "" }) => {
    const whole = fold(`${label} ${note}`);
    return words.every((word) => whole.includes(word));
  });
}

export class Menu {
  private index = 0;

  constructor(readonly options: Option[]) {}

  get selected(): Option | undefined {
    return this.options[this.index];
  }

  move(by: number): void {
    const { length } = this.options;
    if (length > 0) this.index = (this.index + by + length) % length;
  }

  lines(width: number, most: number): Line[] {
    const { options, index } = this;
    const rows = Math.max(1, Math.min(MAX_ROWS, most));
    const top = Math.max(0, Math.min(index - (rows >> 1), options.length - rows));
    const shown = options.slice(top, top + rows);
    const labels = shown.map(({ label }) => [span(label.slice(0, 4 * width))]);
    const notes = Math.max(0, ...shown.map(({ note = "" }) => widthOf([span(note)])));
    const column = Math.min(Math.max(0, ...labels.map(widthOf)), Math.max(width >> 1, width - notes - 4));
    return shown.map(({ note }, row) => {
      const isSelected = top + row === index;
      const label = (labels[row] ?? []).map((each) => ({
        ...span(each.text, isSelected ? "accent" : "plain"),
        bold: isSelected,
      }));
      const line = clip(
        [
          span(isSelected ? "▸ " : "  ", "accent"),
          ...(note ? [...fit(label, column), span(`  ${note}`, "faint")] : label),
        ],
        width,
      );
      return isSelected ? tinted(line, "band", width) : line;
    });
  }

  get position(): string {
    return this.options.length > MAX_ROWS ? `${this.index + 1}/${this.options.length}` : "";
  }
}
