/** Input history: the lines entered in this terminal, then those that the daemon finds in earlier tasks. */

import type { Connection } from "../../src/client/connection";
import { memoize } from "../../sync/memoize";
import type { Editor } from "./editor";

export class History {
  /** Newest first. */
  lines: string[] = [];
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

  readonly load = memoize(async () => {
    const { lines } = await this.connection.call("recall", {});
    this.lines = [...new Set([...this.lines, ...lines])];
  });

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
