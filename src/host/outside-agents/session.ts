/** One ACP session with an agent's process. It queues the agent's notifications and requests as events for the driver. */
import {
  type CreateElicitationResponse,
  client,
  methods,
  type PromptRequest,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type SessionUpdate,
  type StopReason,
  type ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import type { Refusal } from "../../../sync/refusal";
import { Form, FormRequest } from "../../task/form";
import { AgentProcess } from "./agent-process";
import { type Handshake, handshake } from "./handshake";
import type { Installed } from "./installed";
import type { Launch } from "./launch";
import { Report } from "./report";

const START_MS = 120_000;
/** An agent that ignores a cancel for this long is killed. */
const CANCEL_MS = 10_000;
/** Bounds on the queue. An agent that exceeds one is killed. */
const MAX_QUEUED_CHARS = 4_000_000;
const MAX_QUEUED_EVENTS = 10_000;

export type Event =
  | { is: "text"; text: string }
  | { is: "report"; report: Report }
  | { is: "form"; form: Form }
  | { is: "end"; reason: StopReason }
  | { is: "fault"; refusal: Refusal };

export interface SessionListener {
  /** The agent reports that a call is running. */
  onActivity(): void;
  /** The agent has changed its session mode since the handshake. */
  onMode(mode: string): void;
}

/** Gemini CLI reports a change of mode as a chunk of text. */
const MODE_AS_TEXT = /^\[MODE_UPDATE\] (\w+)$/;

/** The mode that this update reports, if it reports one. */
function modeIn(update: SessionUpdate): string | undefined {
  if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text")
    return MODE_AS_TEXT.exec(update.content.text)?.[1];
  if (update.sessionUpdate === "current_mode_update") return update.currentModeId;
  if (update.sessionUpdate !== "config_option_update") return undefined;
  const option = update.configOptions.find(({ category }) => category === "mode");
  return option?.type === "select" ? option.currentValue : undefined;
}

export class Session {
  readonly events: Event[] = [];
  /** True from a prompt until its response. */
  isWorking = false;
  /** Set once its whole process tree is dead. `ended` means that baton ended it. */
  gone: "ended" | "died" | undefined;
  private readonly reports = new Map<string, Report>();
  private readonly process: AgentProcess;
  private readonly closed: Promise<void>;
  private id = "";
  private queuedChars = 0;
  private wake = () => {};
  private cancelTimer: Timer | undefined;

  constructor(
    private readonly agent: Installed,
    readonly launch: Launch,
    private readonly listener: SessionListener,
  ) {
    this.process = new AgentProcess(agent, launch, (stream) =>
      client({ name: "baton" })
        .onNotification(methods.client.session.update, ({ params }) => this.onUpdate(params.update))
        .onRequest(methods.client.session.requestPermission, ({ params }) => this.onPermissionRequest(params))
        .onRequest(methods.client.elicitation.create, ({ params }) => this.onElicitation(params))
        .connect(stream),
    );
    this.closed = this.process.exited.then(() => this.onExit());
  }

  async open(cwd: string, signal: AbortSignal): Promise<Handshake> {
    const { process } = this;
    const timer = setTimeout(() => process.fail(`did not answer within ${START_MS / 1000} s`), START_MS);
    const abort = () => process.kill();
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    try {
      const result = await handshake(process.connection.agent, this.agent, cwd);
      this.id = result.sessionId;
      // The updates from before its mode was set are still on their way to their handler.
      await new Promise(setImmediate);
      process.isStarting = false;
      return result;
    } catch (error) {
      const refusal = process.fault ?? process.refusalFor(error);
      await this.end();
      throw refusal;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    }
  }

  prompt(text: string): void {
    this.isWorking = true;
    const request: PromptRequest = { sessionId: this.id, prompt: [{ type: "text", text }] };
    void this.process.connection.agent
      .request(methods.agent.session.prompt, request)
      .then(
        ({ stopReason }): Event => ({ is: "end", reason: stopReason }),
        (error): Event => ({ is: "fault", refusal: this.process.refusalFor(error) }),
      )
      // The updates that came before the answer are still on their way to their handler.
      .then((event) => setImmediate(() => this.gone || this.endTurn(event)));
  }

  cancel(): void {
    for (const report of this.reports.values()) if (report.permission) report.decide(false);
    this.cancelTimer ??= setTimeout(() => this.process.kill(), CANCEL_MS);
    this.process.connection.agent
      .notify(methods.agent.session.cancel, { sessionId: this.id })
      .catch(() => this.process.kill());
  }

  /** Kills the agent. Resolves once its whole process tree is dead. */
  end(): Promise<void> {
    this.process.kill();
    return this.closed;
  }

  take(): Event | undefined {
    const event = this.events.shift();
    if (event?.is === "text") this.queuedChars -= event.text.length;
    return event;
  }

  /** Whether the agent waits for the user. */
  get isAsking(): boolean {
    return this.events.some((event) => event.is === "form" || (event.is === "report" && event.report.permission));
  }

  /** The calls that seem to be running, and that have no running step. */
  get unrecorded(): Report[] {
    return [...this.reports.values()].filter(
      ({ stage, hasBegun, decision }) =>
        stage === "outlived" || (stage === "new" && hasBegun && decision !== "refused"),
    );
  }

  /** The calls that have begun, and that the history does not hold yet. */
  get inFlight(): Report[] {
    const queued = this.events.flatMap((event) =>
      event.is === "report" && !event.report.permission ? event.report : [],
    );
    return this.gone ? queued : [...this.unrecorded, ...queued];
  }

  /** Waits for an update, an abort or the timeout. Returns false on the timeout. Only one caller may wait at a time. */
  async changed(signal: AbortSignal, ms?: number): Promise<boolean> {
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const wake = () => resolve(true);
    const timer = ms === undefined ? undefined : setTimeout(resolve, ms, false);
    this.wake = wake;
    signal.addEventListener("abort", wake);
    if (signal.aborted) wake();
    return promise.finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
    });
  }

  queue(report: Report): void {
    if (report.stage !== "outlived") report.stage = "queued";
    if (!this.isQueued(report)) this.push({ is: "report", report });
  }

  isQueued(report: Report): boolean {
    return this.events.some((event) => event.is === "report" && event.report === report);
  }

  private push(event: Event): void {
    const last = this.events.at(-1);
    if (event.is === "text") this.queuedChars += event.text.length;
    if (event.is === "text" && last?.is === "text") last.text += event.text;
    else this.events.push(event);
    if (this.queuedChars > MAX_QUEUED_CHARS || this.events.length > MAX_QUEUED_EVENTS)
      this.process.fail("sent without end");
    this.wake();
  }

  private onUpdate(update: SessionUpdate): void {
    const mode = modeIn(update);
    if (mode !== undefined) {
      if (!this.process.isStarting) this.listener.onMode(mode);
      return;
    }
    if (this.process.isKilled && update.sessionUpdate === "agent_message_chunk") return;
    if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text")
      this.push({ is: "text", text: update.content.text });
    if (update.sessionUpdate !== "tool_call" && update.sessionUpdate !== "tool_call_update") return;
    const known = this.reports.get(update.toolCallId);
    if (known?.stage === "closed" && update.sessionUpdate === "tool_call_update") return;
    const report = this.upsert(update);
    // A call that was refused ends as failed. One that completed all the same belongs in the history.
    if (report.decision === "refused" && report.status === "failed") report.close();
    else if (report.isOver && (report.stage === "new" || report.stage === "outlived")) this.queue(report);
    if (!report.permission && report.hasBegun) this.listener.onActivity();
    this.wake();
  }

  private upsert(update: ToolCallUpdate): Report {
    const known = this.reports.get(update.toolCallId);
    const report = known && known.stage !== "closed" ? known : new Report(update.toolCallId);
    this.reports.set(update.toolCallId, report);
    report.update(update);
    return report;
  }

  private onPermissionRequest({ toolCall, options }: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    const { promise, resolve } = Promise.withResolvers<RequestPermissionResponse>();
    const report = this.upsert({ ...toolCall, status: "pending" });
    if (report.permission) report.decide(false);
    report.permission = { options, answer: resolve };
    this.queue(report);
    this.wake();
    return promise;
  }

  private onElicitation(params: unknown): Promise<CreateElicitationResponse> {
    const { promise, resolve } = Promise.withResolvers<CreateElicitationResponse>();
    const request = FormRequest.safeParse(params).data;
    const asker = this.reports.get(request?.toolCallId ?? "");
    // The question is recorded in place of the call that asks it.
    if (asker?.isQuestion && asker.stage === "new") asker.close();
    if (request) this.push({ is: "form", form: new Form(request, resolve) });
    else resolve({ action: "decline" });
    return promise;
  }

  private endTurn(event?: Event): void {
    clearTimeout(this.cancelTimer);
    this.cancelTimer = undefined;
    this.isWorking = false;
    for (const report of this.unrecorded) if (report.stage === "new") this.queue(report);
    if (event) this.push(event);
    this.wake();
  }

  private onExit(): void {
    const { fault, connection } = this.process;
    this.gone = fault ? "died" : "ended";
    connection.close();
    this.endTurn(fault && { is: "fault", refusal: fault });
  }
}
