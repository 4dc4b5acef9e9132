/** The terminal UI: a page, the input line under it, and the loop between keys and frames. */

import { daemonLost, variables } from "../src/cli/client";
import type { Connection, Returned, WatchedList } from "../src/cli/connection";
import { watchList, watchTask } from "../src/cli/watch";
import { isAboveTasks } from "../src/task/assistant";
import { Language } from "../src/task/records";
import type { Screen } from "../src/task/screen";
import { messageOf, Refusal } from "../sync/refusal";
import { AssistantPage } from "./assistant-page";
import { Editor } from "./editor";
import { actOf, editOf } from "./keymap";
import type { Key } from "./keys";
import { ListPage } from "./list-page";
import type { Page, Stage } from "./page";
import { TaskPage } from "./task-page";
import { Terminal } from "./terminal";
import { clip, rule, span, wrap } from "./text";
import { helpLines } from "./views/help";

const FRAME_MS = 16;
/** Ages and lapsed grants change with time alone. */
const TICK_MS = 1000;
const MAX_INPUT_ROWS = 6;
const MAX_MESSAGE_ROWS = 3;

/** Returns when the user closes it, with the terminal as it was. Tasks go on in the daemon. */
export async function openTui(connection: Connection, { prompt }: { prompt?: string }): Promise<void> {
  const [list, setup] = await Promise.all([
    watchList(connection),
    connection.call("setup", { variables: variables() }),
  ]);
  await new App(connection, list, setup).run(prompt);
}

class App implements Stage {
  readonly editor = new Editor();
  screen: Screen | undefined;
  private readonly ended = Promise.withResolvers<void>();
  private readonly terminal: Terminal;
  private readonly list: ListPage;
  private readonly language: Language;
  private page: Page;
  private message = "";
  private helping = false;
  private work: Promise<unknown> = Promise.resolve();
  private nextFrame: Timer | undefined;
  private drawnAt = 0;
  private isOpen = true;

  constructor(
    readonly connection: Connection,
    private readonly tasks: WatchedList,
    private readonly setup: Returned<"setup">,
  ) {
    const locale = process.env.LC_ALL || process.env.LC_MESSAGES || process.env.LANG || "";
    this.language = Language.safeParse(locale.slice(0, 2)).data ?? "en";
    this.list = new ListPage(this, tasks, setup, this.language);
    this.page = this.list;
    this.terminal = new Terminal({
      key: (key) => this.press(key),
      resize: () => this.redraw(),
      hangUp: () => this.ended.resolve(),
    });
    tasks.changed.on(() => this.redraw());
    connection.lost.on(() => this.ended.reject(daemonLost()));
  }

  async run(prompt: string | undefined): Promise<void> {
    const ticker = setInterval(() => this.redraw(), TICK_MS);
    try {
      if (prompt) this.enter(prompt, () => this.start(prompt));
      this.redraw();
      await this.ended.promise;
      // A line entered just before closing is still on its way.
      await this.work;
    } finally {
      this.isOpen = false;
      clearInterval(ticker);
      this.terminal.close();
    }
  }

  tell(message: string): void {
    this.message = message;
    this.redraw();
  }

  attempt(work: () => Promise<unknown>): void {
    this.work = this.work.then(work).then(
      () => this.redraw(),
      (error) => this.tell(messageOf(error)),
    );
  }

  redraw(): void {
    this.nextFrame ??= setTimeout(
      () => {
        this.nextFrame = undefined;
        this.drawnAt = performance.now();
        try {
          if (this.isOpen) this.draw();
        } catch (error) {
          this.ended.reject(error);
        }
      },
      Math.max(0, this.drawnAt + FRAME_MS - performance.now()),
    );
  }

  showList(): void {
    this.page.close();
    this.page = this.list;
  }

  showAssistant(): Page {
    if (this.page instanceof AssistantPage) return this.page;
    const { safe, readOnly, forbid } = this.list.trust;
    this.page.close();
    this.page = new AssistantPage(this, this.tasks, this.language, { safe, readOnly, forbid });
    return this.page;
  }

