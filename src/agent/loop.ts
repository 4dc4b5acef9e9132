/** The agent loop, one move at a time. Each move is chosen from the records alone, so it resumes after any crash. */
import { messageOf } from "../../sync/refusal";
import { closeOut, MAX_PARALLEL_CHILDREN } from "../task/delegation";
import { currentStream } from "../task/live";
import { mayExecute } from "../task/ownership";
import type { Ctl } from "../task/records";
import { isOver } from "../task/runs";
import { type Call, isCommand, lastReply, type Run, runningIn, type TaskState } from "../task/state";
import { EXEC, nameOf, specsFor } from "./calls";
import { childsResult, DELEGATE, proven } from "./delegate";
import type { Gate } from "./gate";
import { Stream } from "./output";
import type { Reply } from "./ports";
import { Conversation, systemPrompt } from "./prompt";
import type { ChainDraft, Tenure } from "./tenure";

type End = Ctl<"halt">["as"];

const halt = (as: End, reason?: string): ChainDraft => ({ kind: "halt", ctl: { as }, body: { reason } });

const received = (state: TaskState): string[] =>
  [...state.inputs.values()].filter((input) => input.state === "received").map(({ id }) => id);

/** Input that was written offline arrives together with its edit or withdrawal, which has to be cited first. */
const mayChangeInput = (state: TaskState): boolean =>
  state.forgets.length > state.redactions.length ||
  [...state.pending.values()].some(
    ({ kind, ctl }) => kind === "forget" || ("input" in ctl && state.inputs.get(ctl.input)?.state === "received"),
  );

export class Loop {
  private readonly conversation: Conversation;

  constructor(
    private readonly tenure: Tenure,
    private readonly run: Run,
    private readonly gate: Gate,
  ) {
    this.conversation = new Conversation(tenure, run);
  }

  /** Returns false if there is nothing to do until the task changes. */
  async move(signal: AbortSignal): Promise<boolean> {
    const { tenure, run, gate } = this;
    const { state } = tenure;
    const [orphan] = runningIn(run);
    if (orphan) return gate.recover(orphan);
    for (const call of run.calls) {
      const { child } = call;
      const closed = child && isOver(child) && child.closed;
      if (closed) return tenure.write(() => [childsResult(call, child, closed)]);
    }
    if (run.closed) return this.settle(signal);
    if (state.phase === "stopping") return this.stop();
    if (run.parent && !(this.mayRun(state) && tenure.keys.has(run.id))) return this.interrupt(state);
    if (!this.mayRun(state)) return false;
    try {
      await tenure.bench(run);
    } catch (error) {
      return this.pause(error);
    }

    if (run.calls.length > 0) {
      const call = nextCall(run);
      if (!call || call.step?.outcome === "unknown") return false;
      return followsInstruction(call)
        ? gate.drop(call, "the user denied an earlier step and gave an instruction.")
        : gate.pass(call, signal);
    }
    if (isCommand(state)) return this.command(state);
    if (!run.parent && received(state).length > 0)
      return this.write((now) =>
        mayChangeInput(now) ? undefined : [{ kind: "use", ctl: { inputs: received(now) }, body: {} }],
      );
    return run.modelsTurn ? this.think(signal) : this.finish("done");
  }

  private mayRun(state: TaskState): boolean {
    return mayExecute(state, this.tenure.device.key);
  }

  private write(decide: (state: TaskState) => ChainDraft[] | undefined): Promise<boolean> {
    return this.tenure.write((state) => (this.mayRun(state) ? decide(state) : undefined));
  }

  /** Ends the run once its sub-agents have ended, and each call that never ran has a receipt that says so. */
  private async windDown(why: string, end: () => Promise<boolean>): Promise<boolean> {
    const { calls } = this.run;
    const unrun = calls.find(({ step, child }) => !child && step?.outcome !== "unknown");
    if (unrun) return this.gate.drop(unrun, why);
    return calls.every(({ child }) => !child || child.closed) && end();
  }

  /** A stop is confirmed only when nothing runs. */
  private stop(): Promise<boolean> {
    return this.windDown("the user stopped the task.", async () => {
      if (this.run.parent) return this.close("stopped");
      await this.tenure.quiet();
      return this.tenure.write(({ phase }) => (phase === "stopping" ? [halt("stopped")] : undefined));
    });
  }

  private interrupt(state: TaskState): Promise<boolean> {
    const cause = state.handoff ? "a handoff" : state.phase === "active" ? "a restart" : "a pause or a takeover";
    const reason = `It was cut short by ${cause}.`;
    return this.windDown(`the sub-agent was cut short by ${cause}.`, () => this.close("interrupted", reason));
  }

