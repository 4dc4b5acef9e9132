/** One task: its header, transcript and panel, and what keys and lines do to it. */

import { variables } from "../src/cli/client";
import type { Returned, Watched } from "../src/cli/connection";
import type { Command } from "../src/task/commands";
import { isCommand } from "../src/task/state";
import { WORDING } from "../src/task/wording";
import { Refusal } from "../sync/refusal";
import { Chooser } from "./chooser";
import { handoffOf } from "./handoff-line";
import type { Act } from "./keymap";
import type { Key } from "./keys";
import type { Page, Stage } from "./page";
import { type Line, rule, span } from "./text";
import { commandOf } from "./typed";
import { headerLines } from "./views/header";
import { type Panel, panelLines, panelOf, takeoverPanel } from "./views/panel";
import { transcript } from "./views/transcript";
import { type Anchor, scrolled, windowOn } from "./views/window";
import { WORDS } from "./words";

export class TaskPage implements Page {
  private readonly chooser = new Chooser();
  /** As last drawn: a key acts on what the user saw. */
  private panel: Panel | undefined;
  private panelScroll = { top: 0, hidden: 0, page: 1 };
  private window = { width: 1, height: 1 };
  private anchor: Anchor | undefined;
  private details = false;
  /** The panel that the user has put aside to read the transcript. */
  private aside: string | undefined;
  /** The takeover that waits for the user's word. */
  private takeover: Returned<"planTakeover"> | undefined;
  /** This terminal's requests that the owner has yet to answer. */
  private readonly unanswered = new Set<string>();
  private readonly unlisten: (() => void)[];

  constructor(
    private readonly stage: Stage,
    private readonly task: Watched,
  ) {
    this.unlisten = [task.changed.on(() => this.hear()), task.streamed.on(() => stage.redraw())];
  }

  lines(width: number, height: number): Line[] {
    const { state, presence } = this.task;
    const words = WORDS[state.language];
    const head = headerLines(state, presence, Date.now(), width);
    if (this.takeover?.head !== state.head) this.takeover = undefined;
    const due = this.takeover ? takeoverPanel(this.takeover, width) : panelOf(state, presence, width);
    if (due?.id !== this.aside) this.aside = undefined;
    this.panel = this.aside ? undefined : due;
    if (this.chooser.show(this.panel?.id, performance.now())) this.panelScroll.top = 0;
    const showing = { chosen: this.chooser.chosen, scroll: this.panelScroll.top, words };
    // Input that is on its way stays in sight above the tallest card.
    const isSending = [...state.inputs.values()].some((input) => ["queued", "received"].includes(input.state));
    const panel = this.panel && panelLines(this.panel, showing, width, height - head.length + (isSending ? -1 : 1));
    this.panelScroll = { top: this.panelScroll.top, hidden: panel?.hidden ?? 0, page: panel?.page ?? 1 };

    const foot = panel?.lines ?? [];
    const room = height - head.length - foot.length;
    // A panel that needs all the room takes the place of the header's rule.
    if (room <= 0) return [...head.slice(0, Math.max(0, height - foot.length)), ...foot];
    this.window = { width, height: room };
    const story = windowOn(this.blocks(), room, this.anchor);
    const gap = Array.from({ length: room - story.length }, () => []);
    return [...head, ...story, ...gap, ...foot].map((line, row) =>
      this.anchor && row === head.length - 1 ? rule(width, [span(words.below, "warn")]) : line,
    );
  }

  hint(): string {
    const { hint } = WORDS[this.task.state.language];
    if (this.aside) return hint.peek;
    if (!this.panel || this.panel.waiting) return hint.task;
    if (this.panel.choices.length === 0) return this.chooser.isSettled(performance.now()) ? hint.answer : hint.task;
    if (this.chooser.instructing) return hint.instruct;
    return this.chooser.chosen === undefined ? hint.choose : hint.confirm;
  }

  key(key: Key, act: Act | undefined): boolean {
    if (this.panel && !this.panel.waiting && this.choose(this.panel, key, act)) return true;
    switch (act) {
      case "up":
      case "down":
      case "pageUp":
      case "pageDown":
        this.scroll(act === "up" || act === "pageUp" ? -1 : 1, act === "pageUp" || act === "pageDown");
        return true;
      case "details":
        this.details = !this.details;
        return true;
      case "peek":
        this.aside = this.panel?.id;
        return true;
      case "stop":
        this.stage.attempt(() => this.request({ kind: "stop" }));
        return true;
      case "back":
        this.stage.showList();
        return true;
      default:
        return false;
    }
  }

  async submit(line: string): Promise<void> {
    if (await this.actHere(line)) return;
    const command = await this.commandOf(line);
    this.anchor = undefined;
    if (command.kind !== "send") return this.request(command);
    if (isCommand(this.task.state)) return this.stage.start(line);
    // Text written before a question appeared is no answer to it.
    const question = this.panel?.choices.length === 0 && !this.panel.waiting ? this.panel.id : undefined;
    if (question && !this.stage.screen && this.chooser.isSettled(performance.now()))
      return this.request({ kind: "decide", ask: question, verdict: "answer", text: line });
    return this.request({ ...command, queue: true });
  }

