/** What every part of the terminal UI may use of the app. Pages get more: see `Ui` in pages/page.ts. */
import type { Connection } from "../src/client/connection";
import type { Language } from "../src/task/records";
import type { Style } from "./text";

export interface Services {
  /** Calls wait for the daemon to be up. */
  readonly connection: Connection;
  /** The open task's, or else the terminal's. */
  readonly language: Language;
  /** Shows a message above the input line until the next key. */
  showMessage(message: string, style?: Style): void;
  /** Runs `work` after the work already queued, and shows the error if it fails. */
  enqueue(work: () => unknown): void;
  redraw(): void;
  showTask(id: string): Promise<void>;
}
