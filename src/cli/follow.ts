/** Follows a task in a plain terminal until it ends. */
import { messageOf, Refusal } from "../../sync/refusal";
import { shortId } from "../task/commands";
import type { LivePiece } from "../task/live";
import { banner, headline, isReachable, meanwhileLines } from "../task/narrate";
import { START } from "../task/outsider";
import { oneLine, plain, visible } from "../task/plain";
import { reviewOf, showReview } from "../task/review";
import { type Item, isCommand, openAsks, type Step, statusOf, type TaskState, unknownSteps } from "../task/state";
import { AGENT_WORDING } from "../task/wording/agent";
import { daemonLost } from "./client";
import type { Connection, Watched } from "./connection";
import { atOnce, type Output, paint, print, write } from "./print";
import { reviewText } from "./review";
import { answersText, indent, inputText, itemText, stepEnd, stepStart } from "./transcript";
import { watchTask } from "./watch";

/** How much is shown of a step's output that this terminal did not see live. */
const TAIL_LINES = 20;
const ENDS = ["done", "failed", "stopped", "paused"];

/** Resolves when the task rests, with nothing left for its owner to cite. */
export function ended(connection: Connection, watched: Watched): Promise<TaskState> {
  return new Promise((resolve, reject) => {
    const check = () => {
      const { state, presence } = watched;
      const mayReopen = state.pending.size > 0 && !state.frozen && isReachable(presence, state.term.owner);
      if (ENDS.includes(statusOf(state)) && !mayReopen) resolve(state);
    };
    watched.changed.on(check);
    connection.lost.on(() => reject(daemonLost()));
    check();
  });
}

/** The first Ctrl+C stops the task. The second leaves at once. */
export function stopOnInterrupt(connection: Connection, task: string): void {
  process.once("SIGINT", () => {
    process.once("SIGINT", () => process.exit(130));
    connection.call("request", { task, command: { kind: "stop" } }).catch((error) => console.error(messageOf(error)));
  });
}

export function failure(state: TaskState): Refusal {
  const status = statusOf(state);
  const next = status === "failed" ? `baton send ${shortId(state.id)} TEXT` : `baton resume ${shortId(state.id)}`;
  if (state.frozen) return new Refusal(plain(banner(state) ?? ""));
  return new Refusal(`${plain(banner(state) ?? `The task is ${status}.`)}\nTo go on: ${next}`);
}

interface Following extends Output {
  /** The request from which on to print. Unset: from the start. */
  since?: string;
  /** Standard input gave the prompt, so answers have to come from the terminal itself. */
  isPiped?: boolean;
}

function placeOf({ timeline }: TaskState, request: string): number {
  const place = timeline.findLastIndex((item) =>
    item.kind === "input" ? item.input.id === request : item.kind === "event" && item.record.hash === request,
  );
  return place < 0 ? timeline.length : place;
}

/** Standard output may be going to a file or a program, so the person is told on standard error. */
function sayWhatWaits(watched: Watched): void {
  const told = new Set<string>();
  const tell = () => {
    const { state } = watched;
    const words = AGENT_WORDING[state.language];
    for (const { id, record } of openAsks(state).filter((ask) => !told.has(ask.id))) {
      const { boundary, grantable } = record.ctl;
      const { title = "", format, action = "", target = "" } = record.body?.card ?? {};
      const what = `${title} ${visible(oneLine(format === "diff" ? target : action, 200))}`;
      const answer = boundary
        ? words.approveElsewhere(shortId(id))
        : words.answerElsewhere(`baton send ${shortId(state.id)} TEXT`);
      const ahead = boundary && grantable && !state.trust.safe ? [words.allowAhead(boundary)] : [];
      void write(`baton: ${[words.waits(what), answer, ...ahead].join("\n  ")}\n`, "stderr");
      told.add(id);
    }
  };
  watched.changed.on(tell);
  tell();
}

export async function follow(connection: Connection, task: string, { json, since, isPiped }: Following): Promise<void> {
  const watched = await watchTask(connection, task);
  const shown = since ? placeOf(watched.state, since) : 0;
  if (json) new (await import("./events")).EventStream(watched, shown);
  else new Printer(watched, shown);
  const mayPrompt = !json && process.stdout.isTTY && (isPiped || process.stdin.isTTY);
  if (!mayPrompt || !(await import("./prompt")).promptAtAsks(connection, watched)) sayWhatWaits(watched);
  const state = await ended(connection, watched);
  if (json) print(JSON.stringify({ type: "result", ...(await connection.call("show", { task: state.id })) }));
  else printReview(state);
  if (statusOf(state) !== "done") throw failure(state);
}

