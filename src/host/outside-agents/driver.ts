/**
 * Takes the model's place in a run that an outside agent does. It turns the session's events into replies: the agent's
 * start, each permission request and each reported call become a tool call, so that the gate, the cards and the
 * receipts work as in any other run. It also ends an agent that acts without the approval that it was to ask for.
 */
import { Refusal } from "../../../sync/refusal";
import { ASK_USER } from "../../agent/gate/plan-call";
import type { Driver, DriverIO, Reply, Tool } from "../../agent/ports";
import type { AgentAccess } from "../../task/boundary";
import type { Form } from "../../task/form";
import { START, wasCutOff } from "../../task/outside-agent";
import type { ToolCall } from "../../task/records";
import type { Call, Run, TaskState } from "../../task/state";
import { listed } from "../../task/view/environment-change";
import { OUTSIDE_AGENT_WORDING } from "../../task/wording/outside-agent";
import type { ToolContext } from "../home/tool-context";
import type { Shell } from "../shell/shell";
import { ChangeAttribution } from "./change-attribution";
import type { Installed } from "./installed";
import { decisionText, nextPrompt } from "./next-prompt";
import { type Report, TOOLS } from "./report";
import type { Event, Session } from "./session";
import { RESULT, recordedCall, StepArguments, toolCall, toolCallFor } from "./step-arguments";
import { StepPlanner } from "./step-planner";
import { isUnapproved } from "./unapproved-step";

/** Agents announce a command just before they ask about it. One that has not asked after this long is running. */
const GRACE_MS = 1500;
const MAX_REPLY_CHARS = 1_000_000;
const MAX_LAST_CALLS = 1000;

const calling = (call: ToolCall, text = ""): Reply => ({ text, calls: [call], end: "finished" });

/** The steps with which this daemon started an agent. */
const starts = new WeakSet<Call>();

export class AgentDriver implements Driver {
  readonly tools: Tool[];
  private readonly attribution: ChangeAttribution;
  private session: Session | undefined;
  /** The session's start was approved on the understanding that it asks before it acts. */
  private mustAsk = false;
  /** The outcome of this driver's last start, as far as the next one depends on it. */
  private lastStart: "planned" | "lostMode" | undefined;
  /** The reports behind the last reply's calls, by call id. */
  private readonly issued = new Map<string, Report>();
  private form: Form | undefined;
  /** How many items of the run's timeline the session has been sent. Unset until its first prompt. */
  private sentItems: number | undefined;
  /** The prompt to send once the turn that it cancelled has ended. */
  private queuedPrompt: string | undefined;
  /** The turn's final text, held back so that it is recorded after the unreported changes. */
  private finalText = "";
  /** Unreported changes are looked for once before each event, since the agent may never stop making them. */
  private checkedEvent: Event | undefined;
  private isMidTurn = false;

  /** `admit` throws a `Refusal` if the agent cannot be held to the task's constraints as they are now. */
  constructor(
    private readonly agent: Installed,
    private readonly run: Run,
    private readonly place: ToolContext,
    private readonly shell: Shell,
    private readonly admit: (state: TaskState) => AgentAccess,
  ) {
    this.attribution = new ChangeAttribution(place, () => this.inFlight());
    const planner = new StepPlanner(agent, place, shell, this.attribution, {
      admit,
      session: () => this.session,
      reportFor: (call) => this.issued.get(recordedCall(call)?.id ?? ""),
      inFlight: () => this.inFlight(),
      onStart: (call, session, mustAsk) => {
        starts.add(call);
        [this.session, this.mustAsk, this.isMidTurn] = [session, mustAsk, false];
        [this.sentItems, this.queuedPrompt, this.form] = [undefined, undefined, undefined];
      },
      onModeLost: () => {
        this.lastStart = "lostMode";
      },
    });
    const tool = (name: string): Tool<StepArguments> => ({
      name,
      description: "",
      schema: StepArguments,
      plan: async (args, state, call) => {
        if (name !== START) return planner.step(name, args, state, call);
        this.lastStart = "planned";
        return planner.start(args, state, call);
      },
    });
    this.tools = [START, RESULT, ...new Set(Object.values(TOOLS))].map(tool);
  }

  holdsInput(): boolean {
    return this.isMidTurn && !this.session?.gone && !decisionText(this.run, "denied");
  }

  async reply(state: TaskState, io: DriverIO): Promise<Reply> {
    const { session, run } = this;
    if (!session) return this.startCall(state);
    // The next start finds the same step in the history, and asks for `run`.
    if (this.actedUnapproved(state)) await session.end();
    if (!session.gone) {
      await this.attribution.resumeAgent();
      const prompt = this.place.masker.text(await nextPrompt(state, run, this.sentItems, io, session.launch.note));
      this.answerOpenRequests();
      if (prompt && this.isMidTurn) {
        this.queuedPrompt = [this.queuedPrompt, prompt].filter(Boolean).join("\n\n");
        if (session.isWorking) session.cancel();
      } else if (prompt) this.prompt(session, prompt);
      this.sentItems = run.timeline.length;
    }
    return this.nextReply(session, state, io);
  }

