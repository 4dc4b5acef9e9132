/** The input line with all that hangs on it: history, menus, attachments, and the short prompts that borrow its place. */
import { variables } from "../../src/client/connect";
import { messageOf } from "../../sync/refusal";
import type { Stage } from "../pages/page";
import { clip, type Line, rule, type Style, span, widthOf } from "../text";
import { WORDS } from "../wording";
import { Attachments, imageAt } from "./attachments";
import { Completion } from "./completion";
import { Editor } from "./editor";
import { editElsewhere } from "./external";
import { History } from "./history";
import { type Act, arrowOf, editOf } from "./keymap";
import type { Key } from "./keys";
import { Menu, matching, type Option } from "./menu";

const MAX_INPUT_ROWS = 10;

/** A prompt that takes the input line's place, and leaves the draft as it is. */
export interface Query {
  label: string;
  hint(): string;
  /** Called whenever its text changes. */
  options(text: string): Option[];
  /** Returns whether it took the key. */
  key?(act: Act | undefined): boolean;
  closed?(): void;
}

export class Composer {
  readonly editor = new Editor();
  readonly attachments = new Attachments(() => this.folder);
  private readonly history: History;
  private readonly completion: Completion;
  private query: (Query & { editor: Editor }) | undefined;
  /** The menu, and the text that it was made for. */
  private made: { menu: Menu; for: string; isDrawn: boolean } | undefined;

  constructor(private readonly stage: Stage) {
    this.history = new History(stage.connection, this.editor);
    this.completion = new Completion(stage);
  }

  /** Where mentions and attachments are looked for. */
  get folder(): string {
    return this.stage.base.task?.folderHere ?? process.cwd();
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
      hint: () => WORDS[this.stage.language].hint.pick,
      options: (text) => matching(options(text), text),
    });
  }

  /** What the menu is made from has changed. */
  refresh(): void {
    this.made = undefined;
    this.stage.redraw();
  }

  submit(): void {
    if (this.editor.text.trim() === "") return;
    const line = this.editor.take();
    this.history.add(line);
    this.stage.enter(line);
  }

  /** The menu, the rule that names the attachments, and the text. `row` and `column` are the caret's. */
  view(width: number, height: number): { lines: Line[]; row: number; column: number } {
    const { query, stage, style } = this;
    const editor = query?.editor ?? this.editor;
    const prompt = query ? span(`${query.label} › `, "warn") : span("› ", style === "warn" ? style : "accent");
    const input = editor.view(prompt, width, Math.max(1, Math.min(MAX_INPUT_ROWS, Math.floor(height / 3))));
    const placeholder = span(WORDS[stage.language].placeholder[stage.base.name], "faint");
    const text = !query && editor.text === "" ? [clip([prompt, placeholder], width)] : input.lines;
    const options = this.menu().lines(width, height - text.length - 7);
    if (this.made) this.made.isDrawn = true;
    const attached = this.attachments.names.map((name) => `+ ${name}`).join("  ");
    const above = [
      ...(options.length > 0 ? [rule(width), ...options] : []),
      rule(width, attached ? [span(attached, "accent")] : [], style),
    ];
    return { lines: [...above, ...text], row: above.length + input.row, column: input.column };
  }

  /** The rule under the text. It has the page's hint, unless the composer has one of its own. */
  hintLine(pages: string, width: number): Line {
    const { hint } = WORDS[this.stage.language];
    const { style } = this;
    const menu = this.menu();
    const keys = this.query?.hint() ?? (menu.selected ? hint.menu : style === "warn" ? hint.command : pages);
    const shown = clip([span(menu.position ? `${menu.position} · ${keys}` : keys, "faint")], Math.max(0, width - 4));
    return [...rule(width - widthOf(shown) - 3, [], style), span(" "), ...shown, span(" ─", style)];
  }

  /** The keys that it takes before the page does. */
  intercept(key: Key, act: Act | undefined): boolean {
    const { query } = this;
    if (query && act) this.menu();
    if (query?.key?.(act)) return true;
    const by = arrowOf(act) ?? (act === "older" ? -1 : act === "newer" || (query && act === "recall") ? 1 : undefined);
    if (!query && !by && act !== "next" && act !== "submit" && act !== "back") return false;
    const menu = this.menu();
    // Text and Enter that arrive together mean that text, and not an option that the user never saw.
    const option = act === "submit" && !query && !this.made?.isDrawn ? undefined : menu.selected;
    if (!query && !option) return false;
    if (by) menu.move(by);
    else if (act === "next" || act === "submit") {
      if (option) this.endQuery();
      option?.pick(act === "submit");
    } else if (query && (act === "back" || act === "interrupt")) this.endQuery();
    else if (query) this.type(query.editor, key);
    else if (this.made) this.made.menu = new Menu([]);
    return true;
  }

  key(key: Key, act: Act | undefined): void {
    const { stage, editor, history, attachments } = this;
    const arrow = arrowOf(act);
    const image = key.name === "paste" && !/^[!/]/.test(editor.text) && imageAt(key.text ?? "", this.folder);
    if (arrow && !history.isShowing && editor.moveRow(arrow)) return;
    if (arrow || act === "older" || act === "newer") this.later(history.step(act === "up" || act === "older" ? 1 : -1));
    else if (act === "submit") this.submit();
    else if (act === "recall") this.recall();
    else if (act === "compose") this.compose();
    else if (act === "interrupt") this.clear();
    else if (act === "screen") stage.attempt(() => this.toggleScreen());
    else if (act === "pasteImage") stage.attempt(() => attachments.addFromClipboard(WORDS[stage.language]));
    else if (image) stage.attempt(() => attachments.add(image));
    else if (key.name === "backspace" && editor.text === "") attachments.dropLast();
    else this.type(editor, key);
  }

  compose(): void {
    const { stage, editor } = this;
    stage.attempt(() => editor.set(stage.terminal.lend(() => editElsewhere(editor.text))));
  }

  async toggleScreen(): Promise<void> {
    const { attachments } = this;
    const others = attachments.files.filter(({ name }) => !/^screen-\w+\.\w+$/.test(name));
    if (others.length < attachments.files.length) attachments.files = others;
    else
      attachments.files.push(await this.stage.connection.call("screen", { variables: variables(), pid: process.pid }));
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
    this.pick(WORDS[this.stage.language].pick.history, () =>
      history.lines.map((label) => ({ label, pick: () => editor.set(label) })),
    );
    this.later(history.load().then(() => this.refresh()));
  }

  private later(work: Promise<void>): void {
    work.then(
      () => this.stage.redraw(),
      (error) => this.stage.tell(messageOf(error), "bad"),
    );
  }

  private endQuery(): void {
    this.query?.closed?.();
    [this.query, this.made] = [undefined, undefined];
  }

  private menu(): Menu {
    const { query } = this;
    const text = query ? query.editor.text : this.editor.before;
    if (this.made?.for === text) return this.made.menu;
    const options = query ? query.options(text) : this.history.isShowing ? [] : this.completion.options();
    this.made = { menu: new Menu(options), for: text, isDrawn: false };
    return this.made.menu;
  }
}
