/** One task's `Shell`: sends each command to a worker whose sandbox allows exactly what the command was granted. */
import { join } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { modelKeyNames } from "../../agent/models";
import type { StepContext } from "../../agent/ports";
import { readConfig } from "../home/config";
import type { ToolContext } from "../home/tool-context";
import { CachedPromise } from "../os/cached-promise";
import { tryLstat, tryReaddir } from "../os/fs";
import { commandBash } from "../os/programs";
import { bashCommand } from "../shell/bash-worker";
import { definedOnly, type Environment, forCommand, UNATTENDED, withheldNames } from "../shell/environment";
import { startReapedWorker } from "../shell/reaper";
import type { CommandResult, Confinement, PrivateHome, Reach, ResidentProgram, Shell } from "../shell/shell";
import { type Note, WorkerPool, type WorkerSpec } from "../shell/worker-pool";
import { JobWorker, windowsBash } from "../windows/job-worker";
import type { ProbeResult } from "./backend";
import { Evidence, explainBlock, explainHooks, explainVariables } from "./blocked";
import { Ports } from "./network/ports";
import { nameOf, Sandbox } from "./sandbox";
import { storageOf } from "./storage";

/** Linux's limit on one argument, MAX_ARG_STRLEN. */
const MAX_ARGUMENT_BYTES = 128 * 1024 - 1;
/** When a turn ends, a process that is younger than this is given until then to start listening. */
const SERVER_START_MS = 3000;
/** How many entries of the temporary folder are looked at, for a file that was moved there. */
const MAX_LOOKED_AT = 200;

export function checkArguments(argv: string[]): void {
  if (argv.length === 0 || argv.some((word) => word.includes("\0")))
    throw new Refusal("A command cannot be empty or hold a NUL character.");
  if (argv.some((word) => Buffer.byteLength(word) > MAX_ARGUMENT_BYTES))
    throw new Refusal("A command can be 128 KB long at most. Write it to a file and run that.");
}

/** A file that has come into a folder since then, and that was written before: one that was moved, not made. */
function holdsMovedFile(folder: string, sinceMs: number): boolean {
  const queue = [folder];
  for (const path of queue) {
    const stats = tryLstat(path);
    if (!stats || stats.ctimeMs < sinceMs) continue;
    if (stats.isFile() && stats.size > 0 && stats.mtimeMs < stats.ctimeMs && stats.mtimeMs < sinceMs) return true;
    if (stats.isDirectory() && path !== folder && stats.mtimeMs < sinceMs) return true;
    if (stats.isDirectory() && queue.length < MAX_LOOKED_AT)
      queue.push(...tryReaddir(path).map((name) => join(path, name)));
  }
  return false;
}

export class TaskShell implements Shell {
  private readonly pool = new WorkerPool();
  readonly servers = new Ports(this.pool, async () => (await this.confinement.current)?.backend.loopback);
  private readonly running = new Map<AbortController, Promise<unknown>>();
  /** The kinds of sandbox that have been started, or are starting. */
  private readonly warmed = new Map<string, Promise<unknown>>();
  private readonly confinement = new CachedPromise<Sandbox>();
  private readonly announced = new Set<string>();
  private readonly withheld = new Map<string, string[]>();
  private quieting: Promise<unknown> = Promise.resolve();
  /** How many jobs are running, or are waiting for their sandbox. */
  private jobs = 0;
  private bash?: string;
  private temporary?: string[];

  constructor(
    private readonly context: ToolContext,
    private readonly probed: () => ProbeResult,
  ) {}

  get sandbox(): string | null {
    return this.probed().name;
  }