/** A task that only answered a question has nothing to review. */
function printReview(state: TaskState): void {
  const review = isCommand(state) ? undefined : reviewOf(state);
  const shown = review && showReview(review, state.language);
  if (shown && !shown.isEmpty) print(`\n${reviewText(shown)}`);
}

class Printer {
  /** The steps whose first line is printed, and whose last is not. */
  private readonly open = new Set<Step>();
  /** The stream being printed. `text` is kept for the model's words, to compare with its reply. */
  private stream = { after: "", end: 0, text: "" };
  private atLineStart = true;
  private readonly said = new Map<string, string>();

  constructor(
    private readonly watched: Watched,
    private shown: number,
  ) {
    watched.changed.on(() => this.catchUp());
    watched.streamed.on((piece) => this.live(piece));
    atOnce(() => this.catchUp());
    if (watched.live) this.live(watched.live);
  }

  private catchUp(): void {
    const { state, presence } = this.watched;
    for (const step of this.open) if (step.outcome !== "running") this.close(step);
    for (const item of state.timeline.slice(this.shown)) this.item(state, item);
    this.shown = state.timeline.length;
    for (const input of state.inputs.values())
      if (input.state !== "used") this.once(input.id, inputText(state, input, presence));
    for (const { id } of unknownSteps(state))
      this.once(id, indent(`baton resolve ${shortId(state.id)} ${shortId(id)} --done | --retry | --skip`));
    for (const line of meanwhileLines(state, presence)) this.once(line, paint("yellow", plain(line)));
    for (const fault of state.term.environment?.body?.faults ?? []) this.once(fault, paint("yellow", plain(fault)));
    const isNews = !isReachable(presence, state.term.owner) || state.handoff || state.phase === "stopping";
    if (isNews && !ENDS.includes(statusOf(state)))
      this.once("headline", paint("dim", `· ${headline(state, presence)}`));
    else this.said.delete("headline");
  }

  private item(state: TaskState, item: Item): void {
    if (item.kind === "step") {
      this.line(stepStart(item.step));
      this.open.add(item.step);
      if (item.step.outcome !== "running") this.close(item.step);
      return;
    }
    // Standard error says how a task ended, unless it ended well.
    if (item.kind === "event" && item.record.kind === "halt" && item.record === state.halt) return;
    const whole = item.kind === "reply" ? (item.record.body?.text ?? "") : undefined;
    if (whole !== undefined && this.stream.text !== "" && whole.startsWith(this.stream.text))
      this.write(whole.slice(this.stream.text.length));
    else this.line(itemText(state, item, this.watched.presence));
    if (item.kind === "reply") this.stream = { after: "", end: 0, text: "" };
    if (item.kind === "reply") this.endLine();
    const card = item.kind === "ask" && item.ask.state === "open" && item.ask.record.body?.card;
    if (card) this.line(answersText(state.id, item.ask.id, card, item.ask.record.ctl.boundary === null));
  }

  private close(step: Step): void {
    const { state } = this.watched;
    const output = step.receipt?.body?.output.trimEnd() ?? "";
    const isWorthShowing = step.receipt?.ctl.exit !== undefined || step.outcome === "failed" || step.tool === START;
    if (output && isWorthShowing && this.stream.after !== step.id)
      this.line(plain(output).split("\n").slice(-TAIL_LINES).join("\n"));
    if (step.outcome !== "ok" || step.intent?.ctl.reported) this.line(indent(stepEnd(state, step)));
    this.open.delete(step);
  }

  private live({ after, offset, text, source }: LivePiece): void {
    if (source === "progress") return;
    if (after !== this.stream.after || offset === 0) {
      this.endLine();
      this.stream = { after, end: offset, text: "" };
    }
    const fresh = text.slice(Math.max(0, this.stream.end - offset));
    this.stream.end = offset + text.length;
    if (source === "model") this.stream.text += fresh;
    this.write(fresh);
  }

  private once(key: string, text: string): void {
    if (this.said.get(key) !== text) this.line(text);
    this.said.set(key, text);
  }

  private write(text: string): void {
    if (text === "") return;
    void write(plain(text));
    this.atLineStart = text.endsWith("\n");
  }

  private endLine(): void {
    if (!this.atLineStart) print("");
    this.atLineStart = true;
  }

  private line(text: string | undefined): void {
    if (text === undefined) return;
    this.endLine();
    print(text);
  }
}
