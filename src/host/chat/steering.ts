/** What an account asks of one task: by a button, or by a reply to the task's message. */
import { Refusal } from "../../../sync/refusal";
import { awaitOwner } from "../../agent/device/await-owner";
import type { Tap } from "../../task/chat/buttons";
import { chatObjection } from "../../task/chat/limits";
import { hasPendingDecision, shownAsk, taskName, wholeText } from "../../task/chat/task-message";
import { type Command, parseLine } from "../../task/commands";
import { loosens, marksTrust } from "../../task/fold/apply-request";
import type { Upload } from "../../task/messages/screen";
import { accountOf, type Draft, type Rec, type RequestKind } from "../../task/records";
import type { Request, TaskState } from "../../task/state";
import { eventLine, waitingLine } from "../../task/view/status-lines";
import { WORDING } from "../../task/wording";
import { ASSISTANT_WORDING } from "../../task/wording/assistant";
import { CHAT_WORDING } from "../../task/wording/chat";
import type { Board } from "./board";
import type { Chat } from "./chat";
import type { Subject } from "./saved";

/** Covers a service's clock, which counts whole seconds, and small differences between clocks. */
const CLOCK_SLACK_MS = 5000;

const isRequest = (record: Rec): record is Request => record.parent === null;

/** A request has been written. `answered` settles once its owner has taken or refused it. */
export interface Asked {
  answered?: Promise<unknown>;
}

export class Steering {
  constructor(
    private readonly chat: Chat,
    private readonly board: Board,
  ) {}

  async tap(tap: Tap): Promise<Asked> {
    const { task } = tap;
    this.requireSeen(task);
    this.board.refresh(task);
    if (tap.act === "show") return this.showWhole(task);
    const command: Command = "ask" in tap ? { kind: "decide", ask: tap.ask, verdict: tap.act } : { kind: "stop" };
    const request = await this.request(task, command);
    return { answered: this.outcome(task, request) };
  }

  /** Text answers the question that its subject showed, or denies the card, if that is still open. Else it is input. */
  async reply(
    { task, ask: shown }: Omit<Subject, "message">,
    line: string,
    files: Upload[],
    at: number,
  ): Promise<Asked> {
    const { chat } = this;
    const { taskCache } = chat.line.device;
    this.requireSeen(task);
    this.requireSteering();
    let command = parseLine(line);
    if (command.kind === "send") {
      const ask = await taskCache.with(task, ({ state }) => shownAsk(state));
      const decides = ask && ask.id === shown && files.length === 0 && !command.now && !command.plan;
      const attachments = files.length > 0 ? await chat.line.attach(task, files) : undefined;
      command = decides
        ? { kind: "decide", ask: ask.id, verdict: ask.record.ctl.boundary === null ? "answer" : "deny", text: line }
        : { ...command, attachments, queue: true };
    }
    const request = await this.request(task, command, at);
    this.board.follow(task);
    return { answered: this.outcome(task, request).then((text) => chat.say(text, { task })) };
  }

  async showWhole(task: string): Promise<Asked> {
    const { chat } = this;
    this.requireSeen(task);
    await chat.line.device.taskCache.with(task, ({ state }) => {
      const text = wholeText(state);
      if (text.trim() === "") this.board.show(task);
      else chat.say(text, { task, ask: shownAsk(state)?.id });
    });
    return {};
  }

  requireSteering(): void {
    if (!this.chat.steers) throw new Refusal(WORDING[this.chat.saved.language].refused.role);
  }

  /** The same words for a private task as for one that does not exist. */
  private requireSeen(task: string): void {
    if (!this.chat.sees(task)) throw new Refusal(CHAT_WORDING[this.chat.saved.language].noTask);
  }

  /** `sentAt` is when the user wrote it. */
  private request(task: string, command: Command, sentAt = Infinity): Promise<string> {
    const { key, line } = this.chat;
    this.requireSteering();
    return line.device.taskCache.with(task, (loaded) =>
      line.device.request(task, command, undefined, (draft) => this.vet(loaded.state, draft, sentAt), key),
    );
  }

  /** Runs inside the write, so of two taps only one is stored. The owner checks again. */
  private vet(state: TaskState, draft: Draft<RequestKind>, sentAt: number): void {
    const { refused } = WORDING[state.language];
    if (draft.kind === "decision") {
      const { ask } = draft.ctl;
      const fate = state.asks.get(ask)?.state;
      if (fate === "void") throw new Refusal(refused.stale);
      if (fate !== "open" || hasPendingDecision(state, ask)) throw new Refusal(refused.decided);
    }
    const limit = chatObjection(state, draft);
    if (limit) throw new Refusal(CHAT_WORDING[state.language].limit[limit]);
    // A message may wait at the service for a day, and must not undo a stop or a /safe that its writer had not seen.
    const isOvertaken = state.timeline
      .flatMap((item) => (item.kind === "event" && isRequest(item.record) ? item.record : []))
      .some((later) => marksTrust(later) && accountOf(later) !== this.chat.key && later.at > sentAt + CLOCK_SLACK_MS);
    const mayUndo = draft.kind === "resume" || (draft.kind === "input" ? state.phase === "stopped" : loosens(draft));
    if (isOvertaken && mayUndo && draft.kind !== "decision") throw new Refusal(refused.outdated);
  }

  /** What the owner did with a request, in the words of the task's timeline. Throws its refusal. */
  private outcome(id: string, request: string): Promise<string> {
    const { device } = this.chat.line;
    return device.taskCache.with(id, async (task) => {
      const isTaken = await awaitOwner(device, task, request);
      const [{ state }, presence] = [task, device.presence()];
      const item = state.timeline.findLast((each) => each.kind === "event" && each.record.hash === request);
      const event = item?.kind === "event" && eventLine(state, item.record, presence);
      const sent = ASSISTANT_WORDING[state.language].sent(taskName(state));
      if (!isTaken) return `${sent} (${waitingLine(state.language, presence, state.term.owner)})`;
      return event ? `${taskName(state)}\n${event}` : sent;
    });
  }
}
