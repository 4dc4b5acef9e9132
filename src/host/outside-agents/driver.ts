/**
 * Stands in for a run's model. Starting the agent, each permission that it asks for and each call that it reports
 * becomes a tool call, so the gate, the cards and the receipts are those of any other run.
 */
import { Refusal } from "../../../sync/refusal";
import { ASK_USER } from "../../agent/gate/plan-call";
import type { Driver, DriverIO, Plan, Reply, Result, StepContext, Tool } from "../../agent/ports";
import { canWrite } from "../../task/changes";
import { isUnderWay } from "../../task/context/outside-agent-brief";
import { needToStart, type Outsider, START, wasCutOff } from "../../task/outside-agent";
import { commandLine } from "../../task/plain";
import { judge } from "../../task/policy/policy";
import type { ToolCall } from "../../task/records";
import type { Call, Run, TaskState } from "../../task/state";
import { listed } from "../../task/view/environment-change";
import { OUTSIDER_WORDING } from "../../task/wording/outsider";
import type { ToolContext } from "../home/tool-context";
import type { Shell } from "../shell/shell";
import { follow, UNKNOWN } from "./await-report";
import { callFor, callOf, RESULT, Told } from "./call-record";
import { Footprints } from "./change-attribution";
import type { Form } from "./form";
import type { Installed } from "./installed";
import { launchOf } from "./launch";
import { boundaryOf, Scales } from "./need";
import { newsOf, wordsIn } from "./pending-input";
import { type Report, TOOLS } from "./report";
import { type Event, Session } from "./session";

/** Agents announce a command just before they ask about it. One that has not asked after this long is running. */
const GRACE_MS = 1500;
const MAX_REPLY_CHARS = 1_000_000;
const MAX_LAST_CALLS = 1000;

const calling = (call: ToolCall, text = ""): Reply => ({ text, calls: [call], end: "finished" });

/** The steps with which this daemon started an agent. */
const starts = new WeakSet<Call>();

export class AgentDriver implements Driver {
  readonly tools: Tool[];
  private readonly scales: Scales;
  private readonly footprints: Footprints;
  private session: Session | undefined;
  /** What the last reply's calls stand for. */
  private readonly handed = new Map<string, Report>();
  private form: Form | undefined;
  /** How much of the run's timeline the session has been told. Unset until its first prompt. */
  private told: number | undefined;
  /** The user's words, while the turn that they interrupt winds down. */
  private next: string | undefined;
  /** Its last words, held back so that they stay last. */
  private said = "";
  /** The event before which its quiet changes were last looked for. It may never stop making them. */
  private searched: Event | undefined;
  private isMidTurn = false;
  private wasPlanned = false;

  /** `admit` throws a `Refusal` if the agent cannot be held to the task's constraints as they are now. */
  constructor(
    private readonly agent: Installed,
    private readonly run: Run,
    private readonly place: ToolContext,
    private readonly shell: Shell,
    private readonly admit: (state: TaskState) => Outsider,
  ) {
    this.scales = new Scales(place, shell);
    this.footprints = new Footprints(place);
    const tool = (name: string): Tool<Told> => ({
      name,
      description: "",
      schema: Told,
      parallel: name === TOOLS.read || name === TOOLS.search || name === TOOLS.fetch,
      plan: async (told, state, call) =>
        name === START ? this.noting(this.planStart(told, state, call)) : this.planStep(name, told, state, call),
    });
    this.tools = [START, RESULT, ...new Set(Object.values(TOOLS))].map(tool);
  }

  holdsInput(): boolean {
    return this.isMidTurn && !this.session?.gone && !wordsIn(this.run, "denied");
  }

  async reply(state: TaskState, io: DriverIO): Promise<Reply> {
    const { session, run } = this;
    if (!session) return this.begin(state);
    if (!session.gone) {
      await this.footprints.attend();
      const words = this.place.masker.text(await newsOf(state, run, this.told, io));
      this.answer();
      if (words && this.isMidTurn) {
        this.next = [this.next, words].filter(Boolean).join("\n\n");
        if (session.isWorking) session.cancel();
      } else if (words) this.prompt(session, words);
      this.told = run.timeline.length;
    }
    return this.listen(session, state, io);
  }

