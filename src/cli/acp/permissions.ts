/** Puts a task's open asks to the editor, and withdraws each one that is decided elsewhere or becomes void. */
import type { AgentContext, PermissionOption } from "@agentclientprotocol/sdk";
import { messageOf } from "../../../sync/refusal";
import { answerCommand, type Command } from "../../task/commands";
import { isPlan } from "../../task/plan";
import { type Ask, openAsks, type TaskState } from "../../task/state";
import { WORDING } from "../../task/wording";
import { PLAN_WORDING } from "../../task/wording/plan";
import { askedCall } from "./tool-calls";
import type { Updates } from "./updates";

const KINDS = { once: "allow_once", task: "allow_always", deny: "reject_once" } as const;
const VERDICTS = ["once", "task", "deny"] as const;

function optionsFor(ask: Ask, { language }: TaskState): PermissionOption[] {
  const ofPlan = PLAN_WORDING[language].choice;
  const names = isPlan(ask) ? { ...ofPlan, deny: ofPlan.back } : WORDING[language].choice;
  return VERDICTS.filter((verdict) => verdict !== "task" || ask.record.ctl.grantable).map((verdict) => ({
    optionId: verdict,
    name: names[verdict],
    kind: KINDS[verdict],
  }));
}

export class Permissions {
  /** By ask. */
  private readonly requests = new Map<string, AbortController>();

  constructor(
    private readonly session: { id: string; cwd: string; steer(command: Command): Promise<unknown> },
    private readonly client: AgentContext,
    private readonly updates: Updates,
  ) {}

  /** Call it before the task's newer items are shown, since those may be about the same calls. */
  withdrawClosed(state: TaskState): void {
    for (const [id, request] of this.requests) {
      const ask = state.asks.get(id);
      if (ask?.state === "open") continue;
      this.requests.delete(id);
      request.abort();
      // An editor that ignores the cancellation takes its buttons away when the call's status changes.
      const goesOn = ask?.state === "allowed" || ask?.state === "used" || ask?.call.step?.outcome === "running";
      const status = goesOn ? "in_progress" : "failed";
      if (ask) this.updates.send({ sessionUpdate: "tool_call_update", toolCallId: ask.call.id, status });
    }
  }

  requestOpen(state: TaskState): void {
    for (const ask of openAsks(state))
      if (ask.record.ctl.boundary !== null && !this.requests.has(ask.id)) void this.request(ask, state);
  }

  close(): void {
    for (const request of this.requests.values()) request.abort();
  }

  /** With no choice made in the editor, the ask stays open for the user's other devices. */
  private async request(ask: Ask, state: TaskState): Promise<void> {
    const { session } = this;
    const withdrawal = new AbortController();
    this.requests.set(ask.id, withdrawal);
    try {
      const { outcome } = await this.client.request(
        "session/request_permission",
        { sessionId: session.id, toolCall: askedCall(ask, session.cwd), options: optionsFor(ask, state) },
        { cancellationSignal: withdrawal.signal, stopWaitingOnCancel: true },
      );
      const verdict = VERDICTS.find((one) => outcome.outcome === "selected" && outcome.optionId === one);
      if (verdict && !withdrawal.signal.aborted) await session.steer({ kind: "decide", ask: ask.id, verdict });
    } catch (error) {
      if (!withdrawal.signal.aborted) this.updates.say(`${messageOf(error)}\n${answerCommand(state, ask)}`);
    }
  }
}
