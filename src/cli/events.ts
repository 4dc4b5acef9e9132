/** A task as it happens, one JSON object a line. docs/agent.md lists the types. */
import { shortId } from "../task/commands";
import { eventLine, headline, nameOf } from "../task/narrate";
import { type Item, type Step, statusOf, textOf, titleOf, unknownSteps } from "../task/state";
import type { Watched } from "./connection";
import { print } from "./print";

const emit = (type: string, fields: object): void => print(JSON.stringify({ type, ...fields }));

export class EventStream {
  private running: Step[] = [];
  private status = "";

  /** `shown` is how much of the timeline to leave out. */
  constructor(
    private readonly watched: Watched,
    private shown: number,
  ) {
    const { id, root } = watched.state;
    emit("task", { id, goal: root.body?.goal ?? null });
    watched.changed.on(() => this.catchUp());
    watched.streamed.on(({ source, after, offset, text }) => emit("delta", { source, stream: after, offset, text }));
    this.catchUp();
  }

  private catchUp(): void {
    const { state, presence } = this.watched;
    this.endSteps();
    for (const item of state.timeline.slice(this.shown)) {
      this.item(item);
      this.endSteps();
    }
    this.shown = state.timeline.length;
    const unknown = unknownSteps(state).map(({ id }) => id);
    const now = { status: statusOf(state), headline: headline(state, presence), unknown };
    if (this.status !== JSON.stringify(now)) emit("status", now);
    this.status = JSON.stringify(now);
  }

  private endSteps(): void {
    for (const { id, call, tool, outcome, receipt } of this.running.filter((step) => step.outcome !== "running"))
      emit("step_end", {
        id,
        run: call.run.id,
        tool,
        outcome,
        exit: receipt?.ctl.exit ?? null,
        output: receipt?.body?.output ?? null,
      });
    this.running = this.running.filter((step) => step.outcome === "running");
  }

  private item(item: Item): void {
    const { state, presence } = this.watched;
    if (item.kind === "input") emit("input", { id: item.input.id, text: textOf(item.input) });
    else if (item.kind === "reply") {
      const { text = "", calls = [], tokens = null } = item.record.body ?? {};
      emit("reply", { run: item.run.id, text, calls, tokens });
    } else if (item.kind === "step") {
      const { step } = item;
      emit("step", {
        id: step.id,
        run: step.call.run.id,
        tool: step.tool,
        title: titleOf(step),
        device: nameOf(presence, step.device),
      });
      this.running.push(step);
    } else if (item.kind === "ask") {
      const { id, record } = item.ask;
      const { tool, boundary } = record.ctl;
      const answer = boundary === null ? `baton send ${shortId(state.id)} TEXT` : `baton approve ${shortId(id)}`;
      emit("ask", {
        id,
        run: item.ask.call.run.id,
        tool,
        boundary,
        open: item.ask.state === "open",
        card: record.body?.card ?? null,
        answer,
      });
    } else if (item.kind === "event") {
      const text = eventLine(state, item.record, presence);
      if (text) emit("event", { kind: item.record.kind, text });
    }
  }
}
