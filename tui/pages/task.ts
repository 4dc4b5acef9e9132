/** One task: its header, transcript and card, and what keys and lines do to it. */
import type { Watched } from "../../src/client/connection";
import { watchTask } from "../../src/client/watch";
import type { LivePiece } from "../../src/task/messages/live";
import { isCommand, runningSteps, statusOf } from "../../src/task/state";
import { headline, isReachable } from "../../src/task/view/status-lines";
import { type Act, arrowOf, distanceOf } from "../input/keymap";
import type { Key } from "../input/keys";
import { commandOf } from "../slash-typo";
import { Steering } from "../steering";
import { clip, type Line, rule, span } from "../text";
import { Viewport } from "../viewport";
import { headerLines } from "../views/header";
import { GrowingMarkdown } from "../views/markdown";
import type { Panel } from "../views/panel";
import { elapsed, MINUTE_MS, SPINNER_MS, spinner } from "../views/status";
import { transcript } from "../views/transcript";
import { WORDS } from "../wording";
import { Decision } from "./decision";
import { needsOf, panelOf } from "./needs";
import type { Base, Stage } from "./page";

const isAtWork = ({ state }: Watched): boolean => statusOf(state) === "running" || statusOf(state) === "queued";

export class TaskPage implements Base {
  readonly name = "task";
  readonly task: Steering;
  readonly viewport = new Viewport(() => this.blocks());
  private readonly decision: Decision;
  private readonly commands = new Map<number, Watched[]>();
  /** The blocks that are folded otherwise than the rest. */
  private readonly toggled = new Set<number>();
  private isUnfolded = false;
  /** The whole of the reply that is arriving, of which the task keeps only the end. */
  private reply: { after: string; chars: number; markdown: GrowingMarkdown } | undefined;
  /** The card on screen stays there when another opens. */
  private need: string | undefined;
  /** The card that the user has put aside to read the transcript. */
  private aside: string | undefined;
  private drawn = { width: 1, head: 0, status: "" };
  private readonly unlisten: () => void;

  constructor(
    private readonly stage: Stage,
    private readonly watched: Watched,
  ) {
    this.task = new Steering(stage, watched);
    this.decision = new Decision(stage);
    this.unlisten = watched.streamed.on((piece) => this.hear(piece));
    if (watched.live) this.hear(watched.live);
  }

  lines(width: number, height: number): Line[] {
    const { state, presence } = this.watched;
    const head = headerLines(state, presence, Date.now(), width);
    const status = statusOf(state);
    if (this.drawn.status === "running" && status !== "running") this.stage.terminal.alert();
    this.drawn = { width, head: head.length + 1, status };
    // Input that is on its way stays in sight above the tallest card.
    const isSending = [...state.inputs.values()].some((input) => ["queued", "received"].includes(input.state));
    const panel = this.decision.lines(this.panel(width), width, height - head.length - (isSending ? 2 : 0));
    const foot = panel.length > 0 ? panel : this.activity(width);
    const room = height - head.length - 1 - foot.length;
    // A card that needs all the room takes the place of the header's rule.
    if (room <= 0) return [...head.slice(0, Math.max(0, height - foot.length)), ...foot];
    const gap = room > 3 ? 1 : 0;
    const story = this.viewport.lines(room - gap);
    const below = this.viewport.hasMore ? [clip([span(`  ↓ ${WORDS[state.language].below}`, "accent")], width)] : [];
    const rows = [...story, ...below];
    return [...head, rule(width), ...Array.from({ length: room }, (_, row) => rows[row] ?? []), ...foot];
  }

  hint(): string {
    const { hint } = WORDS[this.stage.language];
    const { panel } = this.decision;
    if (this.aside) return hint.peek;
    const idle = this.toInterrupt() ? hint.working : hint.task;
    return this.decision.hint() ?? (panel?.choices.length && !panel.waiting ? hint.choose : idle);
  }

