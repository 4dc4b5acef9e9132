/** The page of one task: its header, transcript and open card, and the keys and lines that act on it. */

import { DRAFT } from "../../src/agent/device/stored-texts";
import type { Watched } from "../../src/client/connection";
import { watchTask } from "../../src/client/watch";
import { checklistOf } from "../../src/task/checklist";
import type { LivePiece } from "../../src/task/messages/live";
import { isPlan } from "../../src/task/plan";
import { type Ask, isCommand, openAsks, runningSteps, statusOf } from "../../src/task/state";
import { headline, isReachable, modelWaitNotes, modelWaitOf, rowOf } from "../../src/task/view/status-lines";
import { wayHome } from "../../src/task/view/way-home";
import { messageOf } from "../../sync/refusal";
import { bindDraft } from "../input/draft";
import { arrowOf, distanceOf, type KeyAction } from "../input/keymap";
import { commandOf } from "../parse-line";
import { TaskController } from "../task-controller";
import type { Key } from "../terminal/key-decoder";
import { clip, type Line, rule, span, wrap } from "../text";
import { Viewport } from "../viewport";
import { checklistLines } from "../views/checklist";
import { headerLines } from "../views/header";
import { GrowingMarkdown } from "../views/markdown";
import type { Panel } from "../views/panel";
import { elapsed, MINUTE_MS, SPINNER_MS, spinner } from "../views/status";
import { transcript } from "../views/transcript";
import { WORDS } from "../wording";
import { Decision } from "./decision";
import type { BasePage, Ui } from "./page";
import { panelOf, pendingOf } from "./pending-panels";

const NOTE_LINES = 2;
const MAX_CHECKLIST_ROWS = 5;

const isAtWork = ({ state }: Watched): boolean => statusOf(state) === "running" || statusOf(state) === "queued";

const isMessage = (line: string): boolean => !/^[/!]|^\s*$/.test(line);

export class TaskPage implements BasePage {
  readonly name = "task";
  readonly task: TaskController;
  readonly viewport = new Viewport(() => this.blocks());
  private readonly decision: Decision;
  private readonly commands = new Map<number, Watched[]>();
  /** The blocks whose folding a click has inverted. */
  private readonly toggled = new Set<number>();
  private isUnfolded = false;
  /** The full text of the streaming reply. `Watched.live` keeps only its end. */
  private reply: { after: string; chars: number; markdown: GrowingMarkdown } | undefined;
  /** The id of the card on screen, which stays there when another opens. */
  private shownPanel: string | undefined;
  /** The id of the card that the user has hidden, with Ctrl+T, to read the transcript. */
  private hiddenPanel: string | undefined;
  private drawn = { width: 1, head: 0, status: "" };
  private readonly unsubscribe: () => void;
  private unbindDraft: (() => void) | undefined;

  constructor(
    private readonly ui: Ui,
    private readonly watched: Watched,
  ) {
    this.task = new TaskController(ui, watched);
    this.decision = new Decision(ui);
    this.unsubscribe = watched.streamed.on((piece) => this.onStreamed(piece));
    if (watched.live) this.onStreamed(watched.live);
    if (!isCommand(watched.state)) this.shareTexts().catch((error) => ui.showMessage(messageOf(error), "bad"));
  }

  lines(width: number, height: number): Line[] {
    const { state, presence } = this.watched;
    const head = headerLines(state, presence, Date.now(), width);
    const status = statusOf(state);
    if (this.drawn.status === "running" && status !== "running") this.ui.terminal.alert();
    this.drawn = { width, head: head.length + 1, status };
    // Leave room for input that is not yet used, however tall the card.
    const isSending = [...state.inputs.values()].some((input) => ["queued", "received"].includes(input.state));
    const panel = this.decision.lines(this.panel(width), width, height - head.length - (isSending ? 2 : 0));
    const rows = Math.min(MAX_CHECKLIST_ROWS, (height >> 2) - 1);
    const checklist = () =>
      checklistLines(state.phase === "active" ? checklistOf(state) : [], state.language, width, rows);
    const foot = panel.length > 0 ? panel : [...checklist(), ...this.moved(width), ...this.activity(width)];
    const room = height - head.length - 1 - foot.length;
    // A card that needs all the room takes the place of the header's rule.
    if (room <= 0) return [...head.slice(0, Math.max(0, height - foot.length)), ...foot];
    const gap = room > 3 ? 1 : 0;
    const visible = this.viewport.lines(room - gap);
    const below = this.viewport.hasMore ? [clip([span(`  ↓ ${WORDS[state.language].below}`, "accent")], width)] : [];
    const shown = [...visible, ...below];
    return [...head, rule(width), ...Array.from({ length: room }, (_, row) => shown[row] ?? []), ...foot];
  }

