/** Tells an editor what happens in a task, as session updates. */
import type { SessionUpdate, ToolCall } from "@agentclientprotocol/sdk";
import type { Watched } from "../../client/connection";
import { CHECKLIST, checklistOf } from "../../task/checklist";
import { currentStream, type Live } from "../../task/messages/live";
import { plain } from "../../task/plain";
import { type Ask, type Item, runOf, type Step, type TaskState, textOf } from "../../task/state";
import { terminalText } from "../../task/terminal-text";
import { usageOf } from "../../task/usage";
import { eventLine, headline, isReachable, meanwhileLines } from "../../task/view/status-lines";
import { escaped, fenced } from "./markdown";
import { askedCall, endedCall, startedCall, textContent } from "./tool-calls";

/** An update replaces all of a call's output, so a running command's is sent at most this often. */
const OUTPUT_MS = 250;
const STATUS = { todo: "pending", doing: "in_progress", done: "completed" } as const;
/** These show as the plan and as a question. */
const NOT_SHOWN_AS_CALLS = [CHECKLIST, "ask_user"];

type Chunk = "user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk";
type View = Pick<Watched, "state" | "presence" | "live">;

export class Updates {
  /** The requests that the editor made itself, and so has shown. */
  readonly own = new Set<string>();
  private shown = 0;
  private readonly announced = new Set<string>();
  /** By id, since a new connection to the daemon folds the task anew. */
  private readonly running = new Set<string>();
  private readonly told = new Map<string, string>();
  /** The model's unbroken run of words or reasoning, and what it said before that in the same reply. */
  private stream = { name: "", text: "", saidEarlier: "", hasReasoned: false };
  private outputTimer: Timer | undefined;
  private last: SessionUpdate["sessionUpdate"] | undefined;

  constructor(
    private readonly cwd: string,
    private readonly notify: (update: SessionUpdate) => void,
  ) {}

  /** Leaves out all that has happened so far. */
  skip({ timeline }: TaskState): void {
    this.shown = timeline.length;
  }

  goal({ root }: TaskState): void {
    this.chunk("user_message_chunk", root.body?.goal ?? "");
  }

  /** baton's own words, as a paragraph. */
  say(text: string): void {
    this.paragraph(`> ${escaped(plain(text)).replaceAll("\n", "\n> ")}\n\n`);
  }

  catchUp(view: View): void {
    const { state, presence } = view;
    this.endSteps(state);
    for (const item of state.timeline.slice(this.shown)) this.item(view, item);
    if (this.shown !== state.timeline.length) this.progress(state);
    this.shown = state.timeline.length;
    const isAway = !isReachable(presence, state.term.owner) && state.phase === "active";
    if (this.isNews("away", isAway ? state.term.owner : "") && isAway) this.say(headline(state, presence));
    for (const line of [...meanwhileLines(state, presence), ...(state.term.environment?.body?.faults ?? [])])
      if (this.isNews(line, line)) this.say(line);
    if (view.live && view.live.after === currentStream(state)) this.live(view, view.live);
  }

  private item({ state, presence }: View, item: Item): void {
    if (item.kind === "input" && !this.own.has(item.input.id)) this.chunk("user_message_chunk", textOf(item.input));
    else if (item.kind === "reply" && !item.run.parent) this.reply(item.record.body ?? { text: "" });
    else if (item.kind === "step" && !NOT_SHOWN_AS_CALLS.includes(item.step.tool)) this.step(state, item.step);
    else if (item.kind === "ask" && item.ask.record.ctl.boundary === null) this.question(item.ask);
    else if (item.kind === "ask" && item.ask.state === "open") this.announce(askedCall(item.ask, this.cwd));
    else if (item.kind === "event" && !this.own.has(item.record.hash) && !runOf(state, item).parent) {
      // How a turn ended is the answer to the prompt.
      const line = item.record.kind !== "halt" && eventLine(state, item.record, presence);
      if (line) this.say(line);
    }
  }

  /** An MCP server's has a title that says who asks. */
  private question({ record: { ctl, body } }: Ask): void {
    const lines = [ctl.midStep && body?.card.title, body?.card.action].filter(Boolean);
    this.paragraph(`${escaped(plain(lines.join("\n")))}\n\n`);
  }

