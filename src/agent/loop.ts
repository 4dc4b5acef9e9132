/** The agent loop, one move at a time. Each move is chosen from the records alone, so it resumes after any crash. */
import { messageOf } from "../../sync/refusal";
import { currentStream } from "../task/live";
import { mayExecute } from "../task/ownership";
import type { Ctl } from "../task/records";
import { type Call, isCommand, runningSteps, type TaskState } from "../task/state";
import { ASK_USER, EXEC, specOf } from "./calls";
import type { Gate } from "./gate";
import { Stream } from "./output";
import type { Reply } from "./ports";
import { Conversation, systemPrompt } from "./prompt";
import type { ChainDraft, Tenure } from "./tenure";

const halt = (as: Ctl<"halt">["as"], reason?: string): ChainDraft => ({ kind: "halt", ctl: { as }, body: { reason } });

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
    private readonly gate: Gate,
  ) {
    this.conversation = new Conversation(tenure);
  }

  /** Returns false if there is nothing to do until the task changes. */
  async move(signal: AbortSignal): Promise<boolean> {
    const { tenure, gate } = this;
    const { state } = tenure;
    const [orphan] = runningSteps(state);
    if (orphan) return gate.recover(orphan);
    if (state.phase === "stopping") return this.stop(state);
    if (!this.mayRun(state)) return false;
    try {
      await tenure.bench();
    } catch (error) {
      return this.pause(error);
    }

    const [call] = state.calls;
    if (call?.step?.outcome === "unknown") return false;
    if (call && followsInstruction(state, call))
      return gate.drop(call, "the user denied an earlier step and gave an instruction.");
    if (call) return gate.pass(call, signal);
    if (isCommand(state)) return this.command(state);
    if (received(state).length > 0)
      return this.write((now) =>
        mayChangeInput(now) ? undefined : [{ kind: "use", ctl: { inputs: received(now) }, body: {} }],
      );
    return state.modelsTurn ? this.think(signal) : this.finish(halt("done"));
  }

  private mayRun(state: TaskState): boolean {
    return mayExecute(state, this.tenure.device.key);
  }

  private write(decide: (state: TaskState) => ChainDraft[] | undefined): Promise<boolean> {
    return this.tenure.write((state) => (this.mayRun(state) ? decide(state) : undefined));
  }

  /** A stop is confirmed only when nothing runs, and each call that never ran has a receipt that says so. */
  private async stop(state: TaskState): Promise<boolean> {
    const unrun = state.calls.find(({ step }) => step?.outcome !== "unknown");
    if (unrun) return this.gate.drop(unrun, "the user stopped the task.");
    await this.tenure.quiet();
    return this.tenure.write(({ phase }) => (phase === "stopping" ? [halt("stopped")] : undefined));
  }

  private async finish(ending: ChainDraft): Promise<boolean> {
    await this.tenure.quiet();
    await this.write((state) => (received(state).length > 0 ? undefined : [ending]));
    return true;
  }

  private async pause(error: unknown): Promise<boolean> {
    await this.tenure.quiet();
    return this.write(() => [halt("paused", this.tenure.host.masker.text(messageOf(error)))]);
  }

  /** A typed command is a task of one call, with no model behind it. */
  private command(state: TaskState): Promise<boolean> {
    const last = state.steps.at(-1);
    if (last) return this.finish(halt(last.outcome === "ok" ? "done" : "failed"));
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
      ctl: { calls: calls.length },
      body: { ...rest, text: masker.text(text), calls },
    };
    if (end === "refused")
      return this.finish(
        halt("failed", `The model declined to go on. Send it a reworded request. ${masker.text(text)}`.trim()),
      );
    await this.write(() => [draft]);
    if (end === "length" && calls.length === 0)
      return this.finish(halt("failed", "The model's answer was cut off at its length limit. Tell it to continue."));
    return true;
  }

  private async callModel(signal: AbortSignal): Promise<Reply> {
    const { tenure } = this;
    const { device, host, task } = tenure;
    const bench = await tenure.bench();
    const [model, instructions] = await Promise.all([bench.model(), bench.instructions()]);
    const prompt = {
      system: host.masker.text(systemPrompt(tenure, instructions)),
      messages: await this.conversation.update(tenure.state),
      tools: [...bench.tools, ASK_USER].map(specOf),
    };
    const open = () =>
      new Stream(device, host.masker, { task: task.id, after: currentStream(tenure.state) ?? tenure.term });
    let stream = open();
    const onRetry = () => {
      stream = open();
    };
    return model.reply(prompt, { signal, onRetry, onText: (text) => void stream.push(text, "model") });
  }
}

/** The rest of a reply was planned before the user's instruction, so the model must think again first. */
function followsInstruction(state: TaskState, call: Call): boolean {
  if (call.index === 0) return false;
  const siblings = state.timeline.findLast((item) => item.kind === "reply")?.calls ?? [];
  return siblings.some(({ index, ask }) => index < call.index && ask?.state === "denied" && !!ask.decision?.body?.text);
}
