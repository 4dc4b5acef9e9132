/** The input line with its history, completion menu and attachments, and the short prompts shown in its place. */
import { variables } from "../../src/client/connect";
import { editExternally } from "../../src/client/external-editor";
import { messageOf } from "../../sync/refusal";
import type { Services } from "../services";
import type { Key } from "../terminal/key-decoder";
import type { Terminal } from "../terminal/terminal";
import { clip, type Line, rule, type Style, span, widthOf } from "../text";
import { WORDS } from "../wording";
import { Attachments, imageAt } from "./attachments";
import { Completion, type OfferedCommand } from "./completion";
import { Editor } from "./editor";
import { History } from "./history";
import { arrowOf, editOf, type KeyAction } from "./keymap";
import { Menu, matching, type Option } from "./menu";

const MAX_INPUT_ROWS = 10;

/** What the input line needs of the app. */
export interface ComposerHost extends Services {
  readonly terminal: Terminal;
  /** The page that takes the entered lines. */
  readonly base: { name: "list" | "task" | "assistant"; task?: { folderHere: string | undefined } };
  /** The slash commands that apply on that page. */
  commands(): OfferedCommand[];
  enter(line: string, work?: () => Promise<void>): void;
}

/** A prompt that takes the input line's place, and leaves the draft as it is. */
export interface Query {
  label: string;
  hint(): string;
  /** Called whenever its text changes. */
  options(text: string): Option[];
  /** Returns whether it took the key. */
  key?(act: KeyAction | undefined): boolean;
  closed?(): void;
}

export class Composer {
  readonly editor = new Editor();
  readonly attachments = new Attachments(() => this.folder);
  private readonly history: History;
  private readonly completion: Completion;
  private query: (Query & { editor: Editor }) | undefined;
  /** The menu, and the text that it was made for. */
  private cached: { menu: Menu; for: string; isDrawn: boolean } | undefined;

  constructor(private readonly ui: ComposerHost) {
    this.history = new History(ui.connection, this.editor);
    this.completion = new Completion(ui, this);
  }

  /** Where mentions and attachments are looked for. */
  get folder(): string {
    return this.ui.base.task?.folderHere ?? process.cwd();
  }

  private get style(): Style {
    return !this.query && this.editor.text.startsWith("!") ? "warn" : "border";
  }

  ask(query: Query, text = ""): void {
    this.endQuery();
    this.query = { ...query, editor: new Editor() };
    this.query.editor.set(text);
  }

  /** Lets the user narrow a list by typing, and choose from it. */
  pick(label: string, options: (text: string) => Option[]): void {
    this.ask({
      label,
      hint: () => WORDS[this.ui.language].hint.pick,
      options: (text) => matching(options(text), text),
    });
  }

  /** Rebuilds the menu, after its source has changed. */
  refresh(): void {
    this.cached = undefined;
    this.ui.redraw();
  }

  /** `send` takes the line in the page's place. */
  submit(send?: (line: string) => Promise<void>): void {
    if (this.editor.text.trim() === "") return;
    const line = this.editor.take();
    this.history.add(line);
    this.ui.enter(line, send && (() => send(line)));
  }

  /** The menu, the rule that names the attachments, and the text. `row` and `column` are the caret's. */
  view(width: number, height: number): { lines: Line[]; row: number; column: number } {
    const { query, ui, style } = this;
    const editor = query?.editor ?? this.editor;
    const prompt = query ? span(`${query.label} › `, "warn") : span("› ", style === "warn" ? style : "accent");
    const input = editor.view(prompt, width, Math.max(1, Math.min(MAX_INPUT_ROWS, Math.floor(height / 3))));
    const placeholder = span(WORDS[ui.language].placeholder[ui.base.name], "faint");
    const text = !query && editor.text === "" ? [clip([prompt, placeholder], width)] : input.lines;
    const options = this.menu().lines(width, height - text.length - 7);
    if (this.cached) this.cached.isDrawn = true;
    const attached = this.attachments.names.map((name) => `+ ${name}`).join("  ");
    const above = [
      ...(options.length > 0 ? [rule(width), ...options] : []),
      rule(width, attached ? [span(attached, "accent")] : [], style),
    ];
    return { lines: [...above, ...text], row: above.length + input.row, column: input.column };
  }

