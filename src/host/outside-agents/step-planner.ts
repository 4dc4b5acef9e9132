/** Plans the steps of an agent's run for the gate: its start, its permission requests, and the calls that it reports. */
import { Refusal } from "../../../sync/refusal";
import type { Plan, Result, StepContext } from "../../agent/ports";
import type { AgentAccess, UnaskedRisk } from "../../task/boundary";
import { canWrite } from "../../task/changes";
import { isUnderWay } from "../../task/context/outside-agent-prompt";
import { needToStart } from "../../task/outside-agent";
import { commandLine } from "../../task/plain";
import { judge } from "../../task/policy/policy";
import type { Call, TaskState } from "../../task/state";
import { OUTSIDE_AGENT_WORDING } from "../../task/wording/outside-agent";
import type { ToolContext } from "../home/tool-context";
import type { Shell } from "../shell/shell";
import { awaitReport, UNKNOWN } from "./await-report";
import type { ChangeAttribution } from "./change-attribution";
import type { Installed } from "./installed";
import { launchOf } from "./launch";
import { boundaryOf, PermissionPlanner } from "./permission-plan";
import type { Report } from "./report";
import { Session } from "./session";
import type { StepArguments } from "./step-arguments";
import { isGranted, isUnapproved } from "./unapproved-step";
import { riskBeforeStart } from "./will-it-ask";

/** What the planner needs of the driver. */
export interface DriverState {
  session(): Session | undefined;
  /** The report that a call of the last reply stands for. */
  reportFor(call: Call): Report | undefined;
  /** The agent's calls that have begun and have no receipt yet. */
  inFlight(): Report[];
  /** Throws a `Refusal` if the agent cannot be held to the task's constraints as they are now. */
  admit(state: TaskState): AgentAccess;
  /** `mustAsk` is false if the start's approval covers what the agent does without asking. */
  onStart(call: Call, session: Session, mustAsk: boolean): void;
  /** The agent did not take its asking mode, or left it, and has been ended. */
  onModeLost(): void;
}

export class StepPlanner {
  private readonly permissions: PermissionPlanner;

  constructor(
    private readonly agent: Installed,
    private readonly place: ToolContext,
    private readonly shell: Shell,
    private readonly attribution: ChangeAttribution,
    private readonly driver: DriverState,
  ) {
    this.permissions = new PermissionPlanner(place, shell, !!agent.preset?.asking.asksForReads);
  }

  start(args: StepArguments, state: TaskState, call: Call): Plan {
    const { agent, place, attribution, driver } = this;
    const admitted = driver.admit(state);
    const access = { ...admitted, risk: this.riskOf(admitted, args, state, call) };
    const mustAsk = access.reach !== "host" && !access.risk;
    const words = OUTSIDE_AGENT_WORDING[state.language];
    const launch = launchOf(agent, access.reach, place, this.shell, (program) => {
      attribution.program = program;
    });
    const execute = async ({ signal }: StepContext): Promise<Result> => {
      await attribution.resumeAgent();
      const session: Session = new Session(agent, launch, {
        onActivity: () => void attribution.resumeAgent().catch(console.error),
        onMode: (mode) => {
          const stillAsks = agent.preset?.asking.modes?.includes(mode) ?? true;
          if (!mustAsk || stillAsks || isGranted(state.trust, "run")) return;
          driver.onModeLost();
          void session.end();
        },
      });
      const { name, hasMode } = await session.open(place.workspace, signal);
      if (mustAsk && !hasMode) {
        await session.end();
        driver.onModeLost();
        return { ok: false, text: words.risk.mode(name) };
      }
      driver.onStart(call, session, mustAsk);
      const lines = [
        isUnderWay(state, call.run) && words.fromBrief(agent.title),
        words.reach[access.reach](name),
        launch.given.length > 0 && words.given(launch.given.join(", ")),
      ];
      return { ok: true, text: lines.filter(Boolean).join("\n") };
    };
    const isNamed = !call.run.parent && !state.root.body?.found;
    return this.withChanges({
      need: needToStart(access, isNamed, state.trust, Date.now()),
      action: {
        kind: "agent",
        text: args.title,
        target: [commandLine([agent.program, ...agent.args]), ...launch.given].join(", "),
      },
      inputs: [],
      check: "repeat",
      // Naming an agent that will ask approves its start in the sandbox.
      typed: isNamed && mustAsk,
      execute,
    });
  }

  async step(tool: string, args: StepArguments, state: TaskState, call: Call): Promise<Plan> {
    if (call.retry) throw new Refusal(`Only ${this.agent.title} can do this again, so it will be told to.`);
    const report = this.driver.reportFor(call);
    const plan = args.asks ? await this.requested(report, state, call) : this.unasked(tool, args, report);
    return this.withChanges(plan, report);
  }

  /** With no sandbox, the start asks for full access whether or not the agent will ask. */
  private riskOf({ reach }: AgentAccess, args: StepArguments, state: TaskState, call: Call): UnaskedRisk | undefined {
    if (reach === "host") return undefined;
    if (args.lacksMode) return { is: "mode" };
    const hasActed = () => call.run.steps.some((step) => isUnapproved(step, state.trust, this.place.workspace));
    return riskBeforeStart(this.agent, this.place) ?? (hasActed() ? { is: "acted" } : undefined);
  }

  private unasked(tool: string, args: StepArguments, report: Report | undefined): Plan {
    const session = this.driver.session();
    const recorded: Result = args.ok === undefined ? UNKNOWN : { ok: args.ok };
    return {
      need: { boundaries: [boundaryOf(report?.tool ?? tool)], cautions: [], command: false },
      action: { kind: "tool", text: args.title },
      inputs: [],
      reported: args.seen ? "seen" : "unasked",
      execute: async (context) => (session && report ? awaitReport(session, report, context) : recorded),
    };
  }

  private async requested(report: Report | undefined, state: TaskState, call: Call): Promise<Plan> {
    const { attribution, driver } = this;
    const session = driver.session();
    if (!report?.permission || !session || session.gone)
      throw new Refusal(`The ${this.agent.title} that asked for this has ended. A new one may ask again.`);
    const assessment = await this.permissions.assess(report, driver.admit(state), state, call);
    const suspendIfIdle = async () => driver.inFlight().length === 0 && attribution.suspendAgent();
    // Before the ask shows, since the user may change a file on seeing it.
    if (!call.ask && judge(state.trust, assessment.need, Date.now()).is === "ask") await suspendIfIdle();
    return {
      ...assessment,
      reported: "asked",
      warm: suspendIfIdle,
      execute: async (context) => {
        await attribution.markStepStart();
        await attribution.resumeAgent();
        return awaitReport(session, report, context);
      },
    };
  }

  /** Makes a step that can write put its changed files in its receipt. */
  private withChanges(plan: Plan, report?: Report): Plan {
    if (!plan.need.boundaries.some(canWrite)) return plan;
    const execute = async (context: StepContext) => {
      const claim = report && { tool: report.tool, paths: report.paths, command: report.command };
      this.attribution.running = claim;
      const result = await plan.execute(context);
      const quarantined = await this.attribution.quarantine();
      const others = () => this.driver.inFlight().filter((other) => other !== report);
      context.changed?.(await this.attribution.claim(claim, others));
      this.attribution.running = undefined;
      return { ...result, text: (result.text ?? "") + quarantined };
    };
    return { ...plan, execute };
  }
}
