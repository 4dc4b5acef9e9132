/**
 * The terminal UI's main class: it holds the open page and the input line, routes keys to them, and schedules frames.
 */

import { daemonLost } from "../src/client/connect";
import type { Connection, WatchedList } from "../src/client/connection";
import type { TuiStart } from "../src/client/tui-start";
import { watchList, watchTask } from "../src/client/watch";
import { StrayText, shortId } from "../src/task/commands";
import { oneLine } from "../src/task/plain";
import { Language } from "../src/task/records";
import { messageOf, Refusal } from "../sync/refusal";
import { BranchWatch } from "./branch-watch";
import { COMMANDS, handleLine, offeredCommands } from "./commands";
import { offeredCustomCommands } from "./custom-commands";
import type { OfferedCommand } from "./input/completion";
import { Composer, type ComposerHost } from "./input/composer";
import { keyActionOf } from "./input/keymap";
import { AssistantPage } from "./pages/assistant";
import { ListPage } from "./pages/list";
import type { BasePage, Page, Ui } from "./pages/page";
import { announceReminders } from "./reminders";
import { keysPage } from "./screens/help";
import { search } from "./search";
import { TaskStarter } from "./task-starter";
import type { Key } from "./terminal/key-decoder";
import { Terminal } from "./terminal/terminal";
import { type Line, type Span, type Style, span, wrap } from "./text";
import { footerLines } from "./views/footer";
import { WORDS } from "./wording";

const FRAME_MS = 25;
/** After a frame that no key caused, wait this many times its drawing time, so that a key seldom waits for a frame. */
const FRAME_GAP_FACTOR = 5;
const MAX_FRAME_GAP_MS = 250;
const MAX_MESSAGE_ROWS = 5;
const TITLE_CHARS = 40;
/** These end the UI, so that they are reported on the restored terminal. */
const FAULTS = ["uncaughtException", "unhandledRejection"];

export class App implements Ui, ComposerHost {
  readonly composer: Composer;
  readonly starter: TaskStarter;
  readonly terminal: Terminal;
  list: WatchedList | undefined;
  base: BasePage;
  private readonly home = new ListPage(this);
  private readonly branch = new BranchWatch(() => this.redraw());
  private readonly overlays: Page[] = [];
  private readonly ended = Promise.withResolvers<void>();
  private readonly locale: Language;
  private message: Span | undefined;
  private work: Promise<unknown> = Promise.resolve();
  private nextFrame: { timer: Timer; at: number } | undefined;
  private nextFrameAt = 0;
  private drawn: { page: Page; room: number; body: Line[] } | undefined;
  private isOpen = true;

  constructor(readonly connection: Connection) {
    const locale = process.env.LC_ALL || process.env.LC_MESSAGES || process.env.LANG || "";
    this.locale = Language.safeParse(locale.slice(0, 2)).data ?? "en";
    this.base = this.home;
    this.composer = new Composer(this);
    this.starter = new TaskStarter(connection);
    this.terminal = new Terminal({
      keys: (keys) => this.guarded(() => this.pressAll(keys)),
      resize: () => this.redraw(),
      hangUp: () => this.quit(),
    });
    connection.lost.on(() => this.ended.reject(daemonLost()));
    connection.events.on(({ event }) => (event === "live" ? this.redraw() : undefined));
  }

  get language(): Language {
    return this.base.task?.state.language ?? this.locale;
  }

  private get page(): Page {
    return this.overlays.at(-1) ?? this.base;
  }

  /** `typed` is the input buffered while the UI loaded. Returns the message to print after it closes. */
  async run({ prompt, task, commands = [] }: TuiStart, typed: string): Promise<string | undefined> {
    for (const fault of FAULTS) process.on(fault, this.ended.reject);
    try {
      this.work = this.load(task).catch(this.ended.reject);
      this.terminal.read(typed);
      this.draw();
      for (const command of commands) this.enter(command);
      if (prompt) this.enter(prompt, () => (task ? this.base.submit(prompt) : this.home.start(prompt)));
      await this.ended.promise;
    } finally {
      this.isOpen = false;
      for (const page of this.overlays) page.close?.();
      this.terminal.close();
      for (const fault of FAULTS) process.off(fault, this.ended.reject);
    }
    // Finish the queued work, which may hold a line entered just before closing.
    this.message = undefined;
    this.enqueue(() => Promise.all([this.base.task?.flushModeChange(), this.base.task?.texts?.flush()]));
    await this.work;
    return this.exitMessage();
  }

  showMessage(message: string, style: Style = "plain"): void {
    this.message = span(message, style);
    this.redrawIn(0);
  }

  enqueue(work: () => unknown): void {
    this.work = this.work.then(work).then(
      () => this.redrawIn(0),
      (error) => this.showMessage(messageOf(error), "bad"),
    );
  }

  /** Refused text goes back on the input line. A bare command does not, or the next would be typed onto its end. */
  enter(line: string, work = () => handleLine(this, line)): void {
    const { editor } = this.composer;
    this.enqueue(() => {
      this.closePages();
      return work().catch((error) => {
        if (editor.text === "" && (!/^[/!]/.test(line) || error instanceof StrayText)) editor.set(line);
        throw error;
      });
    });
  }

  commands(): OfferedCommand[] {
    const taken = COMMANDS.map(({ name }) => name);
    return [...offeredCommands(this), ...offeredCustomCommands(this, taken)];
  }

  redraw(): void {
    this.redrawIn(Math.max(0, this.nextFrameAt - performance.now()));
  }

