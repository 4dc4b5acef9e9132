/** Keyboard handling for a panel of choices, such as an approval card, and the yes-or-no confirmation page. */
import { arrowOf, distanceOf, type KeyAction } from "../input/keymap";
import type { Key } from "../terminal/key-decoder";
import { type Line, span, wrap } from "../text";
import { type Panel, panelLines } from "../views/panel";
import { WORDS } from "../wording";
import { ChoiceGuard, SETTLING_MS } from "./choice-guard";
import type { Page, Ui } from "./page";

export class Decision {
  /** As last drawn: a key acts on what the user saw. */
  panel: Panel | undefined;
  private readonly guard = new ChoiceGuard();
  /** The panel that was on the screen when the input line's text was begun here. */
  private begunFor: string | undefined;
  private wasEmpty = false;
  /** What the line that was last entered replies to. */
  private entered: Panel["reply"];
  private scroll = { top: 0, hidden: 0, page: 1 };

  constructor(private readonly ui: Ui) {}

  /** What a line entered now would be a reply to. Text written before the panel appeared is no reply to it. */
  private get reply(): Panel["reply"] {
    const { panel } = this;
    return panel && !panel.waiting && panel.id === this.begunFor ? panel.reply : undefined;
  }

  /** For a line that has been entered: the input line is empty again by the time that it is handled. */
  takeReply(): Panel["reply"] {
    const { entered } = this;
    this.entered = undefined;
    return entered;
  }

  lines(panel: Panel | undefined, width: number, height: number): Line[] {
    const { guard, ui } = this;
    this.panel = panel;
    this.noteLine();
    if (guard.show(panel?.id, performance.now())) this.scroll = { top: 0, hidden: 0, page: 1 };
    if (!panel) return [];
    const isReady = guard.isSettled(performance.now());
    if (!isReady) ui.redrawIn(SETTLING_MS / 4);
    const state = { isReady, chosen: guard.chosen, scroll: this.scroll.top, words: WORDS[ui.language] };
    const { lines, ...extent } = panelLines(panel, state, width, height);
    Object.assign(this.scroll, extent);
    return lines;
  }

  /** Undefined where the page's own hint applies. */
  hint(): string | undefined {
    const { hint } = WORDS[this.ui.language];
    if (this.reply && this.panel?.choices.length === 0) return hint.answer;
    if (this.reply && (this.guard.instructing || this.guard.chosen === undefined)) return hint.plan;
    if (this.panel?.reply && !this.panel.waiting && this.guard.chosen === undefined) return hint.notTheAnswer;
    return this.guard.instructing ? hint.instruct : this.guard.chosen === undefined ? undefined : hint.confirm;
  }

  cancelChoice(): void {
    if (!this.guard.instructing) this.guard.cancel();
    this.guard.typed(performance.now());
  }

  /** Call when the panel was covered, so that the delay before a pick counts starts again. */
  hide(): void {
    this.guard.show(undefined, 0);
    this.panel = undefined;
  }

  key(key: Key, act: KeyAction | undefined): boolean {
    const { panel, scroll } = this;
    const by = arrowOf(act) ?? distanceOf(act, scroll.page);
    this.noteLine();
    if (act === "submit") this.entered = this.reply;
    if (act === "useAsReply" && panel) this.begunFor = panel.id;
    else if (panel && by && scroll.hidden > 0) scroll.top = Math.max(0, Math.min(scroll.hidden, scroll.top + by));
    else if (!panel || panel.waiting || panel.choices.length === 0 || !this.choose(panel, key, act)) {
      if (act === undefined || act === "submit") this.guard.typed(performance.now());
      return false;
    }
    return true;
  }

  /** A draft that arrives from the store or another device may be older than the panel. */
  private noteLine(): void {
    const { text, isTyped } = this.ui.composer.editor;
    if (text === "") this.begunFor = this.panel?.id;
    else if (this.wasEmpty && !isTyped) this.begunFor = undefined;
    this.wasEmpty = text === "";
  }

