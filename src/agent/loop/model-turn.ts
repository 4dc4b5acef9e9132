/** A run's dealings with its model: the next reply, or whatever record has to come before one. */

import * as z from "zod/mini";
import { messageOf } from "../../../sync/refusal";
import { Context } from "../../task/context/context";
import { sum, tokensOf, tokensSaid } from "../../task/context/passage";
import { currentStream } from "../../task/messages/live";
import type { ModelWait } from "../../task/messages/model-wait";
import type { Draft, Rec } from "../../task/records";
import { effortOf } from "../../task/route";
import { type Call, lastReply, type Run } from "../../task/state";
import { windowOf } from "../../task/usage";
import { Stream } from "../gate/output";
import { specsFor } from "../gate/plan-call";
import { type InstructionFile, type Model, type Reply, TooLong, type Toolbox } from "../ports";
import type { OwnedTerm } from "../term";
import type { Occasion } from "./compaction";
import { guideRecord, topGuideUpdate, withCarried } from "./guide-records";
import { Conversation } from "./messages";
import { systemPrompt } from "./system-prompt";

/** The share of the window at which a context is compacted. The rest is for the reply, and for errors in the count. */
const FULL = 0.8;
const MAX_WORDS_AS_PATHS = 32;

const Places = z.object({ path: z.optional(z.string()), command: z.optional(z.string()) });

export type Thought =
  { draft: Draft<"reply">; end: Reply["end"] } | { draft: Draft<"guide" | "compaction">; end?: never };

export class ModelTurn {
  private readonly conversation: Conversation;
  private known: Context | undefined;
  /** The last reply whose calls have been searched for instruction files. */
  private searched: Rec<"reply"> | undefined;
  /** The system prompt's instruction files, once they are known to be on record. */
  private onRecord: { found: InstructionFile[]; shown: InstructionFile[] } | undefined;

  constructor(
    private readonly owned: OwnedTerm,
    private readonly run: Run,
  ) {
    this.conversation = new Conversation(owned);
  }

  get context(): Context {
    if (!this.known || this.known.isRewound) this.known = new Context(this.owned.state, this.run);
    return this.known.catchUp();
  }

  /** Call it only when every call has its result. */
  async think(signal: AbortSignal): Promise<Thought> {
    const toolbox = await this.owned.toolbox(this.run);
    const model = await toolbox.model();
    const window = await this.windowOf(model);
    const first =
      (await this.topGuide(toolbox)) ??
      (await this.guide(toolbox)) ??
      (this.isFull(window) && (await this.compact(model, { signal })));
    if (first) return { draft: first };
    try {
      return await this.recorded(model, await this.reply(toolbox, model, signal));
    } catch (error) {
      const draft = error instanceof TooLong && (await this.compact(model, { signal, refusal: error }));
      if (draft) return { draft };
      throw error;
    }
  }

  /** The answer to `/compact`. If that cannot be done, the record says why and changes nothing. */
  async compactAsTold(request: Rec<"compact">, signal: AbortSignal): Promise<Draft<"compaction">> {
    const { owned, run } = this;
    const answer = { request: request.hash };
    let failure: string | undefined;
    try {
      const draft = await this.compact(await (await owned.toolbox(run)).model(), {
        signal,
        focus: request.body?.focus,
      });
      if (draft) return { ...draft, ctl: { ...draft.ctl, ...answer } };
    } catch (error) {
      failure = owned.masker.text(messageOf(error));
    }
    const ctl = { ...answer, through: null, before: 0, after: 0 };
    return { kind: "compaction", ctl, body: { summary: "", facts: "", model: "", failure } };
  }

  private async windowOf(model: Model): Promise<number> {
    const { name } = model;
    const window = await model.window?.();
    const { learnt } = this.context;
    return learnt?.model === name ? Math.min(learnt.window, window ?? Infinity) : (window ?? windowOf(name));
  }

  /** A context that is full of the user's own words is left alone, or it would be compacted at every step. */
  private isFull(window: number): boolean {
    const { tokens, passages, turnsSinceCompaction } = this.context;
    if (tokens < window * FULL) return false;
    if (turnsSinceCompaction < 2 && passages.some(({ is }) => is === "summary")) return false;
    return sum(passages, (passage) => (passage.is === "words" ? tokensOf(passage) : 0)) < tokens * FULL;
  }

