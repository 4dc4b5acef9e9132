/** Maps text styles to blessed's cell attributes, for this terminal's background and colour depth. */
import type { Style, TextStyle, Tint } from "../text";

type Rgb = [number, number, number];

const DEFAULT = 0x1ff;
/** The build makes blessed draw its "blink" bit as italics. */
const [BOLD, UNDERLINE, ITALIC, INVERSE] = [1, 2, 4, 8];

/** Colours for a background that is unknown, dark or light. The first are the terminal's own, which suit its theme. */
const STYLES: Record<Style, [unknown: number, dark: number, light: number, flags?: number]> = {
  plain: [DEFAULT, DEFAULT, DEFAULT],
  faint: [244, 246, 242],
  border: [244, 240, 249],
  bold: [DEFAULT, DEFAULT, DEFAULT, BOLD],
  accent: [6, 80, 25],
  good: [2, 114, 28],
  warn: [3, 221, 130, BOLD],
  bad: [1, 210, 160],
  chosen: [DEFAULT, 80, 25, BOLD | INVERSE],
  found: [DEFAULT, 221, 130, INVERSE],
  keyword: [5, 176, 90],
  string: [2, 150, 28],
  number: [3, 215, 130],
  name: [6, 111, 25],
  type: [6, 116, 30],
  scannable: [16, 16, 16],
};

/** With 24-bit colour, a tint is this share of this colour over the terminal's background. */
const TINTS: Record<Tint, { dark: number; light: number; colour: Rgb; share: number }> = {
  band: { dark: 236, light: 255, colour: [128, 128, 128], share: 0.16 },
  added: { dark: 235, light: 194, colour: [40, 200, 80], share: 0.17 },
  removed: { dark: 234, light: 224, colour: [250, 70, 70], share: 0.17 },
};
const WHITE = 231;

export const BLANK = (DEFAULT << 9) | DEFAULT;

export class Theme {
  /** What to send in place of some of the 256 backgrounds. */
  readonly shades: Record<number, string> = {};
  private scheme: "dark" | "light" | undefined;
  private readonly colourless: boolean;

  constructor(private readonly variables: Record<string, string | undefined>) {
    this.colourless = !!variables.NO_COLOR;
    const background = /;(\d+)$/.exec(variables.COLORFGBG ?? "")?.[1];
    if (background) this.scheme = background === "7" || background === "15" ? "light" : "dark";
  }

  /** Takes the terminal's report of its background colour (OSC 11), such as `rgb:1e1e/1e1e/2e2e`. */
  setBackground(colour: string): void {
    const parts = colour.match(/(?<=[:/])[\da-f]+/gi) ?? [];
    const [red, green, blue] = parts.map((part) => (255 * Number.parseInt(part, 16)) / (16 ** part.length - 1));
    if (red === undefined || green === undefined || blue === undefined) return;
    this.scheme = 0.3 * red + 0.59 * green + 0.11 * blue > 128 ? "light" : "dark";
    if (!/^(truecolor|24bit)$/.test(this.variables.COLORTERM ?? "")) return;
    for (const tint of Object.values(TINTS)) {
      const mixed = [red, green, blue].map((own, at) => Math.round(own + ((tint.colour[at] ?? 0) - own) * tint.share));
      this.shades[tint[this.scheme]] = `48;2;${mixed.join(";")}`;
    }
  }

  attribute({ style, tint, bold, italic, underline }: TextStyle): number {
    const [unknown, , , usual = 0] = STYLES[style];
    const flags = (usual | (bold ? BOLD : 0) | (italic ? ITALIC : 0) | (underline ? UNDERLINE : 0)) << 18;
    // A camera needs dark on light, whatever the user prefers.
    if (style === "scannable") return (unknown << 9) | WHITE;
    if (this.colourless) return flags | BLANK;
    const background = tint && this.scheme ? TINTS[tint][this.scheme] : DEFAULT;
    // The 256 colours have no dark green or red that code can be read on, so there the text itself takes the colour.
    const isTinted = this.scheme === "light" || background in this.shades;
    const own = isTinted ? style : tint === "added" ? "good" : tint === "removed" ? "bad" : style;
    return flags | (STYLES[own][this.scheme ? ({ dark: 1, light: 2 } as const)[this.scheme] : 0] << 9) | background;
  }
}