  /** The rule under the text. It has the page's hint, unless the composer has one of its own. */
  hintLine(pages: string, width: number): Line {
    const { hint } = WORDS[this.ui.language];
    const { style } = this;
    const menu = this.menu();
    const keys = this.query?.hint() ?? (menu.selected ? hint.menu : style === "warn" ? hint.command : pages);
    const shown = clip([span(menu.position ? `${menu.position} · ${keys}` : keys, "faint")], Math.max(0, width - 4));
    return [...rule(width - widthOf(shown) - 3, [], style), span(" "), ...shown, span(" ─", style)];
  }

  /** Gives an open menu or prompt the key before the page gets it. Returns whether it was used. */
  intercept(key: Key, act: KeyAction | undefined): boolean {
    const { query } = this;
    if (query && act) this.menu();
    if (query?.key?.(act)) return true;
    const by = arrowOf(act) ?? (act === "older" ? -1 : act === "newer" || (query && act === "recall") ? 1 : undefined);
    if (!query && !by && act !== "next" && act !== "submit" && act !== "back") return false;
    const menu = this.menu();
    // Text and Enter that arrive together mean that text, and not an option that the user never saw.
    const option = act === "submit" && !query && !this.cached?.isDrawn ? undefined : menu.selected;
    if (!query && !option) return false;
    if (by) menu.move(by);
    else if (act === "next" || act === "submit") {
      if (option) this.endQuery();
      option?.pick(act === "submit");
    } else if (query && (act === "back" || act === "interrupt")) this.endQuery();
    else if (query) this.type(query.editor, key);
    else if (this.cached) this.cached.menu = new Menu([]);
    return true;
  }

  key(key: Key, act: KeyAction | undefined): void {
    const { ui, editor, history, attachments } = this;
    const arrow = arrowOf(act);
    const image = key.name === "paste" && !/^[!/]/.test(editor.text) && imageAt(key.text ?? "", this.folder);
    if (arrow && !history.isShowing && editor.moveRow(arrow)) return;
    if (arrow || act === "older" || act === "newer")
      this.redrawAfter(history.step(act === "up" || act === "older" ? 1 : -1));
    else if (act === "submit") this.submit();
    else if (act === "recall") this.recall();
    else if (act === "compose") this.compose();
    else if (act === "interrupt") this.clear();
    else if (act === "screen") ui.enqueue(() => this.toggleScreen());
    else if (act === "pasteImage") ui.enqueue(() => attachments.addFromClipboard(WORDS[ui.language]));
    else if (image) ui.enqueue(() => attachments.add(image));
    else if (key.name === "backspace" && editor.text === "") attachments.dropLast();
    else this.type(editor, key);
  }

  compose(): void {
    const { ui, editor } = this;
    ui.enqueue(() => editor.set(ui.terminal.runOutside(() => editExternally(editor.text))));
  }

  async toggleScreen(): Promise<void> {
    const { attachments } = this;
    const others = attachments.files.filter(({ name }) => !/^screen-\w+\.\w+$/.test(name));
    if (others.length < attachments.files.length) attachments.files = others;
    else attachments.files.push(await this.ui.connection.call("screen", { variables: variables(), pid: process.pid }));
  }

  private clear(): void {
    this.history.add(this.editor.take());
    this.attachments.files = [];
  }

  private type(editor: Editor, { name, text }: Key): void {
    const edit = editOf(name);
    if (text !== undefined) editor.insert(text);
    else if (edit) editor.apply(edit);
  }

  private recall(): void {
    const { history, editor } = this;
    this.pick(WORDS[this.ui.language].pick.history, () =>
      history.lines.map((label) => ({ label, pick: () => editor.set(label) })),
    );
    this.redrawAfter(history.load().then(() => this.refresh()));
  }

  private redrawAfter(work: Promise<void>): void {
    work.then(
      () => this.ui.redraw(),
      (error) => this.ui.showMessage(messageOf(error), "bad"),
    );
  }

  private endQuery(): void {
    this.query?.closed?.();
    [this.query, this.cached] = [undefined, undefined];
  }

  private menu(): Menu {
    const { query } = this;
    const text = query ? query.editor.text : this.editor.before;
    if (this.cached?.for === text) return this.cached.menu;
    const options = query ? query.options(text) : this.history.isShowing ? [] : this.completion.options();
    this.cached = { menu: new Menu(options), for: text, isDrawn: false };
    return this.cached.menu;
  }
}
