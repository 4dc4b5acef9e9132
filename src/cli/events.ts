/** A task as it happens, one JSON object a line. docs/cli.md lists the types. */

import type { Watched } from "../client/connection";
import { batched } from "../client/stdio";
import { checklistOf } from "../task/checklist";
import { type Ask, type Item, runOf, type Step, statusOf, textOf, titleOf, unknownSteps } from "../task/state";
import { fallbackLine } from "../task/view/model-lines";
import { eventLine, headline, modelWaitOf, nameOf, rowOf } from "../task/view/status-lines";
import { askView, runView } from "../task/view/view";
import { ModelNotes } from "./model-notes";
import { print } from "./print";

const emit = (type: string, fields: object): void => print(JSON.stringify({ type, ...fields }));

export class EventStream {
  private readonly steps = new Set<Step>();
  private readonly asks = new Set<Ask>();
  private status = "";
  private readonly notes: ModelNotes;

  /** `shown` is how much of the timeline to leave out. */
  constructor(
    private readonly watched: Watched,
    private shown: number,
  ) {
    this.notes = new ModelNotes(watched);
    const { id, root, main } = watched.state;
    emit("task", { id, goal: root.body?.goal ?? null, run: main.id });
    watched.changed.on(() => this.catchUp());
    watched.streamed.on(({ source, after, offset, text }) => emit("delta", { source, stream: after, offset, text }));
    batched(() => this.catchUp());
  }

  private catchUp(): void {
    const { state, presence } = this.watched;
    for (const item of state.timeline.slice(this.shown)) {
      this.ends((step) => !step.call.child || (item.kind === "reply" && item.run === step.call.run));
      this.item(item);
    }
    this.ends(() => true);
    this.shown = state.timeline.length;
    const unknown = unknownSteps(state).map(({ id }) => id);
    const modelWait = modelWaitOf(rowOf(state), presence) ?? null;
    const now = {
      status: statusOf(state),
      headline: headline(state, presence),
      unknown,
      modelWait,
      checklist: checklistOf(state),
    };
    if (this.status !== JSON.stringify(now)) emit("status", now);
    this.status = JSON.stringify(now);
    this.notes.checkWait();
  }

  /** Emits `ask_end` and `step_end`, which have no timeline item. A delegation ends after its sub-agent's items. */
  private ends(isDue: (step: Step) => boolean): void {
    for (const ask of this.asks) {
      if (ask.state === "open") continue;
      this.asks.delete(ask);
      emit("ask_end", { id: ask.id, run: ask.call.run.id, verdict: ask.decision?.ctl.verdict ?? "void" });
    }
    for (const step of this.steps) {
      if (step.outcome === "running" || !isDue(step)) continue;
      this.steps.delete(step);
      const { id, call, tool, outcome, receipt } = step;
      const result = { outcome, exit: receipt?.ctl.exit ?? null, output: receipt?.body?.output ?? null };
      emit("step_end", { id, run: call.run.id, tool, ...result });
    }
  }

  private item(item: Item): void {
    const { state, presence } = this.watched;
    const name = (key: string) => nameOf(presence, key);
    const run = runOf(state, item).id;
    if (item.kind === "input") emit("input", { id: item.input.id, text: textOf(item.input) });
    else if (item.kind === "reply") {
      const { text = "", calls = [], tokens = null, model = null, reasoning = null } = item.record.body ?? {};
      const fallback = fallbackLine(state, item.record);
      if (fallback) emit("event", { run, kind: "fallback", text: fallback });
      emit("reply", { run, text, calls, tokens, model, reasoning });
    } else if (item.kind === "step") {
      const { id, tool, device, call } = item.step;
      const asked = call.reply.body?.calls[call.index]?.id ?? null;
      emit("step", { id, run, call: asked, tool, title: titleOf(item.step), device: name(device) });
      this.steps.add(item.step);
    } else if (item.kind === "ask") {
      emit("ask", { ...askView(state, item.ask, name), open: item.ask.state === "open" });
      this.asks.add(item.ask);
    } else if (item.kind === "run") {
      const { outcome: _, ...opened } = runView(item.run);
      emit("run", { ...opened, step: item.run.via?.step?.id });
    } else if (item.record.kind === "close") {
      const { ctl, body } = item.record;
      emit("run_end", { id: run, outcome: ctl.outcome, used: ctl.used, reason: body?.reason ?? null });
    } else {
      const text = eventLine(state, item.record, presence);
      if (text) emit("event", { run, kind: item.record.kind, text });
    }
  }
}
