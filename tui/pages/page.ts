/** The interfaces between the app and its pages. A page fills the space above the input line. */

import type { Watched, WatchedList } from "../../src/client/connection";
import type { Composer } from "../input/composer";
import type { KeyAction } from "../input/keymap";
import type { Services } from "../services";
import type { TaskController } from "../task-controller";
import type { TaskStarter } from "../task-starter";
import type { Key } from "../terminal/key-decoder";
import type { Terminal } from "../terminal/terminal";
import type { Line } from "../text";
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
  key(key: Key, act: KeyAction | undefined): boolean;
  /** A menu took a key, so a choice picked on this page's card is dropped. */
  cancelChoice?(): void;
  /** Called when another page opens over it, and when that one closes. */
  hide?(): void;
  close?(): void;
}

/** A page that takes the entered lines. Other pages open over one. */
export interface BasePage extends Page {
  readonly name: "list" | "task" | "assistant";
  readonly task?: TaskController;
  /** Acts on a line that the user entered. Throws a `Refusal` to hand the line back. */
  submit(line: string): Promise<void>;
  /** Runs a command that the user typed after `!`, and shows it in place. Unset: it opens as a task. */
  run?(command: string): Promise<Watched>;
}

export interface Ui extends Services {
  /** Unset until the daemon is up. */
  readonly list: WatchedList | undefined;
  readonly composer: Composer;
  readonly starter: TaskStarter;
  readonly terminal: Terminal;
  readonly base: BasePage;

  /** As if the user had typed it. */
  enter(line: string): void;

  /** Schedules a frame in `ms`, for a page that shows a clock or a spinner. */
  redrawIn(ms: number): void;
  open(page: Page): void;
  /** Closes a page: by default, the one opened last. */
  back(page?: Page): void;
  showList(): void;
  showAssistant(): BasePage;

  quit(): void;
}
