/** One task's commands: each goes to a worker with exactly its reach. */
import { unlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { modelKeyNames } from "../../agent/models";
import type { StepContext } from "../../agent/ports";
import { isWithin } from "../../task/policy/paths";
import { readConfig } from "../home/config";
import type { ToolContext } from "../home/tool-context";
import { tryLstat, tryRealpath } from "../os/fs";
import { needProgram } from "../os/programs";
import { bashCommand, type Running } from "../shell/bash-worker";
import { confined, type Environment, UNATTENDED, whole, withoutSecrets } from "../shell/environment";
import { startGuarded } from "../shell/reaper";
import type { Ended, PrivateHome, Reach, Served, Servers, Shell } from "../shell/shell";
import { type Kind, Pool } from "../shell/worker-pool";
import { JobRunner, windowsBash } from "../windows/job-worker";
import type { Backend, Verdict } from "./backend";
import { ASK_HOST, EVIDENCE_CHARS, explain, showsBlock, undoneMessage } from "./blocked";
import { ProtectedPaths } from "./guard/protected-paths";
import { type Confinement, type Layout, Planner } from "./layout";
import { Bubblewrap } from "./linux/bubblewrap";
import { foreignPorts, offlinePorts } from "./linux/servers";
import { Seatbelt } from "./macos/seatbelt";
import { ResidentProcess } from "./resident-process";

/** Linux takes no longer argument. */
const MAX_ARGUMENT_BYTES = 128 * 1024 - 1;

export function checkArguments(argv: string[]): void {
  if (argv.length === 0 || argv.some((word) => word.includes("\0")))
    throw new Refusal("A command cannot be empty or hold a NUL character.");
  if (argv.some((word) => Buffer.byteLength(word) > MAX_ARGUMENT_BYTES))
    throw new Refusal("A command can be 128 KB long at most. Write it to a file and run that.");
}

const nameOf = ({ write, network }: Confinement): string => `write ${write}, network ${network}`;

const guardedBy = ({ stamp, fixtures }: Layout) => ({ stamp, guard: () => new ProtectedPaths(fixtures) });

export class TaskShell implements Shell {
  private readonly pool = new Pool();
  private readonly running = new Map<AbortController, Promise<unknown>>();
  /** The kinds of sandbox that have been started, or are starting. */
  private readonly warmed = new Map<string, Promise<unknown>>();
  private quieting: Promise<unknown> = Promise.resolve();
  private confinement?: { planner: Planner; backend: Backend };
  private bash?: string;

  constructor(
    private readonly place: ToolContext,
    private readonly verdict: () => Verdict,
  ) {}

  get sandbox(): string | null {
    return this.verdict().name;
  }

  readonly servers: Servers = {
    offline: async () => {
      const room = this.pool.hasLeftovers && (await this.confinement?.backend.room);
      return room ? offlinePorts(room) : [];
    },
    foreign: async () => foreignPorts(await this.confinement?.backend.room),
  };

  async run(command: string, reach: Reach, execution: StepContext): Promise<Ended> {
    this.bash ??= process.platform === "win32" ? windowsBash(this.place) : needProgram("bash", this.place);
    const argv = bashCommand(this.bash, command);
    return this.track(argv, execution, (tracked) =>
      reach.sandbox
        ? this.runConfined(command, argv, reach, tracked)
        : this.runFree("host", () => this.environment(), argv, tracked),
    );
  }

  warm({ write, network }: Pick<Confinement, "write" | "network">): Promise<unknown> {
    const reach: Confinement = { sandbox: true, write, network, open: [] };
    const name = nameOf(reach);
    const silent = { signal: new AbortController().signal, output: async () => {} };
    const stock = async () => {
      this.confinement ??= this.confine();
      await this.pool.stock(
        this.kindOf(await this.confinement.planner.plan(reach, true), reach, this.confinement.backend),
      );
    };
    const known = this.warmed.get(name);
    if (known) return known;
    const warming = this.track([":"], silent, stock);
    this.warmed.set(name, warming);
    warming.catch(() => this.warmed.get(name) === warming && this.warmed.delete(name));
    return warming;
  }

  exec(argv: string[], execution: StepContext): Promise<Ended> {
    return this.track(argv, execution, (tracked) =>
      this.runFree("exec", () => whole(this.place.variables), argv, tracked),
    );
  }

  serve({ argv, variables, input, onConfined }: Served, reach: Reach, execution: StepContext): Promise<Ended> {
    const { workspace } = this.place;
    return this.track(argv, execution, async (tracked) => {
      if (!reach.sandbox) {
        const start = () => this.startFree(whole({ ...this.environment(), ...variables }));
        return this.pool.run({ stamp: "", input, start }, argv, workspace, tracked);
      }
      this.confinement ??= this.confine();
      const { planner, backend } = this.confinement;
      const layout = await planner.plan(reach);
      const tenant = new ResidentProcess(planner, reach, layout, this.pool);
      const environment = whole({ ...confined(this.environment(), reach.write), ...variables });
      const start = () => backend.start(layout, reach.network, environment);
      onConfined(tenant);
      const { exit } = await this.pool.run({ ...guardedBy(layout), input, start }, argv, workspace, tracked);
      await tenant.vacate();
      return { exit };
    });
  }

  async home(): Promise<PrivateHome> {
    await this.quieting;
    this.confinement ??= this.confine();
    return this.confinement.backend.home(confined(this.environment(), true));
  }

  async quiet(): Promise<void> {
    const running = [...this.running];
    for (const [stop] of running) stop.abort();
    const done = Promise.allSettled([this.quieting, ...running.map(([, result]) => result)]).then(async () => {
      this.warmed.clear();
      await this.pool.empty();
      await this.confinement?.backend.close();
    });
    this.quieting = Promise.allSettled([done]);
    await done;
  }

  /** Lets `quiet` stop a command at any point, even one whose sandbox is still starting. */
  private async track<T>(
    argv: string[],
    execution: StepContext,
    job: (tracked: StepContext) => Promise<T>,
  ): Promise<T> {
    const { workspace } = this.place;
    checkArguments(argv);
    if (!tryLstat(workspace)?.isDirectory())
      throw new Refusal(`The workspace ${workspace} is gone. Put it back, or start a task in another folder.`);
    const stop = new AbortController();
    const signal = AbortSignal.any([stop.signal, execution.signal]);
    const result = this.quieting.then(() => job({ ...execution, signal }));
    this.running.set(stop, result);
    return result.finally(() => this.running.delete(stop));
  }

  private environment(): Environment {
    const { variables, credentials, home } = this.place;
    return {
      ...withoutSecrets(variables, modelKeyNames(readConfig(home.config).providers)),
      ...UNATTENDED,
      ...credentials,
    };
  }

  private async startFree(environment: Environment): Promise<Running> {
    return process.platform === "win32" ? new JobRunner(environment) : startGuarded(this.place, environment);
  }

  private async runFree(
    name: string,
    environment: () => Environment,
    argv: string[],
    execution: StepContext,
  ): Promise<Ended> {
    const start = () => this.startFree(environment());
    const { undone, ...ended } = await this.pool.run({ name, stamp: "", start }, argv, this.place.workspace, execution);
    return ended;
  }

  private confine(): { planner: Planner; backend: Backend } {
    const { name, advice } = this.verdict();
    if (!name) throw new Refusal(`This machine has no sandbox. ${advice}`);
    const planner = new Planner(this.place);
    return { planner, backend: new (name === "Seatbelt" ? Seatbelt : Bubblewrap)(this.place, planner.toolchains) };
  }

  private kindOf(layout: Layout, reach: Confinement, backend: Backend): Kind {
    return {
      ...guardedBy(layout),
      prepares: true,
      name: reach.open.length > 0 ? undefined : nameOf(reach),
      start: () => backend.start(layout, reach.network, confined(this.environment(), reach.write)),
    };
  }

  private async runConfined(
    command: string,
    argv: string[],
    reach: Confinement,
    execution: StepContext,
  ): Promise<Ended> {
    this.confinement ??= this.confine();
    const { planner, backend } = this.confinement;
    const made = this.makeOpenedFiles(reach, planner);
    try {
      // If it failed, so will the start below, which says why.
      await Promise.allSettled([this.warmed.get(nameOf(reach))]);
      this.warmed.set(nameOf(reach), Promise.resolve());
      const layout = await planner.plan(reach);
      const kind = this.kindOf(layout, reach, backend);
      let [evidence, complaints] = ["", ""];
      const isMerged = /2>&1|\|&/.test(command);
      const { undone, ...ended } = await this.pool.run(kind, argv, this.place.workspace, {
        signal: execution.signal,
        output(text, source) {
          evidence = (evidence + text).slice(-EVIDENCE_CHARS);
          if (isMerged || source === "stderr") complaints = (complaints + text).slice(-EVIDENCE_CHARS);
          return execution.output(text, source);
        },
      });
      undone.push(...(await planner.disarm(layout, reach)));
      if (undone.length > 0) return { ...ended, blocked: `${undoneMessage(undone)} ${ASK_HOST}` };
      const failed = ended.exit !== 0 || showsBlock(complaints);
      const blocked = failed && !execution.signal.aborted && explain(command, evidence, reach, layout);
      return blocked ? { ...ended, blocked } : ended;
    } finally {
      for (const { path, changedMs } of made)
        if (tryLstat(path)?.mtimeMs === changedMs && !tryLstat(path)?.size) unlinkSync(path);
    }
  }

  /** Only what exists can be let into a sandbox, and its folder would be more than the user approved. */
  private makeOpenedFiles({ open }: Confinement, planner: Planner): { path: string; changedMs: number }[] {
    const missing = open
      .filter(
        ({ path, write }) => write && !isWithin(this.place.workspace, path) && !planner.isOwn(path) && !tryLstat(path),
      )
      .map(({ path }) => path);
    const homeless = missing.find((path) => tryRealpath(dirname(path)) !== dirname(path));
    if (homeless)
      throw new Refusal(`The sandbox cannot make the folder for ${homeless}. Run the command with \`host: true\`.`);
    return [...new Set(missing)].map((path) => {
      writeFileSync(path, "", { flag: "wx" });
      return { path, changedMs: tryLstat(path)?.mtimeMs ?? 0 };
    });
  }
}