  redrawIn(ms: number): void {
    const at = performance.now() + ms;
    if (this.nextFrame && this.nextFrame.at <= at + 1) return;
    clearTimeout(this.nextFrame?.timer);
    this.nextFrame = { at, timer: setTimeout(() => this.guarded(() => this.draw()), ms) };
  }

  open(page: Page): void {
    this.page.hide?.();
    this.overlays.push(page);
  }

  back(page = this.page): void {
    if (!this.overlays.includes(page)) return;
    this.overlays.splice(this.overlays.indexOf(page), 1);
    page.close?.();
    this.page.hide?.();
  }

  showList(): void {
    this.show(this.home);
    this.enqueue(() => this.starter.readFolder());
  }

  showAssistant(): BasePage {
    if (this.base.name !== "assistant") this.show(new AssistantPage(this));
    return this.base;
  }

  async showTask(prefix: string): Promise<void> {
    const [id, { TaskPage }] = await Promise.all([
      this.connection.call("task", { task: prefix }),
      import("./pages/task"),
    ]);
    this.home.selected = id;
    if (this.base.task?.state.id === id) return this.closePages();
    // The old watches end first, since one may be on this task.
    if (this.base.task) this.show(this.home);
    this.show(new TaskPage(this, await watchTask(this.connection, id)));
  }

  quit(): void {
    this.ended.resolve();
  }

  private async load(task: string | undefined): Promise<void> {
    const { connection, starter } = this;
    const [list] = await Promise.all([watchList(connection), starter.findModel(), starter.readFolder()]);
    this.list = list;
    list.changed.on(() => this.redraw());
    announceReminders(this);
    if (task) await this.showTask(task);
    this.redrawIn(0);
  }

  private show(base: BasePage): void {
    this.closePages();
    this.base.close?.();
    this.composer.attachments.outputs = [];
    this.base = base;
    this.composer.refresh();
  }

  private closePages(): void {
    while (this.overlays.length > 0) this.back();
  }

  private exitMessage(): string | undefined {
    if (this.message?.style === "bad") throw new Refusal(this.message.text);
    const words = WORDS[this.language];
    const { state } = this.base.task ?? {};
    if (state)
      return (state.phase === "active" || state.phase === "new" ? words.closed : words.reopen)(shortId(state.id));
    const unfinished = this.list?.tasks.filter(({ busy, needsUser }) => busy || needsUser).length;
    return unfinished ? words.stillRunning(unfinished) : undefined;
  }

  /** A fault ends the UI, which restores the terminal before it is reported. */
  private guarded(action: () => void): void {
    try {
      if (this.isOpen) action();
    } catch (error) {
      this.ended.reject(error);
    }
  }

  /** `isEcho`: redraw only the input line and reuse the page's last lines, since a full frame is already scheduled. */
  private draw(isEcho = false): void {
    const start = performance.now();
    if (!isEcho) {
      clearTimeout(this.nextFrame?.timer);
      this.nextFrame = undefined;
    }
    const { page, base, terminal } = this;
    const { width, height } = terminal.size;
    const goal = base.task?.state.root.body?.goal;
    const title = goal ? `baton: ${oneLine(goal, TITLE_CHARS)}` : "baton";
    if (page.isBare) terminal.draw({ lines: page.lines(width, height), title });
    else {
      const info = base.task?.footerInfo ?? this.starter.footerInfo;
      const footer = footerLines(
        { ...info, branch: info.isHere ? this.branch.of(info.folder) : info.branch },
        this.language,
        width,
      );
      const message: Line[] = this.message ? wrap([this.message], width).slice(0, MAX_MESSAGE_ROWS) : [];
      const input = this.composer.view(width, height - footer.length);
      const room = Math.max(0, height - message.length - input.lines.length - 1 - footer.length);
      const { drawn } = this;
      const body = isEcho && drawn?.page === page && drawn.room === room ? drawn.body : page.lines(width, room);
      this.drawn = { page, room, body };
      const above = [...Array.from({ length: room }, (_, row) => body[row] ?? []), ...message];
      const lines = [...above, ...input.lines, this.composer.hintLine(page.hint(), width), ...footer];
      terminal.draw({ lines, cursor: { row: above.length + input.row, column: input.column }, title });
    }
    const end = performance.now();
    if (!isEcho)
      this.nextFrameAt = end + Math.min(MAX_FRAME_GAP_MS, Math.max(FRAME_MS, (end - start) * FRAME_GAP_FACTOR));
  }

  private pressAll(keys: Key[]): void {
    this.message = undefined;
    for (const key of keys) this.press(key);
    const isFrameDue = (this.nextFrame?.at ?? Infinity) <= Math.max(this.nextFrameAt, performance.now()) + 1;
    this.draw(isFrameDue && keys.every(({ name }) => name === "text" || name === "backspace"));
  }

  private press(key: Key): void {
    const { composer, terminal, page } = this;
    const act = keyActionOf(key.name);
    const isEmpty = composer.editor.text === "" && composer.attachments.files.length === 0;
    if (act === "redraw") terminal.refresh();
    else if (act === "suspend") terminal.suspend();
    else if (!page.isBare && composer.intercept(key, act)) page.cancelChoice?.();
    else if ((act === "interrupt" || act === "quit") && (isEmpty || page.isBare)) this.quit();
    else if (page.key(key, act)) return;
    else if (act === "back") this.back();
    else if (page.isBare) return;
    else if (act === "bringBack") this.enqueue(async () => (await import("./screens")).bringBack(this));
    else if (act === "search") search(this, page.viewport);
    else if (key.name === "text" && /^[?？]$/.test(key.text ?? "") && composer.editor.text === "")
      this.open(keysPage(this));
    else composer.key(key, act);
  }
}
