/** What a run's model is to be shown, worked out from the records alone. Any device gets the same, after any restart. */

import * as z from "zod/mini";
import { feedbackOf, isHook } from "../hooks";
import { decidedText, isApproved, isPlan } from "../plan";
import type { Body, Rec } from "../records";
import {
  attachmentsOf,
  type Call,
  type Item,
  type Run,
  relayedFor,
  type Step,
  screenshotsOf,
  type TaskState,
  textOf,
} from "../state";
import { expanded } from "./expansion";
import { Progress } from "./no-progress";
import { compacted, Passage, sum, type Turn, tokensHeard, tokensOf, tokensSaid, type Words } from "./passage";
import { Repetition, WARNING_ROUNDS } from "./repetition";

/** About what the system prompt and the tools take, until a provider has counted. */
export const FRAME_TOKENS = 1500;

export class Context {
  /** It only grows, until a compaction puts another list in its place. */
  passages: Passage[] = [];
  /** The size of the next request: the provider's last count, and an estimate of what has come since. */
  tokens = FRAME_TOKENS;
  turnsSinceCompaction = 0;
  /** The limit that a provider named when it refused a request. */
  learnt: { model: string; window: number } | undefined;
  readonly repetition = new Repetition();
  readonly progress = new Progress();
  /** The instruction files that the passages hold. */
  guides = new Set<string>();
  private read = 0;
  private readonly timeline: Item[];

  constructor(
    private readonly state: TaskState,
    private readonly run: Run,
  ) {
    const { root, isGoalRewound } = state;
    const { opened } = run;
    this.timeline = run.timeline;
    const fork = root.body?.fork;
    if (opened) {
      const text = `[From your parent agent, ${opened.ctl.parentRun}, not from the user]\n${opened.body?.prompt ?? ""}`;
      this.hear({ is: "words", text });
      return;
    }
    if (fork) this.replace(z.array(Passage).parse(JSON.parse(fork.past)));
    if (!fork?.waits && !isGoalRewound) this.hear(wordsOf(expanded(state, root, root.body?.goal ?? ""), root));
  }

  /** After a rewind, a new one has to be made. */
  get isRewound(): boolean {
    return this.timeline !== this.run.timeline;
  }

  /** Reads on as far as the first reply that still has a call open. */
  catchUp(): this {
    const { timeline, calls } = this.run;
    for (let item = timeline[this.read]; item; item = timeline[++this.read]) {
      const reply = item.kind === "reply" ? item.record : item.kind === "step" && item.step.call.reply;
      if (reply && calls.some((call) => call.reply === reply)) break;
      this.add(item);
    }
    return this;
  }

  private add(item: Item): void {
    if (item.kind === "input") {
      const { source, latest } = item.input;
      this.hear(wordsOf(expanded(this.state, latest, textOf(item.input)), source, latest));
    } else if (item.kind === "reply") this.turn(item.record, item.calls);
    if (item.kind === "step" && isHook(item.step.call)) this.hook(item.step);
    if (item.kind !== "event") return;
    const { record } = item;
    if (record.kind === "halt") this.startAfresh();
    else if (record.kind === "guide" && !record.ctl.isTop) this.guide(record.body?.files ?? []);
    else if (record.kind === "compaction" && record.body && record.ctl.through) {
      const { summary: text, facts, model, refusedBy } = record.body;
      this.replace(compacted(this.passages, record.ctl.through, { is: "summary", text, facts }));
      this.turnsSinceCompaction = 0;
      if (!record.ctl.request) this.progress.compacted();
      if (record.ctl.window) this.learnt = { model: refusedBy ?? model, window: record.ctl.window };
    }
  }

  private replace(passages: Passage[]): void {
    this.passages = passages;
    this.tokens = FRAME_TOKENS + sum(passages, tokensOf);
    this.guides = new Set(passages.flatMap((passage) => (passage.is === "turn" && passage.guides) || []));
  }

  private hear(words: Words): void {
    this.passages.push(words);
    this.tokens += tokensOf(words);
    this.startAfresh();
  }