  async run(command: string, reach: Reach, execution: StepContext, scripts = ""): Promise<CommandResult> {
    this.bash ??= process.platform === "win32" ? windowsBash(this.context) : commandBash(this.context);
    const argv = bashCommand(this.bash, command);
    using counted = new DisposableStack();
    if (reach.isJob) counted.adopt(this.jobs++, () => void this.jobs--);
    return await this.track(argv, execution, async (tracked) => {
      const evidence = new Evidence(command);
      if (reach.isJob) this.servers.watch();
      if (this.servers.known.length > 0) await this.servers.own();
      const { notes, ...ended } = await (reach.sandbox
        ? this.runConfined(argv, reach, evidence, tracked, scripts)
        : this.runUnsandboxed(reach, `host ${reach.variables ?? ""}`, argv, evidence.watching(tracked)));
      if (ended.remains) this.servers.watch();
      const texts = [
        ...notes.map(({ text }) => text),
        explainVariables(this.withheldFrom(reach), evidence, ended.exit, scripts) ?? [],
        ended.remains ? await this.announceServers() : [],
      ].flat();
      const isUndone = notes.some((note) => note.isUndone);
      return { ...ended, ...(texts.length > 0 && { blocked: texts.join(" ") }), ...(isUndone && { isUndone }) };
    });
  }

  async news(): Promise<string[]> {
    return [...this.pool.reportBackground().map(({ text }) => text), ...(await this.announceServers())];
  }

  warm({ write, network }: Pick<Confinement, "write" | "network">): Promise<unknown> {
    const reach: Confinement = { sandbox: true, write, network, open: [] };
    const name = nameOf(reach);
    const silent = { signal: new AbortController().signal, output: async () => {} };
    const known = this.warmed.get(name);
    if (known) return known;
    const warming = this.track([":"], silent, async () => (await this.confine()).prestart(reach));
    this.warmed.set(name, warming);
    warming.catch(() => this.warmed.get(name) === warming && this.warmed.delete(name));
    return warming;
  }

  async repositories(): Promise<string[]> {
    // If the sandbox cannot open, the command that needs it says why.
    const sandbox = this.sandbox ? await this.confine().catch(() => undefined) : undefined;
    return (await sandbox?.repositories()) ?? [];
  }

  exec(argv: string[], execution: StepContext): Promise<CommandResult> {
    const spec = this.unsandboxed({ sandbox: false }, () => definedOnly(this.context.variables));
    return this.track(argv, execution, async (tracked) => {
      const { notes: _, ...ended } = await this.pool.run(
        { ...spec, name: "exec" },
        argv,
        this.context.workspace,
        tracked,
      );
      return ended;
    });
  }

  serve(program: ResidentProgram, reach: Reach, execution: StepContext): Promise<CommandResult> {
    const { argv, variables, input } = program;
    return this.track(argv, execution, async (tracked) => {
      if (reach.sandbox) return (await this.confine()).serve(program, reach, tracked);
      const spec = this.unsandboxed(reach, () => definedOnly({ ...this.variablesFor(reach), ...variables }));
      return this.pool.run({ ...spec, input }, argv, this.context.workspace, tracked);
    });
  }

  async home(): Promise<PrivateHome> {
    await this.quieting;
    return (await this.confine()).home();
  }

  async rest(): Promise<boolean> {
    const { pool, servers } = this;
    await pool.sweep();
    const isStarting = () =>
      this.jobs > pool.background.filter(({ reach }) => reach.isJob).length ||
      pool.background.some((one) => !servers.isServing(one) && Date.now() - one.startedAt < SERVER_START_MS);
    for (await servers.own(); isStarting(); await servers.own()) await Promise.all([Bun.sleep(100), pool.sweep()]);
    if (servers.known.length === 0) return this.quiet().then(() => false);
    this.warmed.clear();
    await pool.end((worker) => !servers.isServing(worker));
    return true;
  }