  async end(state: TaskState): Promise<ToolCall[]> {
    await this.quiet();
    const events = this.session?.events.splice(0) ?? [];
    const reports = events.flatMap((event) => (event.is === "report" && !event.report.permission ? event.report : []));
    if (reports.length > 0) return reports.slice(0, MAX_LAST_CALLS).map((report) => this.hand(report, state));
    const strays = await this.unreported(state);
    return strays ? [strays] : [];
  }

  async quiet(): Promise<void> {
    await this.session?.end();
    await this.shell.quiet();
    await this.footprints.leave();
  }

  private begin(state: TaskState): Reply {
    const { run, agent } = this;
    const words = OUTSIDER_WORDING[state.language];
    const last = run.steps.at(-1);
    if (this.wasPlanned && last?.tool === START && last.outcome !== "ok")
      throw new Refusal(last.receipt?.body?.output ?? `${agent.title} did not start.`);
    if (wasCutOff(state, run, (start) => starts.has(start)))
      return calling(callOf("tool", { title: words.lost(agent.title) }));
    this.admit(state);
    return calling(callOf(START, { title: words.start(agent.title) }));
  }

  private async listen(session: Session, state: TaskState, { signal, onText }: DriverIO): Promise<Reply> {
    let text = this.said;
    this.said = "";
    for (;;) {
      if (signal.aborted) {
        await session.end();
        signal.throwIfAborted();
      }
      const question = session.gone ? undefined : this.form?.question;
      if (question) {
        await this.footprints.leave();
        return calling(callOf(ASK_USER.name, { question }), text);
      }
      const [head] = session.events;
      const isPause = head?.is === "end" || (head?.is === "report" && head.report.permission);
      const strays = isPause && head !== this.searched && (await this.unreported(state));
      this.searched = head;
      if (strays && head?.is === "end") [this.said, text] = [text, ""];
      if (strays) return calling(strays, text);
      const event = session.take();
      if (event?.is === "fault") throw event.refusal;
      if (event?.is === "form") this.form = event.form;
      else if (event?.is === "report") {
        if (!(session.gone && event.report.permission) && !this.isMoot(event.report))
          return calling(this.hand(event.report, state), text);
      } else if (event?.is === "text") {
        text += event.text;
        onText(event.text);
        if (text.length > MAX_REPLY_CHARS)
          throw new Refusal(`${this.agent.title} wrote over ${MAX_REPLY_CHARS} characters in one go, so it was ended.`);
      } else if (event && this.next) this.prompt(session, this.next);
      else if (event) {
        this.isMidTurn = false;
        const isCut = event.reason === "max_tokens" || event.reason === "max_turn_requests";
        return { text, calls: [], end: event.reason === "refusal" ? "refused" : isCut ? "length" : "finished" };
      } else if (session.gone) {
        await this.quiet();
        this.session = undefined;
        return { ...this.begin(state), text };
      } else {
        const [running] = session.unrecorded.filter(({ stage, tool }) => stage === "new" && tool === "bash");
        if (!(await session.changed(signal, running && GRACE_MS)) && running) session.queue(running);
      }
    }
  }

  /** Left to the next step, they would seem to have had its approval. */
  private async unreported({ language }: TaskState): Promise<ToolCall | undefined> {
    const paths = this.ahead().length > 0 ? [] : await this.footprints.unclaimed();
    if (paths.length === 0) return undefined;
    return callOf("edit", { title: OUTSIDER_WORDING[language].unreported(listed(paths)), ok: true, seen: true });
  }

  /** A request that a cancel has answered. */
  private isMoot(report: Report): boolean {
    if (report.stage === "closed") return true;
    if (report.permission || !report.wasRefused || report.status === "completed") return false;
    report.stage = "new";
    return true;
  }

  private hand(report: Report, state: TaskState): ToolCall {
    const call = callFor(report, state.language, this.place);
    report.stage = "due";
    this.handed.set(call.id, report);
    return call;
  }