  async end(state: TaskState): Promise<ToolCall[]> {
    await this.quiet();
    const events = this.session?.events.splice(0) ?? [];
    const reports = events.flatMap((event) => (event.is === "report" && !event.report.permission ? event.report : []));
    if (reports.length > 0) return reports.slice(0, MAX_LAST_CALLS).map((report) => this.issue(report, state));
    const unreported = await this.unreportedChanges(state);
    return unreported ? [unreported] : [];
  }

  async quiet(): Promise<void> {
    await this.session?.end();
    await this.shell.quiet();
    await this.attribution.suspendAgent();
  }

  private actedUnapproved(state: TaskState): boolean {
    const last = this.run.steps.at(-1);
    return this.mustAsk && !!last && isUnapproved(last, state.trust, this.place.workspace);
  }

  private startCall(state: TaskState): Reply {
    const { run, agent, lastStart } = this;
    const words = OUTSIDE_AGENT_WORDING[state.language];
    const last = run.steps.at(-1);
    if (lastStart === "planned" && last?.tool === START && last.outcome !== "ok")
      throw new Refusal(last.receipt?.body?.output ?? `${agent.title} did not start.`);
    if (wasCutOff(state, run, (start) => starts.has(start)))
      return calling(toolCall("tool", { title: words.lost(agent.title) }));
    this.admit(state);
    const lacksMode = lastStart === "lostMode" || undefined;
    return calling(toolCall(START, { title: words.start(agent.title), lacksMode }));
  }

  /** Reads the session's events until there is a call to make or the turn ends. */
  private async nextReply(session: Session, state: TaskState, { signal, onText }: DriverIO): Promise<Reply> {
    let text = this.finalText;
    this.finalText = "";
    for (;;) {
      if (signal.aborted) {
        await session.end();
        signal.throwIfAborted();
      }
      const question = session.gone ? undefined : this.form?.question;
      if (question) {
        await this.attribution.suspendAgent();
        return calling(toolCall(ASK_USER.name, { question }), text);
      }
      const [head] = session.events;
      const isPause = head?.is === "end" || (head?.is === "report" && head.report.permission);
      const unreported = isPause && head !== this.checkedEvent && (await this.unreportedChanges(state));
      this.checkedEvent = head;
      if (unreported && head?.is === "end") [this.finalText, text] = [text, ""];
      if (unreported) return calling(unreported, text);
      const event = session.take();
      if (event?.is === "fault") throw event.refusal;
      if (event?.is === "form") this.form = event.form;
      else if (event?.is === "report") {
        if (!(session.gone && event.report.permission) && !this.wasCancelled(event.report))
          return calling(this.issue(event.report, state), text);
      } else if (event?.is === "text") {
        text += event.text;
        onText(event.text);
        if (text.length > MAX_REPLY_CHARS)
          throw new Refusal(`${this.agent.title} wrote over ${MAX_REPLY_CHARS} characters in one go, so it was ended.`);
      } else if (event && this.queuedPrompt) this.prompt(session, this.queuedPrompt);
      else if (event) {
        this.isMidTurn = false;
        const isCut = event.reason === "max_tokens" || event.reason === "max_turn_requests";
        return { text, calls: [], end: event.reason === "refusal" ? "refused" : isCut ? "length" : "finished" };
      } else if (session.gone) {
        await this.quiet();
        this.session = undefined;
        return { ...this.startCall(state), text };
      } else {
        const [running] = session.unrecorded.filter(({ stage, tool }) => stage === "new" && tool === "bash");
        if (!(await session.changed(signal, running && GRACE_MS)) && running) session.queue(running);
      }
    }
  }

  /** A step for the changes that no call accounts for. Left to the next step, they would seem to have had its approval. */
  private async unreportedChanges({ language }: TaskState): Promise<ToolCall | undefined> {
    const paths = this.inFlight().length > 0 ? [] : await this.attribution.unattributed();
    // A call that was reported during the scan may be their author.
    if (paths.length === 0 || this.inFlight().length > 0) return undefined;
    const title = OUTSIDE_AGENT_WORDING[language].unreported(listed(paths));
    return toolCall("edit", { title, ok: true, seen: true });
  }

  /** Whether this is a permission request that a cancel has answered, so that there is nothing to record. */
  private wasCancelled(report: Report): boolean {
    if (report.stage === "closed") return true;
    if (report.permission || report.decision !== "refused" || report.status === "completed") return false;
    report.stage = "new";
    return true;
  }

  private issue(report: Report, state: TaskState): ToolCall {
    const call = toolCallFor(report, state.language, this.place);
    report.stage = "queued";
    this.issued.set(call.id, report);
    return call;
  }

  /** Rejects each permission request that the gate did not let through, and passes on the answer to a question. */
  private answerOpenRequests(): void {
    for (const report of this.issued.values()) {
      if (!report.permission || report.stage !== "queued" || this.session?.isQueued(report)) continue;
      report.decide(false);
      report.stage = "new";
    }
    this.issued.clear();
    this.form?.answer(decisionText(this.run, "answered"));
  }

  private prompt(session: Session, text: string): void {
    this.queuedPrompt = undefined;
    this.isMidTurn = true;
    session.prompt(text);
  }

  private inFlight(): Report[] {
    const issued = [...this.issued.values()].filter(({ stage, permission }) => stage === "queued" && !permission);
    return [...issued, ...(this.session?.inFlight ?? [])];
  }
}
