/** The agent loop, one move at a time. Each move is chosen from the records alone, so it resumes after any crash. */

import { messageOf } from "../../../sync/refusal";
import { awaitsBudget, budgetPause, hasTokensLeft, stepsLeft } from "../../task/budget";
import { PAUSING_COMPACTIONS } from "../../task/context/no-progress";
import { PAUSING_ROUNDS } from "../../task/context/repetition";
import { closeOut } from "../../task/delegation";
import { isOver } from "../../task/fold/runs";
import { isHook } from "../../task/hooks";
import { agentOf } from "../../task/outside-agent";
import { mayExecute } from "../../task/ownership";
import { oneLine } from "../../task/plain";
import { limitOn } from "../../task/policy/policy";
import type { Ctl, Rec } from "../../task/records";
import { isReminder } from "../../task/scheduled-run";
import { setUpDraft } from "../../task/set-up";
import {
  branchOf,
  compactsAtRest,
  folderOf,
  isCommand,
  isForgotten,
  type Run,
  runningIn,
  runningSteps,
  type Step,
  type TaskState,
  titleOf,
} from "../../task/state";
import { HOOK_WORDING } from "../../task/wording/hooks";
import { PLAN_WORDING } from "../../task/wording/plan";
import { RUNAWAY_WORDING } from "../../task/wording/runaway";
import { childResult } from "../gate/delegate";
import { StepExecutor } from "../gate/execute";
import { Gate } from "../gate/gate";
import { EXEC } from "../gate/plan-call";
import { endingInPlan } from "../gate/plan-tools";
import { signedByRun } from "../gate/step-records";
import type { Hooks, Reply, Toolbox } from "../ports";
import type { ChainDraft, OwnedTerm } from "../term";
import { hooksDue } from "./hooks";
import { goalExpansion, inputUse } from "./input";
import { ModelTurn, type Thought } from "./model-turn";
import { causeOfInterruption, followsInstruction, mayChangeInput, nextCall, received, reviewDue } from "./next-move";
import { endAgent, recordAgentReply } from "./outside-agent-turn";

type End = Ctl<"halt">["as"];

const REWORD = "Send it a reworded request.";
const CONTINUE = "Tell it to continue.";

const halt = (as: End, reason?: string): ChainDraft => ({ kind: "halt", ctl: { as }, body: { reason } });

export class Loop {
  private readonly modelTurn: ModelTurn;
  private readonly execution: StepExecutor;
  private readonly gate: Gate;
  private isSetUp = false;
  /** The last step after which the branch was looked at. */
  private branchSeenAfter: Step | undefined;

  constructor(
    private readonly owned: OwnedTerm,
    private readonly run: Run,
    isOnHold: () => boolean,
  ) {
    this.execution = new StepExecutor(owned);
    this.gate = new Gate(owned, this.execution, isOnHold);
    this.modelTurn = new ModelTurn(owned, run);
  }

  /** Returns false if there is nothing to do until the task changes. */
  async move(signal: AbortSignal): Promise<boolean> {
    const { owned, run, gate } = this;
    const { state } = owned;
    const [orphan] = runningIn(run);
    if (orphan) return this.execution.recover(orphan);
    for (const call of run.calls) {
      const { child } = call;
      const closed = child && isOver(child) && child.closed;
      if (closed) return owned.write(() => [childResult(call, child, closed)]);
    }
    if (run.closed) return this.settle(signal);
    if (state.phase === "stopping") return this.stop();
    if (state.isInterrupting) return this.yieldToUser(signal);
    const mayGoOn = this.mayRun(state) || awaitsBudget(state);
    if (run.parent && !(mayGoOn && owned.keys.has(run.id))) return this.interrupt(state);
    if (!run.parent && state.compacting && (compactsAtRest(state) || (this.mayRun(state) && run.calls.length === 0)))
      return this.compact(state.compacting, signal);
    if (!this.mayRun(state)) return false;
    if (isReminder(state)) return this.write(() => [halt("done")]);
    let toolbox: Toolbox;
    try {
      toolbox = await owned.toolbox(run);
    } catch (error) {
      return this.pause(error);
    }
    if (await this.noteBranch()) return true;
    if (state.terms.length > 1 && !run.parent && !this.isSetUp && (await this.setUp())) return true;

    if (run.haltedBy && !run.calls.some(isHook))
      return this.pause(HOOK_WORDING[state.language].halted(run.haltedBy.body?.hook?.reason ?? "").trim());
    if (toolbox.hooks && !isCommand(state) && (await this.openHooks(toolbox.hooks))) return true;
    if (run.calls.length > 0) {
      const call = nextCall(run);
      if (!call || call.step?.outcome === "unknown") return false;
      if (!isHook(call) && followsInstruction(call))
        return gate.drop(call, "the user denied an earlier step and gave an instruction.");
      return stepsLeft(state) > 0 ? gate.pass(call, signal) : this.outOfBudget();
    }
    if (isCommand(state)) return this.command(state);
    const goal = run.parent ? [] : await goalExpansion(owned, signal);
    if (goal.length > 0) return signal.aborted || this.write(() => goal);
    if (!run.parent && received(state).length > 0 && !toolbox.driver?.holdsInput())
      return this.write(await inputUse(owned, signal));
    if (!run.modelsTurn) return this.finish("done");
    if (agentOf(state, run)) return this.agentTurn(signal);
    const wanted = reviewDue(state, run);
    return wanted === undefined ? this.think(signal) : this.review(wanted);
  }

