/** A panel on screen, and what keys do to it. */
import { type Act, arrowOf, distanceOf } from "../input/keymap";
import type { Key } from "../input/keys";
import { type Line, span, wrap } from "../text";
import { type Panel, panelLines } from "../views/panel";
import { WORDS } from "../wording";
import { Chooser, SETTLING_MS } from "./chooser";
import type { Page, Stage } from "./page";

export class Decision {
  /** As last drawn: a key acts on what the user saw. */
  panel: Panel | undefined;
  private readonly chooser = new Chooser();
  /** The input line was empty when the panel appeared, so whatever it holds was written since. */
  private wasEmpty = false;
  private scroll = { top: 0, hidden: 0, page: 1 };

  constructor(private readonly stage: Stage) {}

  /** The question that a line entered now would answer. Text written before it appeared is no answer to it. */
  get question(): string | undefined {
    const { panel } = this;
    const isOpen = panel?.choices.length === 0 && !panel.waiting;
    return isOpen && (this.wasEmpty || this.chooser.isSettled(performance.now())) ? panel.id : undefined;
  }

  lines(panel: Panel | undefined, width: number, height: number): Line[] {
    const { chooser, stage } = this;
    this.panel = panel;
    if (chooser.show(panel?.id, performance.now())) {
      this.scroll = { top: 0, hidden: 0, page: 1 };
      this.wasEmpty = stage.composer.editor.text === "";
    }
    if (!panel) return [];
    const isReady = chooser.isSettled(performance.now());
    if (!isReady) stage.wake(SETTLING_MS / 4);
    const showing = { isReady, chosen: chooser.chosen, scroll: this.scroll.top, words: WORDS[stage.language] };
    const { lines, ...extent } = panelLines(panel, showing, width, height);
    Object.assign(this.scroll, extent);
    return lines;
  }

  /** Unset where it has nothing to say that the page would not. */
  hint(): string | undefined {
    const { hint } = WORDS[this.stage.language];
    if (this.question) return hint.answer;
    return this.chooser.instructing ? hint.instruct : this.chooser.chosen === undefined ? undefined : hint.confirm;
  }

  unpick(): void {
    if (!this.chooser.instructing) this.chooser.cancel();
    this.chooser.typed(performance.now());
  }

  /** Call for a panel that was out of sight, so that it has to settle again. */
  hide(): void {
    this.chooser.show(undefined, 0);
    this.panel = undefined;
  }

  key(key: Key, act: Act | undefined): boolean {
    const { panel, scroll } = this;
    const by = arrowOf(act) ?? distanceOf(act, scroll.page);
    if (panel && by && scroll.hidden > 0) scroll.top = Math.max(0, Math.min(scroll.hidden, scroll.top + by));
    else if (!panel || panel.waiting || panel.choices.length === 0 || !this.choose(panel, key, act)) {
      if (act === undefined || act === "submit") this.chooser.typed(performance.now());
      return false;
    }
    return true;
  }

  private choose({ choices }: Panel, key: Key, act: Act | undefined): boolean {
    const { chooser, stage } = this;
    const { editor } = stage.composer;
    const { chosen } = chooser;
    const now = performance.now();
    const isNumber = (text = "") => /^\d$/.test(text) && choices[Number(text) - 1] !== undefined;
    if (chosen !== undefined && act === "back") chooser.cancel();
    else if (act === "submit" && chosen !== undefined) this.confirm(choices[chosen]);
    else if (chooser.instructing) return act === "mode";
    else if (act === "submit" && isNumber(editor.text)) {
      editor.set("");
      stage.tell(WORDS[stage.language].chooseAgain, "bad");
    } else if (key.name === "text" && editor.text === "" && !chooser.digit && isNumber(key.text))
      return chooser.pick(Number(key.text) - 1, now, key.text);
    else {
      const arrow = editor.text === "" || chosen !== undefined ? { left: -1, right: 1 }[key.name] : undefined;
      // Shift+Tab must not change the mode here, since `auto` would allow what the card asks.
      const by = act === "next" ? 1 : act === "mode" ? -1 : arrow;
      if (by) chooser.pick(((chosen ?? (by > 0 ? -1 : 0)) + by + choices.length) % choices.length, now);
      else if (distanceOf(act, 1) === undefined) {
        if (act === undefined && chooser.digit) editor.insert(chooser.digit);
        chooser.cancel();
      }
      return by !== undefined;
    }
    return true;
  }

  private confirm(choice: Panel["choices"][number] | undefined): void {
    const { editor } = this.stage.composer;
    if (choice?.instructs && (!this.chooser.instructing || editor.text.trim() === "")) {
      this.chooser.instructing = true;
      return;
    }
    const text = choice?.instructs ? editor.take() : undefined;
    this.chooser.cancel();
    this.stage.attempt(() => choice?.run(text));
  }
}

interface Question {
  title: string;
  lines: string[];
  yes?: string;
  no?: string;
  run(): unknown;
}

/** Opens a page that asks before something that cannot be taken back. */
export function confirm(stage: Stage, { title, lines, run, ...labels }: Question): void {
  const { yes = WORDS[stage.language].yes, no = WORDS[stage.language].no } = labels;
  const decision = new Decision(stage);
  const choices = [
    {
      label: yes,
      run() {
        stage.back();
        return run();
      },
    },
    { label: no, run: () => stage.back() },
  ];
  const page: Page = {
    lines(width, height) {
      const body = lines.flatMap((line) => wrap([span(line)], width, { first: span(" ") }));
      const panel = decision.lines({ id: title, title, body, choices }, width, height - 2);
      const behind = stage.base.lines(width, height).slice(0, Math.max(0, height - panel.length - 1));
      return [...behind, ...Array.from({ length: height - panel.length - behind.length }, () => []), ...panel];
    },
    hint: () => decision.hint() ?? WORDS[stage.language].hint.decide,
    key: (key, act) => decision.key(key, act),
    unpick: () => decision.unpick(),
    hide: () => decision.hide(),
  };
  stage.open(page);
}