  private step(state: TaskState, step: Step): void {
    this.announce(startedCall(step, this.cwd));
    if (step.outcome === "running") this.running.add(step.id);
    else this.send({ sessionUpdate: "tool_call_update", ...endedCall(state, step, this.cwd) });
  }

  private endSteps(state: TaskState): void {
    for (const id of this.running) {
      const step = state.steps.findLast((each) => each.id === id);
      if (step?.outcome === "running") continue;
      this.running.delete(id);
      if (step) this.send({ sessionUpdate: "tool_call_update", ...endedCall(state, step, this.cwd) });
    }
  }

  private announce(call: ToolCall): void {
    const isKnown = this.announced.has(call.toolCallId);
    this.announced.add(call.toolCallId);
    this.send(isKnown ? { sessionUpdate: "tool_call_update", ...call } : { sessionUpdate: "tool_call", ...call });
  }

  private progress(state: TaskState): void {
    const entries = checklistOf(state).map(({ text, status }) => ({
      content: plain(text),
      status: STATUS[status],
      priority: "medium" as const,
    }));
    if (this.isNews("plan", entries.length > 0 ? JSON.stringify(entries) : ""))
      this.send({ sessionUpdate: "plan", entries });
    const { context: used, window: size, cost } = usageOf(state);
    if (used > 0 && this.isNews("usage", `${used} ${cost}`))
      this.send({
        sessionUpdate: "usage_update",
        used,
        size,
        cost: cost ? { amount: cost, currency: "USD" } : undefined,
      });
  }

  private live(view: View, { after, source, offset, text }: Live): void {
    if (source === "stdout" || source === "stderr") this.outputTimer ??= setTimeout(() => this.output(view), OUTPUT_MS);
    if (source !== "model" && source !== "reasoning") return;
    const { stream } = this;
    const name = `${source} ${after}`;
    const follows = stream.name === name && offset <= stream.text.length && text.startsWith(stream.text.slice(offset));
    // Its start was missed, so the reply will give the rest.
    if (!follows && offset > 0) return;
    if (!follows) {
      // Nothing sent can be taken back, so the words of a second attempt start a paragraph.
      if (source === "model") this.paragraph("");
      if (stream.name.startsWith("model")) stream.saidEarlier += stream.text;
      Object.assign(stream, { name, text: "" });
    }
    const fresh = text.slice(stream.text.length - offset);
    stream.text += fresh;
    stream.hasReasoned ||= source === "reasoning";
    this.chunk(source === "model" ? "agent_message_chunk" : "agent_thought_chunk", fresh);
  }

  private output({ state, live }: View): void {
    this.outputTimer = undefined;
    const step = live && this.running.has(live.after) ? state.steps.findLast(({ id }) => id === live.after) : undefined;
    if (!live || step?.outcome !== "running" || step.call.midStepAsk?.state === "open") return;
    const content = [textContent(fenced(plain(terminalText(live.text))))];
    this.send({ sessionUpdate: "tool_call_update", toolCallId: step.call.id, content });
  }

  private reply({ text, reasoning }: { text: string; reasoning?: string }): void {
    const { name, text: latest, saidEarlier, hasReasoned } = this.stream;
    this.stream = { name: "", text: "", saidEarlier: "", hasReasoned: false };
    const words = name.startsWith("model") ? latest : "";
    const said = [saidEarlier + words, words].find((start) => start !== "" && text.startsWith(start));
    if (said) return this.chunk("agent_message_chunk", text.slice(said.length));
    if (!hasReasoned) this.chunk("agent_thought_chunk", reasoning ?? "");
    if (text) this.paragraph(text);
  }

  private paragraph(text: string): void {
    this.chunk("agent_message_chunk", (this.last === "agent_message_chunk" ? "\n\n" : "") + text);
  }

  private chunk(sessionUpdate: Chunk, text: string): void {
    if (text) this.send({ sessionUpdate, content: { type: "text", text } });
    if (text.endsWith("\n\n")) this.last = undefined;
  }

  /** The editor has shown a prompt, so what follows is a new message. */
  prompted(): void {
    this.last = undefined;
  }

  isNews(subject: string, value: string): boolean {
    const isChanged = (this.told.get(subject) ?? "") !== value;
    this.told.set(subject, value);
    return isChanged;
  }

  send(update: SessionUpdate): void {
    if (/_chunk$|^tool_call$/.test(update.sessionUpdate)) this.last = update.sessionUpdate;
    this.notify(update);
  }
}
