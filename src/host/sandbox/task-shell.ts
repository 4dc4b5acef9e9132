/** One task's `Shell`: sends each command to a worker whose sandbox allows exactly what the command was granted. */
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
import { bashCommand, type CommandWorker } from "../shell/bash-worker";
import { definedOnly, type Environment, forSandbox, UNATTENDED, withoutSecrets } from "../shell/environment";
import { startReapedWorker } from "../shell/reaper";
import type { CommandResult, ListeningPorts, PrivateHome, Reach, ResidentProgram, Shell } from "../shell/shell";
import { WorkerPool, type WorkerSpec } from "../shell/worker-pool";
import { JobWorker, windowsBash } from "../windows/job-worker";
import type { Backend, ProbeResult } from "./backend";
import { ASK_HOST, EVIDENCE_CHARS, explainBlock, indicatesBlock, undoneMessage } from "./blocked";
import { ProtectedPathWatcher } from "./guard/protected-paths";
import { type Confinement, type Layout, LayoutPlanner } from "./layout";
import { Bubblewrap } from "./linux/bubblewrap";
import { foreignPorts, offlinePorts } from "./linux/servers";
import { Seatbelt } from "./macos/seatbelt";
import { ResidentProcess } from "./resident-process";

/** Linux's limit on one argument, MAX_ARG_STRLEN. */
const MAX_ARGUMENT_BYTES = 128 * 1024 - 1;

export function checkArguments(argv: string[]): void {
  if (argv.length === 0 || argv.some((word) => word.includes("\0")))
    throw new Refusal("A command cannot be empty or hold a NUL character.");
  if (argv.some((word) => Buffer.byteLength(word) > MAX_ARGUMENT_BYTES))
    throw new Refusal("A command can be 128 KB long at most. Write it to a file and run that.");
}

const nameOf = ({ write, network }: Confinement): string => `write ${write}, network ${network}`;

const guardedBy = ({ stamp, protectedPaths }: Layout) => ({
  stamp,
  guard: () => new ProtectedPathWatcher(protectedPaths),
});

export class TaskShell implements Shell {
  private readonly pool = new WorkerPool();
  private readonly running = new Map<AbortController, Promise<unknown>>();
  /** The kinds of sandbox that have been started, or are starting. */
  private readonly warmed = new Map<string, Promise<unknown>>();
  private quieting: Promise<unknown> = Promise.resolve();
  private confinement?: { planner: LayoutPlanner; backend: Backend };
  private bash?: string;

  constructor(
    private readonly context: ToolContext,
    private readonly probed: () => ProbeResult,
  ) {}

  get sandbox(): string | null {
    return this.probed().name;
  }

  readonly servers: ListeningPorts = {
    offline: async () => {
      const namespace = this.pool.hasLeftovers && (await this.confinement?.backend.namespace);
      return namespace ? offlinePorts(namespace) : [];
    },
    foreign: async () => foreignPorts(await this.confinement?.backend.namespace),
  };

  async run(command: string, reach: Reach, execution: StepContext): Promise<CommandResult> {
    this.bash ??= process.platform === "win32" ? windowsBash(this.context) : needProgram("bash", this.context);
    const argv = bashCommand(this.bash, command);
    return this.track(argv, execution, (tracked) =>
      reach.sandbox
        ? this.runConfined(command, argv, reach, tracked)
        : this.runUnsandboxed("host", () => this.environment(), argv, tracked),
    );
  }

  warm({ write, network }: Pick<Confinement, "write" | "network">): Promise<unknown> {
    const reach: Confinement = { sandbox: true, write, network, open: [] };
    const name = nameOf(reach);
    const silent = { signal: new AbortController().signal, output: async () => {} };
    const prestart = async () => {
      this.confinement ??= this.confine();
      await this.pool.prestart(
        this.specOf(await this.confinement.planner.plan(reach, true), reach, this.confinement.backend),
      );
    };
    const known = this.warmed.get(name);
    if (known) return known;
    const warming = this.track([":"], silent, prestart);
    this.warmed.set(name, warming);
    warming.catch(() => this.warmed.get(name) === warming && this.warmed.delete(name));
    return warming;
  }

  exec(argv: string[], execution: StepContext): Promise<CommandResult> {
    return this.track(argv, execution, (tracked) =>
      this.runUnsandboxed("exec", () => definedOnly(this.context.variables), argv, tracked),
    );
  }

  serve(
    { argv, variables, input, onConfined }: ResidentProgram,
    reach: Reach,
    execution: StepContext,
  ): Promise<CommandResult> {
    const { workspace } = this.context;
    return this.track(argv, execution, async (tracked) => {
      if (!reach.sandbox) {
        const start = () => this.startUnsandboxed(definedOnly({ ...this.environment(), ...variables }));
        return this.pool.run({ stamp: "", input, start }, argv, workspace, tracked);
      }
      this.confinement ??= this.confine();
      const { planner, backend } = this.confinement;
      const layout = await planner.plan(reach);
      const resident = new ResidentProcess(planner, reach, layout, this.pool);
      const environment = definedOnly({ ...forSandbox(this.environment(), reach.write), ...variables });
      const start = () => backend.start(layout, reach.network, environment);
      onConfined(resident);
      const { exit } = await this.pool.run({ ...guardedBy(layout), input, start }, argv, workspace, tracked);
      await resident.onExit();
      return { exit };
    });
  }

