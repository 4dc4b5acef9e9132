/** One of the screens that fill the space above the input line, and what it may use of the app. */
import type { Connection, Watched, WatchedList } from "../../src/client/connection";
import type { Language } from "../../src/task/records";
import type { Composer } from "../input/composer";
import type { Act } from "../input/keymap";
import type { Key } from "../input/keys";
import type { Launcher } from "../launcher";
import type { Steering } from "../steering";
import type { Terminal } from "../terminal";
import type { Line, Style } from "../text";
import type { Viewport } from "../viewport";

export interface Page {
  /** It takes the whole screen, and every key. */
  readonly isBare?: boolean;
  /** What Ctrl+F searches. */
  readonly viewport?: Viewport;
  lines(width: number, height: number): Line[];
  /** Asked for after `lines`. */
  hint(): string;
  /** Returns whether it took the key. Otherwise the key goes to the input line. */
  key(key: Key, act: Act | undefined): boolean;
  /** A menu took a key, so the user's mind is not on this page's card. */
  unpick?(): void;
  /** Another page is, or was, over it. */
  hide?(): void;
  close?(): void;
}

/** A page that the input line speaks to. Other pages open over one. */
export interface Base extends Page {
  readonly name: "list" | "task" | "assistant";
  readonly task?: Steering;
  /** Acts on a line that the user entered. Throws a `Refusal` to hand the line back. */
  submit(line: string): Promise<void>;
  /** Runs a command that the user typed after `!`, and shows it in place. Unset: it opens as a task. */
  run?(command: string): Promise<Watched>;
}

export interface Stage {
  /** Calls wait for the daemon to be up. */
  readonly connection: Connection;
  /** Unset until then. */
  readonly list: WatchedList | undefined;
  readonly composer: Composer;
  readonly launcher: Launcher;
  readonly terminal: Terminal;
  readonly base: Base;
  /** The open task's, or else the terminal's. */
  readonly language: Language;
  /** Shows a message above the input line until the next key. */
  tell(message: string, style?: Style): void;
  /** Runs after the work already begun, and tells the user if it fails. */
  attempt(work: () => unknown): void;
  /** As if the user had typed it. */
  enter(line: string): void;
  redraw(): void;
  /** For a page that is being drawn: it will look different in this long. */
  wake(ms: number): void;
  open(page: Page): void;
  /** Closes a page: by default, the one opened last. */
  back(page?: Page): void;
  showList(): void;
  showAssistant(): Base;
  showTask(id: string): Promise<void>;
  quit(): void;
}