  async showTask(id: string): Promise<void> {
    // The old watch ends first, since it may be on the same task.
    this.showList();
    this.page = new TaskPage(this, await watchTask(this.connection, id));
    this.list.select(id);
  }

  async start(goal: string): Promise<void> {
    if (!this.setup.model) throw new Refusal(this.setup.advice ?? "No model is set up. See: baton doctor");
    await this.launch({ goal, ...this.list.trust });
  }

  private async launch(spec: { goal: string; command?: string[] }): Promise<void> {
    const { id } = await this.connection.call("start", {
      spec: { ...spec, folder: process.cwd() },
      variables: variables(),
      files: this.screen && !spec.command ? [this.screen] : undefined,
    });
    if (!spec.command) this.screen = undefined;
    await this.showTask(id);
  }

  private async toggleScreen(): Promise<void> {
    const where = { variables: variables(), pid: process.pid };
    this.screen = this.screen ? undefined : await this.connection.call("screen", where);
  }

  private draw(): void {
    const { width, height } = this.terminal.size;
    const input = this.editor.view(span("› ", "accent"), width, Math.max(1, Math.min(MAX_INPUT_ROWS, height >> 2)));
    const message = this.message ? wrap([span(this.message, "bad")], width).slice(0, MAX_MESSAGE_ROWS) : [];
    const room = Math.max(0, height - input.lines.length - message.length - 2);
    const page = this.helping ? helpLines(width) : this.page.lines(width, room);
    const attached = this.screen && [span(`+ ${this.screen.name} (Ctrl+S)`, "accent")];
    const above = [...Array.from({ length: room }, (_, row) => page[row] ?? []), ...message, rule(width, attached)];
    const hint = clip([span(this.helping ? "Any key goes back" : this.page.hint(), "faint")], width);
    const cursor = { row: above.length + input.row, column: input.column };
    this.terminal.draw({ lines: [...above, ...input.lines, hint], cursor });
  }

  private press(key: Key): void {
    const { editor } = this;
    const act = actOf(key.name);
    const edit = editOf(key.name);
    const isEmpty = editor.text === "";
    const movesCaret = (act === "up" || act === "down") && editor.text.includes("\n");
    this.message = "";
    this.redraw();
    if (this.helping) {
      this.helping = false;
      if (key.text === undefined) return;
    }
    if ((act === "interrupt" || act === "quit") && isEmpty) this.ended.resolve();
    else if (act === "interrupt") editor.take();
    else if (act === "redraw") this.terminal.refresh();
    else if (act === "screen") this.attempt(() => this.toggleScreen());
    else if (!movesCaret && this.page.key(key, act)) return;
    else if (key.text !== undefined) editor.insert(key.text);
    else if (edit) editor.apply(edit);
    else if (act === "submit" && editor.text.trim() !== "") {
      const line = editor.take();
      this.enter(line, () => this.submit(line));
    }
  }

  /** A line that is refused goes back on the input line, so that nothing typed is lost. */
  private enter(line: string, work: () => Promise<void>): void {
    this.attempt(() =>
      work().catch((error) => {
        if (this.editor.text === "") this.editor.set(line);
        throw error;
      }),
    );
  }

  private async submit(line: string): Promise<void> {
    const word = line.trimEnd();
    if (word === "/help") this.helping = true;
    else if (word === "/quit" || word === "/exit") this.ended.resolve();
    else if (word === "/tasks") this.showList();
    else if (word === "/assistant") this.showAssistant();
    else if (isAboveTasks(line) || (word === "/stop" && this.page === this.list))
      await this.showAssistant().submit(line);
    else if (line.startsWith("!")) {
      const command = line.slice(1).trim();
      if (command === "") throw new Refusal("Put a command after the !, such as: !git status");
      await this.launch({ goal: command, command: ["bash", "-c", command] });
    } else await this.page.submit(line);
  }
}
