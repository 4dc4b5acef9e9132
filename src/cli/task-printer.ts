/** Prints a task as it happens, in a plain terminal or to a file. */

import type { Watched } from "../client/connection";
import { batched, write } from "../client/stdio";
import { shortId } from "../task/commands";
import type { LivePiece } from "../task/messages/live";
import { START } from "../task/outside-agent";
import { plain } from "../task/plain";
import { isDecidedPlan } from "../task/plan";
import { hasEnded, type Item, type Step, statusOf, type TaskState, unknownSteps } from "../task/state";
import { headline, isReachable, meanwhileLines } from "../task/view/status-lines";
import { ModelNotes } from "./model-notes";
import { paint, print } from "./print";
import { indent, inputText, itemText, stepEnd, stepStart } from "./transcript";

/** How much is shown of a step's output that this terminal did not see live. */
const TAIL_LINES = 20;

export const isAtRest = (state: TaskState): boolean => {
  const status = statusOf(state);
  return status === "paused" || hasEnded({ status });
};

export class Printer {
  /** The steps whose first line is printed, and whose last is not. */
  private readonly open = new Set<Step>();
  /** The stream being printed. `text` is kept for the model's words, to compare with its reply. */
  private stream = { after: "", end: 0, text: "" };
  /** The open steps whose output has been printed live. */
  private readonly streamed = new Set<string>();
  /** The step that the last line belongs to. */
  private subject: Step | undefined;
  private atLineStart = true;
  private readonly printed = new Map<string, string>();
  private readonly notes: ModelNotes;
  /** The model's words that came before a spell of reasoning in the same reply. */
  private saidEarlier = "";

  /** With a `prompt`, open asks are left to it. It returns what to print when another one's turn has come. */
  constructor(
    private readonly watched: Watched,
    private shown: number,
    private readonly prompt?: () => string | undefined,
    opensReasoning?: boolean,
  ) {
    this.notes = new ModelNotes(watched, opensReasoning, () => process.stdout.isTTY && this.endLine());
    watched.changed.on(() => this.catchUp());
    watched.streamed.on((piece) => this.live(piece));
    batched(() => this.catchUp());
    if (watched.live) this.live(watched.live);
  }

  private catchUp(): void {
    const { state, presence } = this.watched;
    const closeEnded = (step: Step) => step.outcome !== "running" && this.close(step);
    for (const step of this.open) if (!step.call.child) closeEnded(step);
    for (const item of state.timeline.slice(this.shown)) this.item(state, item);
    this.open.forEach(closeEnded);
    this.shown = state.timeline.length;
    for (const input of state.inputs.values())
      if (input.state !== "used") this.printIfChanged(input.id, inputText(state, input, presence));
    for (const { id } of unknownSteps(state))
      this.printIfChanged(id, indent(`baton resolve ${shortId(state.id)} ${shortId(id)} --done | --retry | --skip`));
    for (const line of meanwhileLines(state, presence)) this.printIfChanged(line, paint("yellow", plain(line)));
    for (const fault of state.term.environment?.body?.faults ?? [])
      this.printIfChanged(fault, paint("yellow", plain(fault)));
    const showsHeadline = !isReachable(presence, state.term.owner) || state.handoff || state.phase === "stopping";
    if (showsHeadline && !isAtRest(state))
      this.printIfChanged("headline", paint("dim", `· ${headline(state, presence)}`));
    else this.printed.delete("headline");
    this.notes.checkWait();
    this.line(this.prompt?.());
  }

  private item(state: TaskState, item: Item): void {
    if (item.kind === "step" && isDecidedPlan(item.step)) return;
    if (item.kind === "step") {
      this.line(stepStart(item.step));
      this.subject = item.step;
      this.open.add(item.step);
      if (item.step.outcome !== "running") this.close(item.step);
      return;
    }
    if (item.kind === "ask" && item.ask.state === "open" && this.prompt) return;
    // Standard error says how a task ended, unless it ended well.
    if (item.kind === "event" && item.record.kind === "halt" && item.record === state.halt) return;
    if (item.kind === "reply") this.reply(state, item);
    else this.line(itemText(state, item, this.watched.presence));
  }

  private reply(state: TaskState, item: Extract<Item, { kind: "reply" }>): void {
    const { record, run } = item;
    const whole = record.body?.text ?? "";
    const streamed = run.parent ? [] : [this.saidEarlier + this.stream.text, this.stream.text];
    const said = streamed.find((text) => text !== "" && whole.startsWith(text));
    if (said) this.write(whole.slice(said.length));
    this.notes.reasoning(record);
    if (!said) this.line(itemText(state, item, this.watched.presence));
    if (!run.parent) {
      this.stream = { after: "", end: 0, text: "" };
      this.saidEarlier = "";
      this.endLine();
    }
    this.notes.fallback(record);
  }

  /** A sub-agent's end has a line of its own. */
  private close(step: Step): void {
    this.open.delete(step);
    if (step.call.child) return;
    const output = step.receipt?.body?.output.trimEnd() ?? "";
    const isWorthShowing = step.receipt?.ctl.exit !== undefined || step.outcome === "failed" || step.tool === START;
    const lines = [];
    if (!this.streamed.delete(step.id) && output && isWorthShowing)
      lines.push(...plain(output).split("\n").slice(-TAIL_LINES));
    if (step.outcome !== "ok" || step.intent?.ctl.reported) lines.push(indent(stepEnd(this.watched.state, step)));
    if (lines.length === 0) return;
    this.switchTo(step);
    this.endLine();
    print(lines.join("\n"));
  }

  /** Steps can run side by side, so one is named again if other lines have come between. */
  private switchTo(step: Step): void {
    if (this.subject !== step) this.line(`${stepStart(step)} ${paint("dim", "…")}`);
    this.subject = step;
  }

  private live(piece: LivePiece): void {
    const { after, offset, text, source } = piece;
    if (source === "progress") return;
    if (source === "reasoning") {
      this.saidEarlier += this.stream.text;
      this.stream.text = "";
      this.notes.reasoningPiece(piece);
      return;
    }
    if (after !== this.stream.after || offset === 0) {
      this.endLine();
      this.stream = { after, end: offset, text: "" };
    }
    const fresh = text.slice(Math.max(0, this.stream.end - offset));
    this.stream.end = offset + text.length;
    if (source === "model") this.stream.text += fresh;
    else this.streamed.add(after);
    for (const step of this.open) if (step.id === after && fresh) this.switchTo(step);
    this.write(fresh);
  }

  private printIfChanged(key: string, text: string): void {
    if (this.printed.get(key) !== text) this.line(text);
    this.printed.set(key, text);
  }

  private write(text: string): void {
    if (text === "") return;
    this.notes.endLine();
    void write(plain(text));
    this.atLineStart = text.endsWith("\n");
  }

  private endLine(): void {
    if (!this.atLineStart) print("");
    this.atLineStart = true;
  }

  private line(text: string | undefined): void {
    if (text === undefined) return;
    this.notes.endLine();
    this.endLine();
    this.subject = undefined;
    print(text);
  }
}
