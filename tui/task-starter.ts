/** Starts tasks, and holds the settings (folder, model, mode, limits) that the user chose here for new ones. */
import type { NewTask } from "../src/agent/device/device";
import { variables } from "../src/client/connect";
import type { Connection, Returned } from "../src/client/connection";
import { describeRepository } from "../src/host/git/repository";
import type { Boundary } from "../src/task/boundary";
import type { Upload } from "../src/task/messages/screen";
import { limitOn, type Mode } from "../src/task/policy/policy";
import type { Standing } from "../src/task/policy/standing";
import { Refusal } from "../sync/refusal";
import type { FooterInfo } from "./views/footer";

type Choices = Omit<NewTask, "goal" | "user" | "allow"> & Required<Pick<NewTask, "safe" | "readOnly" | "forbid">>;

/** Shift+Tab's order, without `auto` where the constraints rule it out. */
export function modeAfter(mode: Mode, ceiling: Pick<Choices, "readOnly" | "forbid">): Mode {
  return mode === "safe" ? "ask" : mode === "auto" || limitOn(ceiling, "run") ? "safe" : "auto";
}

export class TaskStarter {
  readonly choices: Choices = { folder: process.cwd(), safe: false, readOnly: false, forbid: [] };
  allow: Boundary[] = [];
  setup: Returned<"setup"> | undefined;
  private branch: string | undefined;
  private standing: Standing = { mode: "ask", allow: [] };
  private hasChosenMode = false;

  constructor(private readonly connection: Connection) {}

  /** Until the user chooses one here, it is the config's. Another computer's config is not known here. */
  get mode(): Mode {
    if (this.choices.safe || this.allow.includes("run")) return this.choices.safe ? "safe" : "auto";
    if (this.hasChosenMode || this.choices.owner) return "ask";
    if (this.standing.mode === "safe") return this.allow.length > 0 ? "ask" : "safe";
    return this.standing.allow.includes("run") ? "auto" : this.standing.mode;
  }

  set mode(mode: Mode) {
    this.hasChosenMode = true;
    this.choices.safe = mode === "safe";
    this.allow = mode === "safe" ? [] : this.allow.filter((boundary) => boundary !== "run");
    if (mode === "auto") this.allow.push("run");
  }

  /** The grants that the config will add. */
  get fromConfig(): Boundary[] {
    const { mode, choices, standing } = this;
    const all = new Set<Boundary>([...(standing.mode === "auto" ? ["run" as const] : []), ...standing.allow]);
    const applies = (one: Boundary) =>
      (one !== "run" || mode === "auto") && !this.allow.includes(one) && !limitOn(choices, one);
    return mode === "safe" || choices.owner ? [] : [...all].filter(applies);
  }

  grant(boundary: Boundary): void {
    this.choices.safe = false;
    this.allow = [...new Set([...this.allow, boundary])];
  }

  get footerInfo(): FooterInfo {
    const { folder, owner, agent, effort, model = agent ?? (owner ? undefined : this.setup?.model) } = this.choices;
    return {
      folder,
      branch: owner ? undefined : this.branch,
      model,
      effort: agent ? undefined : effort,
      mode: this.mode,
    };
  }

  async readFolder(): Promise<void> {
    const folder = process.cwd();
    // A broken config is reported when a task is started.
    const standing = this.connection.call("standing", { folder, variables: variables() }).catch(() => this.standing);
    [{ branch: this.branch }, this.standing] = await Promise.all([describeRepository(folder), standing]);
  }

  async findModel(): Promise<void> {
    this.setup = await this.connection.call("setup", { variables: variables() });
  }

  async chooseModel(name: string): Promise<void> {
    const model = name.includes("/") ? name : (this.footerInfo.model?.replace(/\/.*/, "/") ?? "") + name;
    const setup = await this.connection.call("setup", { variables: { ...variables(), BATON_MODEL: model } });
    if (!setup.model && !this.choices.owner) throw new Refusal(setup.advice ?? model);
    Object.assign(this.choices, { model, agent: undefined });
    if (setup.model) this.setup = { model: this.setup?.model ?? model };
  }

  async start(goal: string, files: Upload[], isPrivate = false): Promise<string> {
    const allow = this.allow.filter((boundary) => !limitOn(this.choices, boundary));
    // The task starts in the mode that the screen shows.
    const asks = this.mode === "ask" || undefined;
    const spec = { ...this.choices, goal, allow, asks, private: isPrivate || this.choices.private };
    const { id } = await this.connection.call("start", { spec, variables: variables(), files });
    this.choices.expect = undefined;
    return id;
  }

  async run(command: string, folder = process.cwd(), isPrivate = this.choices.private): Promise<string> {
    const spec = { goal: command, command: ["bash", "-c", command], folder, private: isPrivate };
    return (await this.connection.call("start", { spec, variables: variables() })).id;
  }
}