  hint(): string {
    const { hint } = WORDS[this.ui.language];
    const { panel } = this.decision;
    if (this.hiddenPanel) return hint.peek;
    const idle = this.toInterrupt() ? hint.working : hint.task;
    const choosing = this.steersPastApproval() ? hint.steer : hint.choose;
    return this.decision.hint() ?? (panel?.choices.length && !panel.waiting ? choosing : idle);
  }

  key(key: Key, act: KeyAction | undefined): boolean {
    const { ui, viewport, decision } = this;
    if (decision.key(key, act)) return true;
    const isEmpty = ui.composer.editor.text === "";
    const by = distanceOf(act, viewport.height) ?? (viewport.hasMore && isEmpty ? arrowOf(act) : undefined);
    const interrupted = act === "back" ? this.toInterrupt() : act === "stop" ? this.watched : undefined;
    if (by) viewport.scroll(by);
    else if (act === "back" && interrupted === this.watched && !isCommand(this.task.state)) this.interrupt();
    else if (interrupted) ui.enqueue(() => this.stop(interrupted));
    else if (act === "back" || (key.name === "left" && isEmpty)) ui.showList();
    else if (act === "click") this.toggle(viewport.blockAt((key.row ?? -1) - this.drawn.head));
    else if (act === "mode" && pendingOf(this.task).length === 0) this.task.cycleMode();
    else if (act === "peek") this.hiddenPanel = decision.panel?.id;
    else if (act === "nextAsk") this.showNextPending();
    else if (act === "details") {
      this.isUnfolded = !this.isUnfolded;
      this.toggled.clear();
    } else return false;
    return true;
  }

  async submit(line: string, now?: true): Promise<void> {
    const { ui, task } = this;
    const replyToCard = this.decision.takeReply();
    const command = await commandOf(line, ui);
    const reply = command.kind === "send" && !now && !command.now && !command.plan && replyToCard;
    this.viewport.scroll(Infinity);
    await task.flushModeChange();
    if (command.kind !== "send") return task.request(command);
    await ui.composer.attachments.send(line, async (files) => {
      if (isCommand(task.state))
        return ui.showTask(await ui.starter.start(line, files, { isPrivate: task.state.root.ctl.private }));
      if (!reply) return task.request({ now, ...command, queue: true }, files);
      // An answer is words alone, so its files go ahead of it.
      if (files.length > 0) await task.request({ kind: "send", text: "", queue: true }, files);
      await reply(line);
    });
  }

  /** Runs a shell command as a task of its own, shown in this transcript where it was typed. */
  async run(command: string): Promise<Watched> {
    const { ui, task } = this;
    const id = await ui.starter.run(command, task.folderHere, task.state.root.ctl.private);
    const watched = await watchTask(ui.connection, id);
    watched.changed.on(() => ui.redraw());
    const block = task.state.timeline.length;
    this.commands.set(block, [...(this.commands.get(block) ?? []), watched]);
    this.viewport.scroll(Infinity);
    return watched;
  }

  cancelChoice(): void {
    this.decision.cancelChoice();
  }

  hide(): void {
    this.decision.hide();
  }

  close(): void {
    this.unsubscribe();
    this.unbindDraft?.();
    this.task.close();
    for (const command of [...this.commands.values()].flat()) command.close();
  }

  private async shareTexts(): Promise<void> {
    const { ui, task } = this;
    const texts = await task.openTexts();
    if (!texts) return;
    this.unbindDraft = bindDraft(ui.composer.editor, texts, () => ui.redraw());
    texts.doc.changed.on(({ name }) => {
      // A choice that was picked before the plan changed was for another text.
      if (name !== DRAFT) this.decision.cancelChoice();
      ui.redraw();
    });
  }