  close(): void {
    for (const stop of this.unlisten) stop();
    this.task.close();
  }

  private blocks() {
    const { state, presence, live } = this.task;
    return transcript({ state, presence, live, now: Date.now(), details: this.details }, this.window.width);
  }

  private scroll(direction: number, byPage: boolean): void {
    const { top, hidden, page } = this.panelScroll;
    const by = direction * (byPage ? Math.max(1, (hidden > 0 ? page : this.window.height) - 1) : 1);
    if (hidden > 0) this.panelScroll.top = Math.max(0, Math.min(hidden, top + by));
    else this.anchor = scrolled(this.blocks(), this.window.height, by, this.anchor);
  }

  /** Returns whether the key was for the panel's choices. */
  private choose({ choices }: Panel, key: Key, act: Act | undefined): boolean {
    const { chooser } = this;
    const { editor } = this.stage;
    const { chosen } = chooser;
    const now = performance.now();
    const isNumber = (text = "") => /^\d$/.test(text) && choices[Number(text) - 1] !== undefined;
    if (chosen !== undefined && act === "back") chooser.cancel();
    else if (act === "submit" && chosen !== undefined) this.confirm(choices[chosen]);
    else if (chooser.instructing || choices.length === 0) return false;
    else if (act === "submit" && isNumber(editor.text)) {
      editor.set("");
      this.stage.tell(WORDS[this.task.state.language].chooseAgain);
    } else if (key.name === "text" && editor.text === "" && !chooser.digit && isNumber(key.text))
      return chooser.pick(Number(key.text) - 1, now, key.text);
    else {
      const arrow = editor.text === "" || chosen !== undefined ? { left: -1, right: 1 }[key.name] : undefined;
      const by = act === "next" ? 1 : act === "previous" ? -1 : arrow;
      if (by) return chooser.pick(((chosen ?? (by > 0 ? -1 : 0)) + by + choices.length) % choices.length, now);
      if (act === undefined) {
        editor.insert(chooser.digit);
        chooser.cancel();
      }
      return false;
    }
    return true;
  }

  private confirm(choice: Panel["choices"][number] | undefined): void {
    if (!choice) return;
    const { editor } = this.stage;
    if (choice.instructs && (!this.chooser.instructing || editor.text.trim() === "")) {
      this.chooser.instructing = true;
      return;
    }
    const { command } = choice;
    const worded = choice.instructs && command.kind === "decide" ? { ...command, text: editor.take() } : command;
    this.chooser.cancel();
    this.stage.attempt(() => this.carryOut(worded));
  }

  private async carryOut(command: Panel["choices"][number]["command"]): Promise<void> {
    if (command.kind !== "takeover" && command.kind !== "cancel") return this.request(command);
    const plan = this.takeover;
    this.takeover = undefined;
    if (plan && command.kind === "takeover")
      await this.stage.connection.call("takeover", { task: plan.task, head: plan.head });
    this.stage.redraw();
  }

  /** The commands that this device carries out itself, with no word from the owner. Returns whether it was one. */
  private async actHere(line: string): Promise<boolean> {
    const { stage } = this;
    const { id: task, language } = this.task.state;
    const [word, device] = line.split(/\s+/);
    if (word === "/takeover") this.takeover = await stage.connection.call("planTakeover", { task });
    else if (word === "/standby") {
      const choice = { device: device === "--clear" ? null : device || undefined };
      stage.tell(WORDS[language].standby((await stage.connection.call("standby", choice)).standby));
    } else if (word === "/continue") {
      const next = await stage.connection.call("continue", { task, here: process.cwd(), variables: variables() });
      await stage.showTask(next.id);
    } else return false;
    stage.redraw();
    return true;
  }

  private async commandOf(line: string): Promise<Command> {
    const [word] = line.split(/\s+/);
    switch (word) {
      case "/handoff": {
        const { device, ...options } = handoffOf(line);
        return { kind: "handoff", to: await this.stage.connection.call("find", { device }), ...options };
      }
      case "/stay":
        return { kind: "stay" };
      case "/retract": {
        const inputs = [...this.task.state.inputs.values()];
        const last = inputs.findLast(({ state }) => state === "queued" || state === "received");
        if (!last) throw new Refusal("No input is waiting to be used.");
        return { kind: "retract", input: last.id };
      }
      default:
        return commandOf(line);
    }
  }

  private async request(command: Command): Promise<void> {
    const { request } = await this.stage.connection.call("request", {
      task: this.task.state.id,
      command,
      variables: variables(),
      files: this.stage.screen && [this.stage.screen],
    });
    if (command.kind === "send") this.stage.screen = undefined;
    this.unanswered.add(request);
    this.hear();
  }

  private hear(): void {
    const { answers, language } = this.task.state;
    for (const request of this.unanswered) {
      const answer = answers.get(request);
      if (answer) this.unanswered.delete(request);
      if (answer && answer !== "taken") this.stage.tell(WORDING[language].refused[answer]);
    }
    this.stage.redraw();
  }
}