  async quiet(): Promise<void> {
    const running = [...this.running];
    for (const [stop] of running) stop.abort();
    const done = Promise.allSettled([this.quieting, ...running.map(([, result]) => result)]).then(async () => {
      this.warmed.clear();
      await this.pool.end();
      await this.servers.close();
      await (await this.confinement.current)?.close();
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

  private get modelKeys(): string[] {
    return modelKeyNames(readConfig(this.context.home.config).providers);
  }

  private variablesFor({ sandbox, variables: named }: Reach): Environment {
    const { variables, credentials } = this.context;
    return { ...forCommand(variables, { modelKeys: this.modelKeys, sandbox, named }), ...UNATTENDED, ...credentials };
  }

  private withheldFrom(reach: Reach): string[] {
    const key = `${reach.sandbox} ${reach.variables ?? ""}`;
    const names =
      this.withheld.get(key) ?? withheldNames(this.context.variables, this.variablesFor(reach), this.modelKeys);
    this.withheld.set(key, names);
    return names;
  }

  private unsandboxed(reach: Reach, environment: () => Environment): WorkerSpec {
    const start = async () => ({
      worker:
        process.platform === "win32"
          ? new JobWorker(environment())
          : await startReapedWorker(this.context, environment()),
    });
    return { reach, stamp: "", start };
  }

  private runUnsandboxed(reach: Reach, name: string, argv: string[], execution: StepContext) {
    return this.pool.run(
      { ...this.unsandboxed(reach, () => this.variablesFor(reach)), name },
      argv,
      this.context.workspace,
      execution,
    );
  }

  private confine(): Promise<Sandbox> {
    const { name, advice } = this.probed();
    if (!name) throw new Refusal(`This machine has no sandbox. ${advice}`);
    return this.confinement.get(() => Sandbox.open(this.context, name, this.pool, (reach) => this.variablesFor(reach)));
  }

  private async runConfined(
    argv: string[],
    reach: Confinement,
    evidence: Evidence,
    execution: StepContext,
    scripts: string,
  ): Promise<CommandResult & { notes: Note[] }> {
    const sandbox = await this.confine();
    // If it failed, so will the start below, which says why.
    await Promise.allSettled([this.warmed.get(nameOf(reach))]);
    this.warmed.set(nameOf(reach), Promise.resolve());
    const startedMs = Date.now();
    const { layout, notes, ...ended } = await sandbox.run(argv, reach, evidence.watching(execution));
    const isExplained = notes.some((note) => note.isUndone) || execution.signal.aborted;
    const undone = notes.flatMap(({ paths = [] }) => paths);
    const cause =
      (reach.write && explainHooks(evidence, ended.exit, layout, reach, undone)) ||
      (!isExplained && (await explainBlock(evidence, ended.exit, reach, layout, () => this.servers.foreign())));
    const script = `${evidence.command}\n${scripts}`;
    const elsewhere = reach.write ? [...this.noteMoves(startedMs), ...sandbox.cacheNotes.after(script, layout)] : [];
    return { ...ended, notes: [...notes, ...(cause ? [{ text: cause }] : []), ...elsewhere] };
  }

  /** The user may look for a file in the machine's /tmp, and must hear where it is. */
  private noteMoves(startedMs: number): Note[] {
    this.temporary ??= [...storageOf(this.context).temporary.values()];
    return this.temporary.flatMap((folder) => {
      // A file's times can lag the clock by a tick.
      if (this.announced.has(folder) || !holdsMovedFile(folder, startedMs - 4)) return [];
      this.announced.add(folder);
      const days = readConfig(this.context.home.config).temp_days;
      const text = `The temporary folder is this task's own. If a file there is the user's, tell them that it is in ${folder}`;
      return { text: days > 0 ? `${text}, and is deleted ${days} days after the task's last use.` : `${text}.` };
    });
  }

  private async announceServers(): Promise<string[]> {
    const texts = (await this.servers.own()).map(
      ({ port, userPort }) =>
        `The user can open the server on port ${port} at http://localhost:${userPort}. It stays up after your reply, until it is idle or the task is stopped.`,
    );
    return texts.filter((text) => !this.announced.has(text) && this.announced.add(text));
  }
}