  key(key: Key, act: Act | undefined): boolean {
    const { stage, viewport, decision } = this;
    if (decision.key(key, act)) return true;
    const isEmpty = stage.composer.editor.text === "";
    const by = distanceOf(act, viewport.height) ?? (viewport.hasMore && isEmpty ? arrowOf(act) : undefined);
    const interrupted = act === "back" ? this.toInterrupt() : act === "stop" ? this.watched : undefined;
    if (by) viewport.scroll(by);
    else if (interrupted) stage.attempt(() => this.stop(interrupted));
    else if (act === "back" || (key.name === "left" && isEmpty)) stage.showList();
    else if (act === "click") this.toggle(viewport.blockAt((key.row ?? -1) - this.drawn.head));
    else if (act === "mode" && needsOf(this.task).length === 0) this.task.cycleMode();
    else if (act === "peek") this.aside = decision.panel?.id;
    else if (act === "nextAsk") this.nextNeed();
    else if (act === "details") {
      this.isUnfolded = !this.isUnfolded;
      this.toggled.clear();
    } else return false;
    return true;
  }

  async submit(line: string): Promise<void> {
    const { stage, task } = this;
    const command = commandOf(line, stage.language);
    const { question } = this.decision;
    this.viewport.scroll(Infinity);
    await task.loosen();
    if (command.kind !== "send") return task.request(command);
    await stage.composer.attachments.send(line, async (files) => {
      if (isCommand(task.state))
        return stage.showTask(await stage.launcher.start(line, files, task.state.root.ctl.private));
      if (!question) return task.request({ ...command, queue: true }, files);
      // An answer is words alone, so its files go ahead of it.
      if (files.length > 0) await task.request({ kind: "send", text: "", queue: true }, files);
      return task.request({ kind: "decide", ask: question, verdict: "answer", text: line });
    });
  }

  /** It is a task of its own, shown here where it was typed. */
  async run(command: string): Promise<Watched> {
    const { stage, task } = this;
    const id = await stage.launcher.run(command, task.folderHere, task.state.root.ctl.private);
    const watched = await watchTask(stage.connection, id);
    watched.changed.on(() => stage.redraw());
    const block = task.state.timeline.length;
    this.commands.set(block, [...(this.commands.get(block) ?? []), watched]);
    this.viewport.scroll(Infinity);
    return watched;
  }

  unpick(): void {
    this.decision.unpick();
  }

  hide(): void {
    this.decision.hide();
  }

  close(): void {
    this.unlisten();
    this.task.close();
    for (const command of [...this.commands.values()].flat()) command.close();
  }

  private hear({ source, after, offset, text }: LivePiece): void {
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
    const needs = needsOf(this.task);
    const need = needs.find(({ id }) => id === this.need) ?? needs[0];
    this.need = need?.id;
    if (this.aside !== this.need) this.aside = undefined;
    const panel = need && !this.aside && !this.viewport.isSearching ? panelOf(this.task, need, width) : undefined;
    if (!need || !panel || needs.length === 1) return panel;
    const place = WORDS[this.stage.language].nextAsk(needs.indexOf(need) + 1, needs.length);
    return { ...panel, title: `${panel.title} (${place})` };
  }

  private nextNeed(): void {
    const needs = needsOf(this.task);
    this.need = needs[needs.findIndex(({ id }) => id === this.need) + 1]?.id;
  }

  /** Moves only while the owner is known to be at work. */
  private activity(width: number): Line[] {
    const { state, presence } = this.watched;
    this.stage.wake(MINUTE_MS);
    if (statusOf(state) !== "running" || !isReachable(presence, state.term.owner)) return [];
    const now = Date.now();
    const since = runningSteps(state)[0]?.intent?.at ?? state.updatedAt;
    this.stage.wake(SPINNER_MS);
    const words = [
      span(`${spinner(now)} ${headline(state, presence)}`, "accent"),
      span(` ${elapsed(now - since)}`, "faint"),
    ];
    return [clip(words, width)];
  }

  /** What Esc would stop: a command typed here, or else the task. */
  private toInterrupt(): Watched | undefined {
    const isStopping = ({ state }: Watched) =>
      state.phase === "stopping" || [...state.pending.values()].some(({ kind }) => kind === "stop");
    return [this.watched, ...[...this.commands.values()].flat()].findLast(
      (task) => isAtWork(task) && !isStopping(task),
    );
  }

  private stop({ state }: Watched): Promise<unknown> {
    if (state === this.task.state) return this.task.request({ kind: "stop" });
    return this.stage.connection.call("request", { task: state.id, command: { kind: "stop" } });
  }

  private toggle(block: number | undefined): void {
    if (block === undefined) return;
    this.viewport.pin();
    if (!this.toggled.delete(block)) this.toggled.add(block);
  }
}
