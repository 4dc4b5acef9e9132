/** The parts of blessed that the adapter loads on their own, with the fields that @types/blessed leaves out. */
declare module "blessed/lib/widgets/screen" {
  import type { Widgets } from "blessed";

  export default class Screen {
    constructor(options: Omit<Widgets.IScreenOptions, "input"> & { input: NodeJS.ReadableStream });
    /** Rows of cells, each an attribute and a character. */
    lines: ([number, string][] & { dirty: boolean })[];
    cols: number;
    rows: number;
    program: Widgets.Screen["program"] & { cursorHidden: boolean };
    /** Added by the build: what to send in place of some of the 256 backgrounds. */
    shades: Record<number, string>;
    tput: { brokenACS: boolean };
    on(event: "resize", listener: () => void): void;
    enter(): void;
    leave(): void;
    render(): void;
    realloc(): void;
    destroy(): void;
  }
}

declare module "blessed/lib/unicode" {
  const unicode: { charWidth(cell: string): number };
  export default unicode;
}