  /** Before a handoff. Returns false once the run has no outside agent left, and no call that only that one could make. */
  leave(): Promise<boolean> {
    return endAgent(this.owned, this.run, this.gate, "the task was handed off.");
  }

  /** Once in a term. An outside agent runs its own commands, and a read-only task could install nothing. */
  private async setUp(): Promise<boolean> {
    const { host, state, masker } = this.owned;
    const { calls, modelsTurn } = this.run;
    const hasWork = calls.length > 0 || modelsTurn || received(state).length > 0;
    if (!hasWork || calls.some(({ step, child }) => child || step?.outcome === "unknown")) return false;
    if (limitOn(state.trust, "edit") || limitOn(state.trust, "run")) return false;
    const command = !state.term.setup && !agentOf(state, this.run) && (await host.mover()).setupOf?.(state);
    this.isSetUp = !command;
    return !!command && this.write((now) => (now.term.setup ? undefined : [setUpDraft(now, masker.text(command))]));
  }

  /** Any command that may write may have checked out another branch. */
  private async noteBranch(): Promise<boolean> {
    const { host, state } = this.owned;
    const last = this.run.steps.at(-1);
    if (
      !host.branch ||
      !last?.receipt ||
      last === this.branchSeenAfter ||
      !last.intent?.ctl.boundaries.some((one) => one === "run" || one === "host")
    )
      return false;
    this.branchSeenAfter = last;
    const name = await host.branch(folderOf(state));
    return name !== branchOf(state) && this.write(() => [{ kind: "branch", ctl: { ignorable: true }, body: { name } }]);
  }

  private mayRun(state: TaskState): boolean {
    return mayExecute(state, this.owned.device.key);
  }

  private write(decide: (state: TaskState) => ChainDraft[] | undefined): Promise<boolean> {
    return this.owned.write((state) => (this.mayRun(state) ? decide(state) : undefined));
  }

  /** Returns whether any were due, even if the task has changed so that they could not be written. */
  private async openHooks(hooks: Hooks): Promise<boolean> {
    const due = await hooksDue(hooks, this.owned.state, this.run).catch((error) => ({ error }));
    if (due) await ("error" in due ? this.pause(due.error) : this.write(() => [due]));
    return !!due;
  }

  /** Ends the run once its sub-agents have ended, and each call that never ran has a receipt that says so. */
  private async windDown(why: string, end: () => Promise<boolean>): Promise<boolean> {
    if (await endAgent(this.owned, this.run, this.gate, why)) return true;
    const { calls } = this.run;
    const unrun = calls.find(({ step, child }) => !child && step?.outcome !== "unknown");
    if (unrun) return this.gate.drop(unrun, why);
    return calls.every(({ child }) => !child || child.closed) && end();
  }

  /** A stop is confirmed only when nothing runs. */
  private stop(): Promise<boolean> {
    return this.windDown("the user stopped the task.", async () => {
      if (this.run.parent) return this.close("stopped");
      await this.owned.closeToolbox();
      return this.owned.write(({ phase }) => (phase === "stopping" ? [halt("stopped")] : undefined));
    });
  }

  /** Like a stop, but the task goes on with the input that waits. With none it pauses, and its servers go on. */
  private yieldToUser(signal: AbortSignal): Promise<boolean> {
    const { owned, run } = this;
    return this.windDown("the user interrupted.", async () => {
      if (run.parent) return this.close("stopped");
      if (agentOf(owned.state, run)) await owned.closeToolbox();
      else if (received(owned.state).length === 0) await owned.rest();
      const use = await inputUse(owned, signal);
      return owned.write((state) => {
        const inputs = received(state);
        const isComing = [...state.pending.values()].some(({ kind }) => kind === "input");
        if (!state.isInterrupting || mayChangeInput(state) || (isComing && inputs.length === 0)) return undefined;
        if (inputs.length > 0) return use(state);
        const reason = PLAN_WORDING[state.language].whatNext;
        return [{ kind: "halt", ctl: { as: "paused", interrupted: true }, body: { reason } }];
      });
    });
  }

  private async review(wanted: string): Promise<boolean> {
    try {
      const call = await (await import("./review")).reviewCall(this.owned, wanted);
      return await this.write(() => [call]);
    } catch (error) {
      return this.pause(error);
    }
  }

  private interrupt(state: TaskState): Promise<boolean> {
    const cause = causeOfInterruption(state, this.run, this.owned.keys.has(this.run.id));
    const reason = `It was cut short by ${cause}.`;
    return this.windDown(`the sub-agent was cut short by ${cause}.`, () => this.close("interrupted", reason));
  }