  /** A half-typed command stays on the line. */
  private interrupt(): void {
    const { ui, task } = this;
    const { composer } = ui;
    if (!isMessage(composer.editor.text)) ui.enqueue(() => task.request({ kind: "interrupt" }));
    else composer.submit((line) => this.submit(line, true));
  }

  private onStreamed({ source, after, offset, text }: LivePiece): void {
    if (source !== "model") return;
    if (this.reply?.after !== after || this.reply.chars !== offset)
      this.reply = { after, chars: offset, markdown: new GrowingMarkdown() };
    this.reply.chars += text.length;
    this.reply.markdown.add(text);
  }

  private blocks() {
    const { watched: task, commands, viewport } = this;
    const reply = task.live?.source === "model" ? this.reply?.markdown : undefined;
    const isUnfolded = (block: number) =>
      this.isUnfolded !== this.toggled.has(block) || viewport.search?.found?.block === block;
    return transcript({ task, reply, commands, isUnfolded, now: Date.now() }, this.drawn.width);
  }

  private panel(width: number): Panel | undefined {
    const pending = pendingOf(this.task);
    const item = pending.find(({ id }) => id === this.shownPanel) ?? pending[0];
    this.shownPanel = item?.id;
    if (this.hiddenPanel !== this.shownPanel) this.hiddenPanel = undefined;
    const panel =
      item && !this.hiddenPanel && !this.viewport.isSearching ? panelOf(this.ui, this.task, item, width) : undefined;
    if (!item || !panel || pending.length === 1) return panel;
    const place = WORDS[this.ui.language].nextAsk(pending.indexOf(item) + 1, pending.length);
    return { ...panel, title: `${panel.title} (${place})` };
  }

  private showNextPending(): void {
    const pending = pendingOf(this.task);
    this.shownPanel = pending[pending.findIndex(({ id }) => id === this.shownPanel) + 1]?.id;
  }

  private moved(width: number): Line[] {
    const { line, back } = wayHome(this.watched.state, this.watched.presence) ?? {};
    return back ? wrap([span(`${line} · `, "faint"), span(`Alt+H ${back.label}`, "accent")], width) : [];
  }

  /** The spinner's line and any wait for the model, shown only while the task runs on an owner that is in reach. */
  private activity(width: number): Line[] {
    const { state, presence } = this.watched;
    this.ui.redrawIn(MINUTE_MS);
    if (statusOf(state) !== "running" || !isReachable(presence, state.term.owner)) return [];
    const now = Date.now();
    const since = runningSteps(state)[0]?.intent?.at ?? state.updatedAt;
    this.ui.redrawIn(SPINNER_MS);
    const words = [
      span(`${spinner(now)} ${headline(state, presence)}`, "accent"),
      span(` ${elapsed(now - since)}`, "faint"),
    ];
    const wait = modelWaitOf(rowOf(state), presence);
    const notes = (wait ? modelWaitNotes(wait, state.language) : []).flatMap((note) =>
      wrap([span(note, "faint")], width, { first: span("  ") }).slice(0, NOTE_LINES),
    );
    return [clip(words, width), ...notes];
  }

  /** What Esc would interrupt: a command typed here, or else the task. */
  private toInterrupt(): Watched | undefined {
    const isStopping = ({ state }: Watched) =>
      state.phase === "stopping" || [...state.pending.values()].some(({ kind }) => kind === "stop");
    return [this.watched, ...[...this.commands.values()].flat()].findLast(
      (task) => (isAtWork(task) || (task === this.watched && this.steersPastApproval())) && !isStopping(task),
    );
  }

  /** A message is typed while a step waits to be approved. With none, Esc leaves the card open. */
  private steersPastApproval(): boolean {
    const isApproval = (ask: Ask) => ask.record.ctl.boundary !== null && !isPlan(ask);
    return isMessage(this.ui.composer.editor.text) && openAsks(this.watched.state).some(isApproval);
  }

  private stop({ state }: Watched): Promise<unknown> {
    if (state === this.task.state) return this.task.request({ kind: "stop" });
    return this.ui.connection.call("request", { task: state.id, command: { kind: "stop" } });
  }

  private toggle(block: number | undefined): void {
    if (block === undefined) return;
    this.viewport.pin();
    if (!this.toggled.delete(block)) this.toggled.add(block);
  }
}
