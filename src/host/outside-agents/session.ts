/** One agent process and its one session, as a queue of things for the loop to record. */
import {
  type ClientConnection,
  type CreateElicitationResponse,
  client,
  methods,
  type NewSessionResponse,
  ndJsonStream,
  PROTOCOL_VERSION,
  type PromptRequest,
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type SessionUpdate,
  type StopReason,
  type ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import { messageOf, Refusal } from "../../../sync/refusal";
import { oneLine, plain } from "../../task/plain";
import { Form, Request } from "./form";
import type { Launch } from "./launch";
import { Report } from "./report";

const START_MS = 120_000;
/** An agent that ignores a cancel for this long is ended. */
const CANCEL_MS = 10_000;
/** What it may say, and how many calls it may report, ahead of the history. */
const MAX_UNREAD_CHARS = 4_000_000;
const MAX_UNREAD_EVENTS = 10_000;
const KEPT_COMPLAINT_CHARS = 1000;
const MISSES_FILE = /no such file|not found|cannot (find|open)|read-only|ENOENT|EROFS/i;
const SHOW_MORE = "If the sandbox hides a file that it needs, list that under read or write in its [agents] table.";
const BY_KEY = /api.?key/i;
const AUTH_REQUIRED = RequestError.authRequired().code;

export type Event =
  | { is: "text"; text: string }
  | { is: "report"; report: Report }
  | { is: "form"; form: Form }
  | { is: "end"; reason: StopReason }
  | { is: "fault"; refusal: Refusal };

export class Session {
  readonly events: Event[] = [];
  /** From a prompt until the agent has answered it. */
  isWorking = false;
  /** Set once its whole process tree is dead. `ended` means that baton ended it. */
  gone: "ended" | "died" | undefined;
  private readonly reports = new Map<string, Report>();
  private readonly stop = new AbortController();
  private readonly connection: ClientConnection;
  private readonly exited: Promise<void>;
  private id = "";
  private complaint = "";
  private fault: Refusal | undefined;
  private unread = 0;
  private wake = () => {};
  private cancelling: Timer | undefined;

  constructor(
    private readonly title: string,
    launch: Launch,
    private readonly onActivity: () => void,
  ) {
    const toAgent = new TransformStream<Uint8Array, Uint8Array>();
    const fromAgent = new TextEncoderStream();
    const writer = fromAgent.writable.getWriter();
    this.connection = client({ name: "baton" })
      .onNotification(methods.client.session.update, ({ params }) => this.hear(params.update))
      .onRequest(methods.client.session.requestPermission, ({ params }) => this.permit(params))
      .onRequest(methods.client.elicitation.create, ({ params }) => this.elicit(params))
      .connect(ndJsonStream(toAgent.writable, fromAgent.readable));
    const output = async (text: string, source?: string) => {
      if (source === "stderr") this.complaint = (this.complaint + text).slice(-KEPT_COMPLAINT_CHARS);
      else await writer.write(text).catch((error) => this.fail(`sent what cannot be read (${messageOf(error)})`));
    };
    this.exited = launch.run(toAgent.readable, { signal: this.stop.signal, output }).then(
      ({ exit }) => this.close(`ended with status ${exit}`),
      (error) => this.close(`could not be run: ${messageOf(error)}`),
    );
  }

  /** Returns its title, with the version that it gives. */
  async open(cwd: string, mode: string | undefined, signal: AbortSignal): Promise<string> {
    const { agent } = this.connection;
    const timer = setTimeout(() => this.fail(`did not answer within ${START_MS / 1000} s`), START_MS);
    const abort = () => this.stop.abort();
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    try {
      const {
        protocolVersion,
        agentInfo,
        authMethods = [],
      } = await agent.request(methods.agent.initialize, {
        protocolVersion: PROTOCOL_VERSION,
        // `terminal_output` is no part of the protocol, but without it some agents never send a command's output.
        clientCapabilities: { elicitation: { form: {} }, _meta: { terminal_output: true } },
      });
      if (protocolVersion !== PROTOCOL_VERSION)
        throw new Error(`it speaks version ${protocolVersion} of the protocol, and baton version ${PROTOCOL_VERSION}`);
      const { sessionId, modes } = await this.create(
        cwd,
        authMethods.map(({ id }) => id).filter((id) => BY_KEY.test(id)),
      );
      this.id = sessionId;
      if (mode && modes) await agent.request(methods.agent.session.setMode, { sessionId, modeId: mode });
      return agentInfo ? `${this.title} (${oneLine(`${agentInfo.name} ${agentInfo.version}`, 80)})` : this.title;
    } catch (error) {
      const refusal = this.fault ?? this.refusalFor(error);
      await this.end();
      throw refusal;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    }
  }

  /** Some agents take a key from their environment only when told to. No way that opens a browser is tried. */
  private async create(cwd: string, ways: string[]): Promise<NewSessionResponse> {
    const { agent } = this.connection;
    try {
      return await agent.request(methods.agent.session.new, { cwd, mcpServers: [] });
    } catch (error) {
      if (!(error instanceof RequestError) || error.code !== AUTH_REQUIRED) throw error;
      for (const methodId of ways) {
        const [result] = await Promise.allSettled([agent.request(methods.agent.authenticate, { methodId })]);
        if (result.status === "fulfilled") return this.create(cwd, []);
      }
      throw error;
    }
  }

  prompt(text: string): void {
    this.isWorking = true;
    const request: PromptRequest = { sessionId: this.id, prompt: [{ type: "text", text }] };
    void this.connection.agent
      .request(methods.agent.session.prompt, request)
      .then(
        ({ stopReason }): Event => ({ is: "end", reason: stopReason }),
        (error): Event => ({ is: "fault", refusal: this.refusalFor(error) }),
      )
      // The updates that came before the answer are still on their way to their handler.
      .then((event) => setImmediate(() => this.gone || this.endTurn(event)));
  }

  cancel(): void {
    for (const report of this.reports.values()) if (report.permission) report.decide(false);
    this.cancelling ??= setTimeout(() => this.stop.abort(), CANCEL_MS);
    this.connection.agent.notify(methods.agent.session.cancel, { sessionId: this.id }).catch(() => this.stop.abort());
  }

  /** Returns when all that it started is dead. */
  end(): Promise<void> {
    this.stop.abort();
    return this.exited;
  }

  take(): Event | undefined {
    const event = this.events.shift();
    if (event?.is === "text") this.unread -= event.text.length;
    return event;
  }

  /** Whether the agent waits for the user. */
  get isAsking(): boolean {
    return this.events.some((event) => event.is === "form" || (event.is === "report" && event.report.permission));
  }

  /** The calls that seem to be running with no step to show for it. */
  get unrecorded(): Report[] {
    return [...this.reports.values()].filter(
      ({ stage, hasBegun, wasRefused }) => stage === "left" || (stage === "new" && hasBegun && !wasRefused),
    );
  }

  /** The calls that have begun, and that the history does not hold yet. */
  get ahead(): Report[] {
    const queued = this.events.flatMap((event) =>
      event.is === "report" && !event.report.permission ? event.report : [],
    );
    return this.gone ? queued : [...this.unrecorded, ...queued];
  }

  /** Waits for news, an abort, or that long. Returns false if the time ran out. It has one caller at a time. */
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
    if (report.stage !== "left") report.stage = "due";
    if (!this.awaits(report)) this.push({ is: "report", report });
  }

  awaits(report: Report): boolean {
    return this.events.some((event) => event.is === "report" && event.report === report);
  }

  private push(event: Event): void {
    const last = this.events.at(-1);
    if (event.is === "text") this.unread += event.text.length;
    if (event.is === "text" && last?.is === "text") last.text += event.text;
    else this.events.push(event);
    if (this.unread > MAX_UNREAD_CHARS || this.events.length > MAX_UNREAD_EVENTS) this.fail("sent without end");
    this.wake();
  }

  private hear(update: SessionUpdate): void {
    if (this.stop.signal.aborted && update.sessionUpdate === "agent_message_chunk") return;
    if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text")
      this.push({ is: "text", text: update.content.text });
    if (update.sessionUpdate !== "tool_call" && update.sessionUpdate !== "tool_call_update") return;
    const known = this.reports.get(update.toolCallId);
    if (known?.stage === "closed" && update.sessionUpdate === "tool_call_update") return;
    const report = this.note(update);
    // A call that was refused ends as failed. One that completed all the same belongs in the history.
    if (report.wasRefused && report.status === "failed") report.close();
    else if (report.isOver && (report.stage === "new" || report.stage === "left")) this.queue(report);
    if (!report.permission && report.hasBegun) this.onActivity();
    this.wake();
  }

  private note(update: ToolCallUpdate): Report {
    const known = this.reports.get(update.toolCallId);
    const report = known && known.stage !== "closed" ? known : new Report(update.toolCallId);
    this.reports.set(update.toolCallId, report);
    report.update(update);
    return report;
  }

  private permit({ toolCall, options }: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    const { promise, resolve } = Promise.withResolvers<RequestPermissionResponse>();
    const report = this.note({ ...toolCall, status: "pending" });
    if (report.permission) report.decide(false);
    report.permission = { options, answer: resolve };
    this.queue(report);
    this.wake();
    return promise;
  }

  private elicit(params: unknown): Promise<CreateElicitationResponse> {
    const { promise, resolve } = Promise.withResolvers<CreateElicitationResponse>();
    const request = Request.safeParse(params).data;
    const asker = this.reports.get(request?.toolCallId ?? "");
    // The question is its step.
    if (asker?.isQuestion && asker.stage === "new") asker.close();
    if (request) this.push({ is: "form", form: new Form(request, resolve) });
    else resolve({ action: "decline" });
    return promise;
  }

  private endTurn(event?: Event): void {
    clearTimeout(this.cancelling);
    this.cancelling = undefined;
    this.isWorking = false;
    for (const report of this.unrecorded) if (report.stage === "new") this.queue(report);
    if (event) this.push(event);
    this.wake();
  }

  private fail(what: string): void {
    const said = plain(this.complaint).trim();
    const words = said && ` Its last words: ${said}`;
    const fix = !this.id && MISSES_FILE.test(said) ? `\n${SHOW_MORE}` : "";
    this.fault ??= new Refusal(`${this.title} ${what}.${words}${fix}`);
    this.stop.abort();
  }

  private async close(what: string): Promise<void> {
    if (!this.stop.signal.aborted) this.fail(what);
    // Its last messages may not have reached their handlers yet.
    await new Promise(setImmediate);
    this.gone = this.fault ? "died" : "ended";
    this.connection.close();
    this.endTurn(this.fault && { is: "fault", refusal: this.fault });
  }

  private refusalFor(error: unknown): Refusal {
    const { code, data } = error instanceof RequestError ? error : { code: 0, data: undefined };
    const detail = data ? ` ${oneLine(JSON.stringify(data), 500)}` : "";
    const fix = code === AUTH_REQUIRED ? " Sign in with its own command, or set its key, then resume." : "";
    return new Refusal(`${this.title} failed: ${oneLine(messageOf(error), 500).replace(/\.$/, "")}${detail}.${fix}`);
  }
}
