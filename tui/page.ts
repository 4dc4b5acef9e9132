/** One of the screens that fill the space above the input line. */
import type { Connection } from "../src/cli/connection";
import type { Screen } from "../src/task/screen";
import type { Editor } from "./editor";
import type { Act } from "./keymap";
import type { Key } from "./keys";
import type { Line } from "./text";

export interface Page {
  lines(width: number, height: number): Line[];
  /** Asked for after `lines`. */
  hint(): string;
  /** Returns whether it took the key. Otherwise the key goes to the input line. */
  key(key: Key, act: Act | undefined): boolean;
  /** Acts on a line that the user entered. Throws a `Refusal` to hand the line back. */
  submit(line: string): Promise<void>;
  close(): void;
}

/** What a page may use of the app. */
export interface Stage {
  connection: Connection;
  editor: Editor;
  /** Goes with the next input. Whoever sends it clears it. */
  screen: Screen | undefined;
  /** Shows a message above the input line until the next key. */
  tell(message: string): void;
  /** Runs after the work already begun, and tells the user if it fails. */
  attempt(work: () => Promise<unknown>): void;
  redraw(): void;
  showList(): void;
  showAssistant(): Page;
  showTask(id: string): Promise<void>;
  /** Starts a task in this folder and shows it. */
  start(goal: string): Promise<void>;
}