  /** A request that the gate did not let through is still open, and is refused now. */
  private answer(): void {
    for (const report of this.handed.values()) {
      if (!report.permission || report.stage !== "due" || this.session?.awaits(report)) continue;
      report.decide(false);
      report.stage = "new";
    }
    this.handed.clear();
    this.form?.answer(wordsIn(this.run, "answered"));
  }

  private prompt(session: Session, words: string): void {
    this.next = undefined;
    this.isMidTurn = true;
    session.prompt(words);
  }

  private planStart({ title }: Told, state: TaskState, call: Call): Plan {
    const { agent, place, run } = this;
    this.wasPlanned = true;
    const outsider = this.admit(state);
    const words = OUTSIDER_WORDING[state.language];
    const launch = launchOf(agent, outsider.reach, place, this.shell, (program) => {
      this.footprints.program = program;
    });
    const execute = async ({ signal }: StepContext): Promise<Result> => {
      await this.footprints.attend();
      const session = new Session(agent.title, launch, () => void this.footprints.attend().catch(console.error));
      const name = await session.open(place.workspace, agent.mode, signal);
      starts.add(call);
      this.session = session;
      [this.told, this.next, this.form, this.isMidTurn] = [undefined, undefined, undefined, false];
      const lines = [
        isUnderWay(run) && words.briefed(agent.title),
        words.reach[outsider.reach](name),
        launch.given.length > 0 && words.given(launch.given.join(", ")),
      ];
      return { ok: true, text: lines.filter(Boolean).join("\n") };
    };
    return {
      need: needToStart(outsider, state.trust, Date.now()),
      action: {
        kind: "agent",
        text: title,
        target: [commandLine([agent.program, ...agent.args]), ...launch.given].join(", "),
      },
      inputs: [],
      check: "repeat",
      // Naming the agent approves its sandbox. Full access takes an approval of its own.
      typed: !run.parent && !state.root.body?.found && outsider.reach !== "host",
      execute,
    };
  }

  private async planStep(tool: string, told: Told, state: TaskState, call: Call): Promise<Plan> {
    const { session, agent } = this;
    const report = this.handed.get(call.reply.body?.calls[call.index]?.id ?? "");
    if (call.retry) throw new Refusal(`Only ${agent.title} can do this again, so it will be told to.`);
    if (!told.asks) {
      const gone: Result = told.ok === undefined ? UNKNOWN : { ok: told.ok };
      const plan: Plan = {
        need: { boundaries: [boundaryOf(report?.tool ?? tool)], cautions: [], command: false },
        action: { kind: "tool", text: told.title },
        inputs: [],
        reported: told.seen ? "seen" : "unasked",
        execute: async (execution) => (session && report ? follow(session, report, execution) : gone),
      };
      return this.noting(plan, report);
    }
    if (!report?.permission || !session || session.gone)
      throw new Refusal(`The ${agent.title} that asked for this has ended. A new one may ask again.`);
    const weighed = await this.scales.weigh(report, this.admit(state), state, call);
    const idle = async () => this.ahead().length === 0 && this.footprints.leave();
    // Before the ask shows, since the user may change a file on seeing it.
    if (!call.ask && judge(state.trust, weighed.need, Date.now()).is === "ask") await idle();
    const plan: Plan = {
      ...weighed,
      reported: "asked",
      warm: idle,
      execute: async (execution) => {
        await this.footprints.begin();
        await this.footprints.attend();
        return follow(session, report, execution);
      },
    };
    return this.noting(plan, report);
  }

  private noting(plan: Plan, report?: Report): Plan {
    if (!plan.need.boundaries.some(canWrite)) return plan;
    const execute = async (execution: StepContext) => {
      const claim = report && { tool: report.tool, paths: report.paths };
      const result = await plan.execute(execution);
      const undone = await this.footprints.disarm();
      const others = () => this.ahead().filter((other) => other !== report);
      execution.changed?.(await this.footprints.claim(claim, others));
      return { ...result, text: (result.text ?? "") + undone };
    };
    return { ...plan, execute };
  }

  private ahead(): Report[] {
    const handed = [...this.handed.values()].filter(({ stage, permission }) => stage === "due" && !permission);
    return [...handed, ...(this.session?.ahead ?? [])];
  }
}
