/** Input history: the lines entered in this terminal, then those that the daemon finds in earlier tasks. */
import type { Connection } from "../../src/client/connection";
import type { Editor } from "./editor";

export class History {
  /** Newest first. */
  lines: string[] = [];
  private loading: Promise<void> | undefined;
  /** Set while an earlier line is shown. */
  private recalled: { index: number; draft: string } | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly editor: Editor,
  ) {}

  /** Whether the input line holds an earlier line, unchanged. */
  get isShowing(): boolean {
    return this.recalled !== undefined && this.editor.text === this.lines[this.recalled.index];
  }

  add(line: string): void {
    this.recalled = undefined;
    if (line.trim() !== "") this.lines = [...new Set([line, ...this.lines])];
  }

  load(): Promise<void> {
    this.loading ??= this.connection.call("recall", {}).then(
      ({ lines }) => {
        this.lines = [...new Set([...this.lines, ...lines])];
      },
      (error) => {
        // The next key asks again.
        this.loading = undefined;
        throw error;
      },
    );
    return this.loading;
  }

  /** 1 goes back in time. It waits for the daemon only when it runs out of lines. */
  async step(by: number): Promise<void> {
    const { text } = this.editor;
    if ((this.recalled?.index ?? -1) + by >= this.lines.length) {
      await this.load();
      if (this.editor.text !== text && !this.isShowing) return;
    }
    const { index, draft } = this.recalled ?? { index: -1, draft: text };
    const next = Math.max(-1, Math.min(this.lines.length - 1, index + by));
    this.recalled = next >= 0 ? { index: next, draft } : undefined;
    if (next !== index) this.editor.set(this.lines[next] ?? draft);
  }
}