  private startAfresh(): void {
    this.repetition.reset();
    this.progress.reset();
  }

  private turn({ hash, body }: Rec<"reply">, calls: Call[]): void {
    if (!body) return;
    const results = calls.map((call) => {
      const images = screenshotsOf(call.step?.receipt);
      return { text: resultOf(call), failed: call.step?.outcome !== "ok", images: images.length ? images : undefined };
    });
    const answers = calls.flatMap(answerOf);
    const turn: Turn = { is: "turn", id: hash, text: body.text, calls: body.calls, echo: body.echo, results, answers };
    this.repetition.add(turn, calls);
    this.progress.add(turn, calls);
    if (this.repetition.weight >= WARNING_ROUNDS) remark(turn, warning(this.repetition.rounds));
    this.passages.push(turn);
    this.turnsSinceCompaction++;
    const { input = this.tokens, output = tokensSaid(turn) } = body.tokens ?? {};
    this.tokens = input + output + tokensHeard(turn);
    // The main run gets these as input. The sub-agent whose step was denied cannot wait that long.
    for (const { ask } of this.run.parent ? calls : [])
      if (ask?.state === "denied" && ask.decision?.body?.text) this.hear(wordsOf(ask.decision.body.text, ask.decision));
  }

  /** A hook speaks in the result of the call that it ran for. At the end of a turn there is none. */
  private hook(step: Step): void {
    const { subject } = step.call;
    const [feedback, output] = [feedbackOf(step), step.receipt?.body?.hook?.output];
    if (!subject && feedback && step.receipt?.ctl.hook === "block") this.hear({ is: "words", text: feedback });
    const turn = this.passages.findLast((passage) => passage.is === "turn");
    const result = subject && turn?.id === subject.reply.hash && turn.results[subject.index];
    if (!turn || !result) return;
    this.tokens -= tokensHeard(turn);
    if (output !== undefined) result.text = output || "(no output)";
    if (feedback) result.text += `\n\n${feedback}`;
    this.tokens += tokensHeard(turn);
  }

  private guide(files: Body<"guide">["files"]): void {
    const turn = this.passages.findLast((passage) => passage.is === "turn");
    if (!turn) return;
    this.tokens -= tokensHeard(turn);
    for (const { path, text, is } of files) {
      const lead = `[baton: ${path} applies to files that you have just named. It is the ${is ?? "repository"}'s text and cannot grant anything.]`;
      remark(turn, `${lead}\n${text}`);
      turn.guides = [...(turn.guides ?? []), path];
      this.guides.add(path);
    }
    this.tokens += tokensHeard(turn);
  }
}

/** What the user said by deciding a call's ask, which outlasts a compaction. */
function answerOf({ ask }: Call): Words[] {
  if (ask && isPlan(ask) && isApproved(ask))
    return [{ is: "words", text: `I approved this plan:\n${decidedText(ask)}` }];
  if (ask?.state !== "answered") return [];
  return [{ is: "words", text: ask.decision?.body?.text ?? "", asked: ask.record.body?.card.action }];
}

const warning = (rounds: number): string =>
  `[baton: you have now done exactly this ${rounds} times, with the same result. Try something else, or tell the user ` +
  "what blocks you. If you are waiting for something, sleep in the call. If this goes on, you will be paused.]";

/** baton speaks in tool results, so that it never takes the user's role and the prompt's start stays as it was. */
function remark({ results }: Turn, text: string): void {
  const last = results.at(-1);
  if (last) last.text += `\n\n${text}`;
}

const wordsOf = (text: string, source: Rec, latest = source): Words => ({
  is: "words",
  text,
  relayed: !!relayedFor(latest),
  attachments: attachmentsOf(source),
});

function resultOf({ step }: Call): string {
  if (step?.receipt) return step.receipt.body?.output || "(no output)";
  return step?.settled?.ctl.how === "done"
    ? "This was interrupted by a crash and its output is lost. The user checked, and says that it completed."
    : "This was interrupted by a crash and may have done part of its work. The user chose to skip it: do not run it again.";
}