  /** Writes a sub-agent's close-out, and with it the parent's result unless a step has still to be settled. */
  private async close(outcome: Ctl<"close">["outcome"], reason?: string): Promise<boolean> {
    const { owned, run } = this;
    await owned.closeToolbox(run);
    return owned.write(() => {
      const closing = signedByRun(owned, run, closeOut(run, outcome, reason));
      return run.via && run.calls.length === 0 ? [closing, childResult(run.via, run, closing)] : [closing];
    });
  }

  /** All that a closed sub-agent still does is a step that the user has told it to run again. */
  private async settle(signal: AbortSignal): Promise<boolean> {
    const call = this.run.calls.find(({ step, child }) => !child && step?.outcome !== "unknown");
    if (!call) return false;
    if (!call.retry) return this.gate.drop(call, "the sub-agent had ended.");
    return this.mayRun(this.owned.state) && this.gate.pass(call, signal);
  }

  /** `advice` is for the user. Nobody can send a sub-agent anything. */
  private async finish(as: "done" | "failed", why?: string, advice = ""): Promise<boolean> {
    if (this.run.parent) return this.close(as, why);
    const reason = why && `${why} ${advice}`.trim();
    await (as === "done" ? this.owned.rest() : this.owned.closeToolbox());
    await this.write((state) => (received(state).length > 0 ? undefined : [halt(as, reason)]));
    return true;
  }

  /** A sub-agent fails instead, so that its parent can find another way. */
  private async pause(error: unknown): Promise<boolean> {
    const reason = this.owned.masker.text(messageOf(error));
    if (this.run.parent) return this.windDown(reason, () => this.close("failed", reason));
    await this.owned.closeToolbox();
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
    if (!hasTokensLeft(this.owned.state)) return this.outOfBudget();
    const { rounds, weight } = this.modelTurn.context.repetition;
    if (weight >= PAUSING_ROUNDS) return this.outOfLoop(rounds);
    if (this.modelTurn.context.progress.idleCompactions >= PAUSING_COMPACTIONS) return this.outOfProgress();
    let thought: Thought;
    try {
      thought = await this.modelTurn.think(signal);
    } catch (error) {
      return signal.aborted || this.pause(error);
    }
    if (thought.end === "refused")
      return this.finish("failed", "The model declined to go on.", `${REWORD} ${thought.draft.body.text}`);
    await this.write((state) => [
      thought.end === "finished" && received(state).length === 0
        ? endingInPlan(state, this.run, thought.draft)
        : thought.draft,
    ]);
    if (thought.end === "length" && thought.draft.ctl.calls === 0)
      return this.finish("failed", "The model's answer was cut off at its length limit.", CONTINUE);
    return true;
  }

  private async agentTurn(signal: AbortSignal): Promise<boolean> {
    let end: Reply["end"];
    try {
      end = await recordAgentReply(this.owned, this.run, signal);
    } catch (error) {
      return signal.aborted || this.pause(error);
    }
    if (end === "refused") return this.finish("failed", "The agent declined to go on.", REWORD);
    return end === "finished" || this.finish("failed", "The agent reached a limit of its own.", CONTINUE);
  }

  private async compact(request: Rec<"compact">, signal: AbortSignal): Promise<boolean> {
    const draft = await this.modelTurn.compactAsTold(request, signal);
    return signal.aborted || this.owned.write((state) => (state.handoff || isForgotten(state) ? undefined : [draft]));
  }

  /** Waits for the steps that other runs have begun. The gate lets no more begin. */
  private async outOfBudget(): Promise<boolean> {
    const { owned } = this;
    if (runningSteps(owned.state).length > 0) return false;
    await Promise.all(
      owned.state.activeRuns.map((run) => (run === this.run ? owned.closeToolbox(run) : owned.endProcesses(run))),
    );
    return this.write((state) =>
      stepsLeft(state) > 0 || runningSteps(state).length > 0 ? undefined : [budgetPause(state)],
    );
  }

  private outOfLoop(rounds: number): Promise<boolean> {
    const last = this.run.steps.at(-1);
    const step = last ? `${last.tool} ${oneLine(titleOf(last), 80)}` : "";
    return this.pauseLooping(
      RUNAWAY_WORDING[this.owned.state.language].looping(rounds, step),
      `It repeated the same call with the same result ${rounds} times (${step}).`,
    );
  }

  private outOfProgress(): Promise<boolean> {
    return this.pauseLooping(
      RUNAWAY_WORDING[this.owned.state.language].noProgress(PAUSING_COMPACTIONS),
      "Its context kept filling up with results that it had seen before. Give it a smaller part of the job.",
    );
  }

  /** A sub-agent fails instead, and its parent is told `forParent`. */
  private async pauseLooping(reason: string, forParent: string): Promise<boolean> {
    if (this.run.parent) return this.close("failed", forParent);
    await this.owned.closeToolbox();
    await this.write((state) =>
      received(state).length > 0 ? undefined : [{ kind: "halt", ctl: { as: "paused", loop: true }, body: { reason } }],
    );
    return true;
  }
}