  /** Writes a sub-agent's close-out, and with it the parent's result unless a step has still to be settled. */
  private async close(outcome: Ctl<"close">["outcome"], reason?: string): Promise<boolean> {
    const { tenure, run } = this;
    await tenure.quiet(run);
    return tenure.write(() => {
      const closing = proven(tenure, run, closeOut(run, outcome, reason));
      return run.via && run.calls.length === 0 ? [closing, childsResult(run.via, run, closing)] : [closing];
    });
  }

  /** All that a closed sub-agent still does is a step that the user has told it to run again. */
  private async settle(signal: AbortSignal): Promise<boolean> {
    const call = this.run.calls.find(({ step, child }) => !child && step?.outcome !== "unknown");
    if (!call) return false;
    if (!call.retry) return this.gate.drop(call, "the sub-agent had ended.");
    return this.mayRun(this.tenure.state) && this.gate.pass(call, signal);
  }

  private async finish(as: "done" | "failed", reason?: string): Promise<boolean> {
    if (this.run.parent) return this.close(as, reason);
    await this.tenure.quiet();
    await this.write((state) => (received(state).length > 0 ? undefined : [halt(as, reason)]));
    return true;
  }

  /** A sub-agent fails instead, so that its parent can find another way. */
  private async pause(error: unknown): Promise<boolean> {
    const reason = this.tenure.host.masker.text(messageOf(error));
    if (this.run.parent) return this.windDown(reason, () => this.close("failed", reason));
    await this.tenure.quiet();
    return this.write(() => [halt("paused", reason)]);
  }

  /** A typed command is a task of one call, with no model behind it. */
  private command(state: TaskState): Promise<boolean> {
    const last = state.steps.at(-1);
    if (last) return this.finish(last.outcome === "ok" ? "done" : "failed");
    const calls = [{ id: EXEC, name: EXEC, arguments: "{}" }];
    return this.write(() => [{ kind: "reply", ctl: { calls: 1 }, body: { text: "", calls } }]);
  }

  private async think(signal: AbortSignal): Promise<boolean> {
    const { masker } = this.tenure.host;
    let reply: Reply;
    try {
      reply = await this.callModel(signal);
    } catch (error) {
      return signal.aborted || this.pause(error);
    }
    const { end, text, ...rest } = reply;
    const calls = rest.calls.map((call) => ({ ...call, arguments: masker.json(call.arguments) }));
    const draft: ChainDraft = {
      kind: "reply",
      ctl: { calls: calls.length, run: this.run.parent && this.run.id },
      body: { ...rest, text: masker.text(text), calls },
    };
    if (end === "refused")
      return this.finish(
        "failed",
        `The model declined to go on. Send it a reworded request. ${masker.text(text)}`.trim(),
      );
    await this.write(() => [draft]);
    if (end === "length" && calls.length === 0)
      return this.finish("failed", "The model's answer was cut off at its length limit. Tell it to continue.");
    return true;
  }

  private async callModel(signal: AbortSignal): Promise<Reply> {
    const { tenure, run } = this;
    const { device, host, task } = tenure;
    const bench = await tenure.bench(run);
    const [model, instructions] = await Promise.all([bench.model(), bench.instructions()]);
    const prompt = {
      system: host.masker.text(systemPrompt(tenure, run, instructions)),
      messages: await this.conversation.update(tenure.state),
      tools: specsFor(bench, run),
    };
    // A task shows one stream at a time, and a sub-agent's words are for its parent.
    if (run.parent) return model.reply(prompt, { signal, onRetry() {}, onText() {} });
    const open = () =>
      new Stream(device, host.masker, { task: task.id, after: currentStream(tenure.state) ?? tenure.term });
    let stream = open();
    const onRetry = () => {
      stream = open();
    };
    return model.reply(prompt, { signal, onRetry, onText: (text) => void stream.push(text, "model") });
  }
}

/** Calls go in order, but a row of delegations does not wait for one another. */
function nextCall({ calls }: Run): Call | undefined {
  const index = calls.findIndex(({ child }) => !child);
  const call = calls[index];
  return index === 0 || (call && index < MAX_PARALLEL_CHILDREN && nameOf(call) === DELEGATE.name) ? call : undefined;
}

/** The rest of a reply was planned before the user's instruction, so the model must think again first. */
function followsInstruction(call: Call): boolean {
  if (call.index === 0) return false;
  const siblings = lastReply(call.run)?.calls ?? [];
  return siblings.some(({ index, ask }) => index < call.index && ask?.state === "denied" && !!ask.decision?.body?.text);
}