  private async compact(model: Model, why: Pick<Occasion, "signal" | "focus" | "refusal">) {
    const { run, context, owned } = this;
    const { compaction } = await import("./compaction");
    const [window, summarizer = model] = await Promise.all([this.windowOf(model), model.summarizer?.()]);
    return compaction({
      run,
      context,
      model: summarizer,
      window,
      masker: owned.masker,
      onWait: this.onWait,
      ...why,
    });
  }

  private readonly onWait = (wait: ModelWait | undefined): void => {
    const { device, masker, task } = this.owned;
    device.modelWaits.set(task.id, this.run.id, wait && { ...wait, detail: wait.detail && masker.text(wait.detail) });
  };

  private async topGuide(toolbox: Toolbox): Promise<Draft<"guide"> | undefined> {
    const { owned, run } = this;
    const found = await toolbox.instructions();
    if (found === this.onRecord?.found) return undefined;
    const shown = withCarried(owned, run, found);
    const draft = topGuideUpdate(owned, run, shown);
    if (!draft) this.onRecord = { found, shown };
    return draft;
  }

  /** The instruction files of the folders that the last reply's steps were the first to touch. */
  private async guide(toolbox: Toolbox): Promise<Draft<"guide"> | undefined> {
    const { run, context } = this;
    const { record, calls = [] } = lastReply(run) ?? {};
    if (record === this.searched) return undefined;
    this.searched = record;
    if (!context.passages.findLast((passage) => passage.is === "turn" && passage.id === record?.hash)) return undefined;
    const found = (await toolbox.nestedInstructions?.(calls.flatMap(placesOf), context.guides)) ?? [];
    return found.length > 0 ? guideRecord(this.owned, run, found) : undefined;
  }

  private async reply(toolbox: Toolbox, model: Model, signal: AbortSignal): Promise<Reply> {
    const { owned, run, onWait } = this;
    const { device, task } = owned;
    const prompt = {
      system: owned.masker.text(systemPrompt(owned, run, this.onRecord?.shown ?? [])),
      messages: await this.conversation.update(this.context.passages),
      tools: specsFor(toolbox, owned.state, run),
      cacheKey: run.id,
      effort: effortOf(owned.state),
    };
    // A task shows one stream at a time, and a sub-agent's words are for its parent.
    if (run.parent) return model.reply(prompt, { signal, onWait, onRetry() {}, onText() {} });
    const open = () =>
      new Stream(device, owned.masker, { task: task.id, after: currentStream(owned.state) ?? owned.term });
    // A change between reasoning and text starts the stream anew, after what masking held back of the one before.
    let live: { stream: Stream; source: "model" | "reasoning" } | undefined;
    const show = (source: "model" | "reasoning") => (text: string) => {
      if (live?.source !== source) {
        void live?.stream.end();
        live = { stream: open(), source };
      }
      void live.stream.push(text, source);
    };
    const onRetry = () => {
      live = undefined;
    };
    return model.reply(prompt, { signal, onWait, onRetry, onText: show("model"), onReasoning: show("reasoning") });
  }

  /** A server that counts no tokens gets an estimate, so that the window and the budget still hold. */
  private async recorded(model: Model, { end, echo, reasoning, ...reply }: Reply): Promise<Thought> {
    const { masker } = this.owned;
    const calls = reply.calls.map((call) => ({ ...call, arguments: masker.json(call.arguments) }));
    const counted = reply.tokens?.input ? reply.tokens : { input: this.context.tokens, output: tokensSaid(reply) };
    const window = await this.windowOf(model);
    const tokens = { ...counted, window: window === windowOf(model.name) ? undefined : window };
    const ctl = { calls: calls.length, run: this.run.parent && this.run.id };
    const shown = { text: masker.text(reply.text), reasoning: reasoning && masker.text(reasoning) };
    return { end, draft: { kind: "reply", ctl, body: { ...shown, calls, model: reply.model, echo, tokens } } };
  }
}

/** What a step that ran may have named as a path. Any word of a command could be one. */
function placesOf({ reply, index, step }: Call): string[] {
  if (!step?.intent) return [];
  const { path, command } = Places.safeParse(JSON.parse(reply.body?.calls[index]?.arguments.trim() || "{}")).data ?? {};
  return path ? [path] : (command?.split(/[\s"'`;&|()<>=]+/, MAX_WORDS_AS_PATHS) ?? []);
}
