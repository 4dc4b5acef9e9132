/** Starts tasks, and holds the settings (folder, model, mode, limits) that the user chose here for new ones. */

import type { NewTask } from "../src/agent/device/device";
import { variables } from "../src/client/connect";
import type { Connection, Returned } from "../src/client/connection";
import type { Boundary } from "../src/task/boundary";
import type { Upload } from "../src/task/messages/screen";
import { type Constraints, limitOn, type Mode } from "../src/task/policy/policy";
import type { Standing } from "../src/task/policy/standing";
import { withProvider } from "../src/task/route";
import { Refusal } from "../sync/refusal";
import type { FooterInfo } from "./views/footer";

type Choices = Omit<NewTask, "goal" | "user" | "allow"> & Required<Pick<NewTask, "safe" | "readOnly" | "forbid">>;

/** Shift+Tab's order, without `auto` where the constraints rule it out, or `plan` for an outside agent. */
export function modeAfter(mode: Mode, ceiling: Constraints, canPlan: boolean): Mode {
  const order: Mode[] = ["ask", "auto", "plan", "safe"];
  const isOffered = (next: Mode) => (next === "auto" ? !limitOn(ceiling, "run") : next !== "plan" || canPlan);
  return order.slice(order.indexOf(mode) + 1).find(isOffered) ?? "ask";
}

export class TaskStarter {
  readonly choices: Choices = { folder: process.cwd(), safe: false, readOnly: false, forbid: [] };
  allow: Boundary[] = [];
  setup: Returned<"setup"> | undefined;
  private standing: Standing = { mode: "ask", allow: [] };
  private hasChosenMode = false;

  constructor(private readonly connection: Connection) {}

  get mode(): Mode {
    return this.choices.plan ? "plan" : this.workingMode;
  }

  set mode(mode: Mode) {
    this.choices.plan = mode === "plan";
    if (mode === "plan") return;
    this.hasChosenMode = true;
    this.choices.safe = mode === "safe";
    this.allow = mode === "safe" ? [] : this.allow.filter((boundary) => boundary !== "run");
    if (mode === "auto") this.allow.push("run");
  }

  /** The mode once any plan is approved. Until the user chooses one here it is the config's, if the task is to run here. */
  private get workingMode(): Mode {
    if (this.choices.safe || this.allow.includes("run")) return this.choices.safe ? "safe" : "auto";
    if (this.hasChosenMode || this.choices.owner) return "ask";
    if (this.standing.mode === "safe") return this.allow.length > 0 ? "ask" : "safe";
    return this.standing.allow.includes("run") ? "auto" : this.standing.mode;
  }

  /** The grants that the config will add. */
  get fromConfig(): Boundary[] {
    const { workingMode: mode, choices, standing } = this;
    const all = new Set<Boundary>([...(standing.mode === "auto" ? ["run" as const] : []), ...standing.allow]);
    const applies = (one: Boundary) =>
      (one !== "run" || mode === "auto") && !this.allow.includes(one) && !limitOn(choices, one);
    return mode === "safe" || choices.owner ? [] : [...all].filter(applies);
  }

  /** Passing through `auto` on the way to `plan` grants nothing. */
  cycleMode(): void {
    const next = modeAfter(this.mode, this.choices, !this.choices.agent);
    if (next === "plan") this.mode = "ask";
    this.mode = next;
  }

  grant(boundary: Boundary): void {
    this.choices.safe = false;
    this.allow = [...new Set([...this.allow, boundary])];
  }

  get footerInfo(): FooterInfo {
    const { folder, owner, agent, effort, model = agent ?? (owner ? undefined : this.setup?.model) } = this.choices;
    return {
      folder,
      isHere: !owner,
      model,
      effort: agent ? undefined : effort,
      mode: this.mode,
    };
  }

  async readFolder(): Promise<void> {
    const folder = process.cwd();
    // A broken config is reported when a task is started.
    this.standing = await this.connection
      .call("standing", { folder, variables: variables() })
      .catch(() => this.standing);
  }

  async findModel(): Promise<void> {
    this.setup = await this.connection.call("setup", { variables: variables() });
  }

  async chooseModel(name: string): Promise<void> {
    const model = withProvider(name, this.footerInfo.model);
    const setup = await this.connection.call("setup", { variables: { ...variables(), BATON_MODEL: model } });
    if (!setup.model && !this.choices.owner) throw new Refusal(setup.advice ?? model);
    Object.assign(this.choices, { model, agent: undefined });
    if (setup.model) this.setup = { model: this.setup?.model ?? model };
  }

  async start(
    goal: string,
    files: Upload[],
    { isPrivate = false, isApart = false, plan = this.choices.plan } = {},
  ): Promise<string> {
    const allow = this.allow.filter((boundary) => !limitOn(this.choices, boundary));
    // The task starts in the mode that the screen shows.
    const asks = this.workingMode === "ask" || undefined;
    const spec = {
      ...this.choices,
      ...(isApart && { worktree: {} }),
      goal,
      allow,
      asks,
      plan,
      private: isPrivate || this.choices.private,
    };
    const { id } = await this.connection.call("start", { spec, variables: variables(), files });
    this.choices.expect = undefined;
    return id;
  }

  async run(command: string, folder = process.cwd(), isPrivate = this.choices.private): Promise<string> {
    const spec = { goal: command, command: ["bash", "-c", command], folder, private: isPrivate };
    return (await this.connection.call("start", { spec, variables: variables() })).id;
  }
}