  async home(): Promise<PrivateHome> {
    await this.quieting;
    this.confinement ??= this.confine();
    return this.confinement.backend.home(forSandbox(this.environment(), true));
  }

  async quiet(): Promise<void> {
    const running = [...this.running];
    for (const [stop] of running) stop.abort();
    const done = Promise.allSettled([this.quieting, ...running.map(([, result]) => result)]).then(async () => {
      this.warmed.clear();
      await this.pool.endAll();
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
    const { workspace } = this.context;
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
    const { variables, credentials, home } = this.context;
    return {
      ...withoutSecrets(variables, modelKeyNames(readConfig(home.config).providers)),
      ...UNATTENDED,
      ...credentials,
    };
  }

  private async startUnsandboxed(environment: Environment): Promise<CommandWorker> {
    return process.platform === "win32" ? new JobWorker(environment) : startReapedWorker(this.context, environment);
  }

  private async runUnsandboxed(
    name: string,
    environment: () => Environment,
    argv: string[],
    execution: StepContext,
  ): Promise<CommandResult> {
    const start = () => this.startUnsandboxed(environment());
    const { undone, ...ended } = await this.pool.run(
      { name, stamp: "", start },
      argv,
      this.context.workspace,
      execution,
    );
    return ended;
  }

  private confine(): { planner: LayoutPlanner; backend: Backend } {
    const { name, advice } = this.probed();
    if (!name) throw new Refusal(`This machine has no sandbox. ${advice}`);
    const planner = new LayoutPlanner(this.context);
    return { planner, backend: new (name === "Seatbelt" ? Seatbelt : Bubblewrap)(this.context, planner.toolchains) };
  }

  private specOf(layout: Layout, reach: Confinement, backend: Backend): WorkerSpec {
    return {
      ...guardedBy(layout),
      prepares: true,
      name: reach.open.length > 0 ? undefined : nameOf(reach),
      start: () => backend.start(layout, reach.network, forSandbox(this.environment(), reach.write)),
    };
  }

  private async runConfined(
    command: string,
    argv: string[],
    reach: Confinement,
    execution: StepContext,
  ): Promise<CommandResult> {
    this.confinement ??= this.confine();
    const { planner, backend } = this.confinement;
    const made = this.makeOpenedFiles(reach, planner);
    try {
      // If it failed, so will the start below, which says why.
      await Promise.allSettled([this.warmed.get(nameOf(reach))]);
      this.warmed.set(nameOf(reach), Promise.resolve());
      const layout = await planner.plan(reach);
      const spec = this.specOf(layout, reach, backend);
      let [evidence, errors] = ["", ""];
      const isMerged = /2>&1|\|&/.test(command);
      const { undone, ...ended } = await this.pool.run(spec, argv, this.context.workspace, {
        signal: execution.signal,
        output(text, source) {
          evidence = (evidence + text).slice(-EVIDENCE_CHARS);
          if (isMerged || source === "stderr") errors = (errors + text).slice(-EVIDENCE_CHARS);
          return execution.output(text, source);
        },
      });
      undone.push(...(await planner.quarantineNew(layout, reach)));
      if (undone.length > 0) return { ...ended, blocked: `${undoneMessage(undone)} ${ASK_HOST}` };
      const failed = ended.exit !== 0 || indicatesBlock(errors);
      const blocked = failed && !execution.signal.aborted && explainBlock(command, evidence, reach, layout);
      return blocked ? { ...ended, blocked } : ended;
    } finally {
      for (const { path, changedMs } of made)
        if (tryLstat(path)?.mtimeMs === changedMs && !tryLstat(path)?.size) unlinkSync(path);
    }
  }

  /**
   * Creates the approved files that are missing: only an existing path can be bind-mounted, and mounting its folder
   * would open more than the user approved.
   */
  private makeOpenedFiles({ open }: Confinement, planner: LayoutPlanner): { path: string; changedMs: number }[] {
    const missing = open
      .filter(
        ({ path, write }) =>
          write && !isWithin(this.context.workspace, path) && !planner.isOwn(path) && !tryLstat(path),
      )
      .map(({ path }) => path);
    const lackingFolder = missing.find((path) => tryRealpath(dirname(path)) !== dirname(path));
    if (lackingFolder)
      throw new Refusal(
        `The sandbox cannot make the folder for ${lackingFolder}. Run the command with \`host: true\`.`,
      );
    return [...new Set(missing)].map((path) => {
      writeFileSync(path, "", { flag: "wx" });
      return { path, changedMs: tryLstat(path)?.mtimeMs ?? 0 };
    });
  }
}