  private choose({ choices }: Panel, key: Key, act: KeyAction | undefined): boolean {
    const { guard, ui } = this;
    const { editor } = ui.composer;
    const { chosen } = guard;
    const now = performance.now();
    const isNumber = (text = "") => /^\d$/.test(text) && choices[Number(text) - 1] !== undefined;
    if (chosen !== undefined && act === "back") guard.cancel();
    else if (act === "submit" && chosen !== undefined) this.confirm(choices[chosen]);
    else if (guard.instructing) return act === "mode";
    else if (act === "submit" && isNumber(editor.text)) {
      editor.set("");
      ui.showMessage(WORDS[ui.language].chooseAgain, "bad");
    } else if (key.name === "text" && editor.text === "" && !guard.digit && isNumber(key.text))
      return guard.pick(Number(key.text) - 1, now, key.text);
    else {
      const arrow = editor.text === "" || chosen !== undefined ? { left: -1, right: 1 }[key.name] : undefined;
      // Shift+Tab must not change the mode here, since `auto` would allow what the card asks.
      const by = act === "next" ? 1 : act === "mode" ? -1 : arrow;
      if (by) guard.pick(((chosen ?? (by > 0 ? -1 : 0)) + by + choices.length) % choices.length, now);
      else if (distanceOf(act, 1) === undefined) {
        if (act === undefined && guard.digit) editor.insert(guard.digit);
        guard.cancel();
      }
      return by !== undefined;
    }
    return true;
  }

  private confirm(choice: Panel["choices"][number] | undefined): void {
    const { editor } = this.ui.composer;
    if (choice?.instructs && (!this.guard.instructing || editor.text.trim() === "")) {
      this.guard.instructing = true;
      return;
    }
    const text = choice?.instructs ? editor.take() : undefined;
    this.guard.cancel();
    this.ui.enqueue(() => choice?.run(text));
  }
}

interface Question {
  /** Another way to say yes. */
  also?: { label: string; run(): unknown };
  title: string;
  lines: string[];
  /** Those of `lines` that stay in view while the rest scrolls. */
  pinned?: string[];
  yes?: string;
  no?: string;
  run(): unknown;
  onCancel?(): void;
}

/** Opens a page that asks before something that cannot be taken back. */
export function confirm(ui: Ui, { title, lines, pinned: kept = [], run, also, onCancel, ...labels }: Question): void {
  const { yes = WORDS[ui.language].yes, no = WORDS[ui.language].no } = labels;
  const decision = new Decision(ui);
  const ways = [{ label: yes, run }, ...(also ? [also] : [])];
  const cancel = () => {
    ui.back();
    onCancel?.();
  };
  const choices = [
    ...ways.map((way) => ({
      label: way.label,
      run() {
        ui.back();
        return way.run();
      },
    })),
    { label: no, run: cancel },
  ];
  const page: Page = {
    lines(width, height) {
      const wrapped = lines.map((line) => wrap([span(line)], width, { first: span(" ") }));
      const pinned = wrapped.filter((_, at) => kept.includes(lines[at] ?? "")).flat();
      const panel = decision.lines({ id: title, title, body: wrapped.flat(), pinned, choices }, width, height - 2);
      const behind = ui.base.lines(width, height).slice(0, Math.max(0, height - panel.length - 1));
      return [...behind, ...Array.from({ length: height - panel.length - behind.length }, () => []), ...panel];
    },
    hint: () => decision.hint() ?? WORDS[ui.language].hint.decide,
    key(key, act) {
      if (decision.key(key, act)) return true;
      if (act === "back" && onCancel) cancel();
      return act === "back" && !!onCancel;
    },
    cancelChoice: () => decision.cancelChoice(),
    hide: () => decision.hide(),
  };
  ui.open(page);
}
