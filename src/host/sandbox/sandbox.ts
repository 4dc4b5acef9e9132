/** One run's sandbox: plans each command's view, starts a worker that enforces it, and checks what the command left. */
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { StepContext } from "../../agent/ports";
import { isWithin } from "../../task/policy/paths";
import { learnGenerated } from "../home/secrets";
import type { ToolContext } from "../home/tool-context";
import { tryLstat, tryReaddir } from "../os/fs";
import { definedOnly, type Environment, withGitSettings } from "../shell/environment";
import type { CommandResult, Confinement, PrivateHome, ResidentProgram } from "../shell/shell";
import type { Note, WorkerPool, WorkerSpec } from "../shell/worker-pool";
import type { Backend, ProbeResult } from "./backend";
import { CacheNotes } from "./cache-notes";
import { explainBlindHooks } from "./git-hooks";
import { GitChanges } from "./guard/git-changes";
import type { FetchWatch } from "./guard/git-remotes";
import { GitTrust } from "./guard/git-trust";
import { ProtectedPathWatcher, quarantineTo, undoneNote } from "./guard/protected-paths";
import { isApproved, quarantineNewPaths } from "./guard/quarantine-new";
import type { Layout } from "./layout";
import { Bubblewrap } from "./linux/bubblewrap";
import { removePlaceholderCopies } from "./linux/secret-placeholders";
import { Seatbelt } from "./macos/seatbelt";
import type { Admission, Gateway } from "./network/gateway";
import { LayoutPlanner } from "./planner";
import { ResidentProcess } from "./resident-process";
import { readUserSettings, type UserSettings, writeSettings } from "./settings";
import { makeEmptyFiles, Staging } from "./staging";
import { madeFolder, markUsed, removeTree, type Storage, storageOf } from "./storage";
import { findToolchains, realHomeOf } from "./toolchains";

export type Ended = CommandResult & { notes: Note[]; layout: Layout };

/** Commands of one name can take turns in one worker. */
export const nameOf = ({ write, network }: Pick<Confinement, "write" | "network">): string =>
  `write ${write}, network ${network}`;

export class Sandbox {
  readonly backend: Backend;
  private readonly planner: LayoutPlanner;
  private readonly storage: Storage;
  private readonly trust: GitTrust;
  private readonly settingVariables: Environment;
  private gateway?: Promise<Gateway>;
  private agentHome?: string;
  private learntStamp?: string;
  readonly cacheNotes: CacheNotes;

  /** `variablesFor` gives those of the user's variables that a command may have. */
  static async open(
    context: ToolContext,
    name: ProbeResult["name"],
    pool: WorkerPool,
    variablesFor: (reach: Confinement) => Environment,
  ) {
    return new Sandbox(
      context,
      name,
      pool,
      variablesFor,
      await readUserSettings(context, realHomeOf(context.variables)),
    );
  }

  private constructor(
    private readonly context: ToolContext,
    name: ProbeResult["name"],
    private readonly pool: WorkerPool,
    private readonly variablesFor: (reach: Confinement) => Environment,
    private readonly settings: UserSettings,
  ) {
    const toolchains = findToolchains(context.variables, context.workspace, settings.named);
    this.storage = storageOf(context);
    this.planner = new LayoutPlanner(context, toolchains, this.storage);
    this.settingVariables = writeSettings(this.storage.settings, settings);
    markUsed(this.storage);
    this.backend = new (name === "Seatbelt" ? Seatbelt : Bubblewrap)(context, toolchains, this.storage, [
      ...settings.files.keys(),
    ]);
    this.trust = new GitTrust(this.storage);
    this.cacheNotes = new CacheNotes(toolchains, this.storage);
  }

  async prestart(reach: Confinement): Promise<void> {
    await this.pool.prestart(this.specOf(await this.planner.plan(reach, { isAhead: true }), reach));
  }

  async repositories(): Promise<string[]> {
    const { repositories } = await this.planner.snapshot({ open: [] });
    return repositories.flatMap(({ top, gitDir }) => (gitDir === join(top, ".git") ? gitDir : []));
  }

  async run(argv: string[], reach: Confinement, execution: StepContext): Promise<Ended> {
    using stack = new DisposableStack();
    stack.defer(makeEmptyFiles(this.planner.missingFiles(reach)));
    const admission = await this.admit(reach, execution);
    // From its start, the worker closes the permit.
    stack.defer(() => void (admission?.permit.worker || admission?.permit.close()));
    const staging = new Staging(this.storage);
    const layout = await this.planner.plan(reach, { kit: admission?.kit, staging });
    this.learnHidden(layout);
    const { changes, fetches } = await this.guardGit(layout, reach, execution.signal);
    const startedMs = Date.now();
    const [outcome] = await Promise.allSettled([
      this.pool.run(this.specOf(layout, reach, admission), argv, this.context.workspace, execution),
    ]);
    const notes = [...(changes ? await this.endUnguarded(changes) : []), ...staging.finish()];
    const isBlankRead = outcome.status === "fulfilled" && outcome.value.notes.some((note) => note.isBlankRead);
    const written = isBlankRead ? execution.written : undefined;
    if (reach.write) notes.push(...(await this.checkWorkspace(layout, reach, changes, startedMs, written)));
    notes.push(...explainBlindHooks(this.settings.hooks, reach, layout));
    for (const fetch of fetches.values()) await fetch.learn();
    if (outcome.status === "rejected") throw outcome.reason;
    return { ...outcome.value, layout, notes: [...outcome.value.notes, ...notes] };
  }

  async serve(
    { argv, variables, input, onConfined }: ResidentProgram,
    reach: Confinement,
    execution: StepContext,
  ): Promise<CommandResult> {
    const layout = await this.planner.plan(reach, { home: reach.ownHome ? this.agentHome : undefined });
    const resident = new ResidentProcess(this.planner, reach, layout, this.pool, this.storage);
    const environment = definedOnly({ ...this.environment(reach), ...variables });
    onConfined(resident);
    const spec = { ...this.specOf(layout, reach, { environment }), name: undefined, input };
    const { exit } = await this.pool.run(spec, argv, this.context.workspace, execution);
    await resident.onExit();
    return { exit };
  }

  home(): PrivateHome {
    this.agentHome ??= mkdtempSync(join(madeFolder(this.storage.agentHomes), "home-"));
    writeSettings(this.agentHome, this.settings);
    return { inside: this.backend.homePath(this.agentHome), outside: this.agentHome };
  }

  /** Call it once the workers have ended. */
  async close(): Promise<void> {
    await (await this.gateway)?.close();
    await this.backend.close();
    const home = this.agentHome ?? "";
    this.agentHome = undefined;
    // The hidden entries hold copies of the agent's settings. Any other may be a file of the user's, and is kept.
    for (const name of tryReaddir(home)) if (name.startsWith(".")) await removeTree(join(home, name));
    markUsed(this.storage);
  }

  /** git can show a hidden file's text, so what it holds is masked. */
  private learnHidden({ rules, stamp }: Layout): void {
    if (stamp === this.learntStamp) return;
    this.learntStamp = stamp;
    const { masker, workspace } = this.context;
    for (const [path, access] of rules)
      if (access === "hide" && isWithin(workspace, path)) learnGenerated(masker, path);
  }

  private environment(reach: Confinement): Environment {
    const environment = { ...this.variablesFor(reach), ...this.settingVariables };
    // cargo cannot run a test without writing what it builds.
    if (!reach.write)
      environment.CARGO_TARGET_DIR = join(this.backend.loopback ? "/tmp" : this.storage.tmp, "cargo-target");
    // A process that such a command leaves is ended, and git's own must not be cut off while it holds a lock.
    return reach.rewritesTree
      ? withGitSettings(environment, { "gc.autoDetach": "false", "maintenance.autoDetach": "false" })
      : environment;
  }

  private async admit(reach: Confinement, { widen }: StepContext): Promise<Admission | undefined> {
    if (!reach.proxy) return undefined;
    this.gateway ??= import("./network/gateway").then(({ Gateway }) => new Gateway(this.context, this.pool));
    const loopback = reach.network ? undefined : this.backend.loopback;
    return (await this.gateway).admit(reach.proxy, this.environment(reach), loopback, widen);
  }

  private specOf(layout: Layout, reach: Confinement, admission?: Partial<Admission>): WorkerSpec {
    const { permit, kit, environment } = admission ?? {};
    const isOrdinary = !admission && !reach.rewritesTree && reach.open.every(({ isHeld }) => isHeld);
    return {
      reach,
      name: isOrdinary ? nameOf(reach) : undefined,
      stamp: `${layout.stamp} ${reach.variables ?? ""}`,
      prepares: true,
      start: async () => {
        const [starting, noting] = await Promise.allSettled([
          this.backend.start(
            layout,
            reach,
            withGitSettings(environment ?? this.environment(reach), layout.gitSettings),
            kit,
          ),
          this.trust.record(layout.writable, layout.repositories),
        ]);
        if (starting.status === "rejected") throw starting.reason;
        const { worker, attendants = [] } = starting.value;
        try {
          if (noting.status === "rejected") throw noting.reason;
          const watcher = new ProtectedPathWatcher(layout.protectedPaths, this.storage);
          if (permit) permit.worker = worker;
          return { worker, attendants: [watcher, ...attendants, ...(permit ? [permit] : [])] };
        } catch (error) {
          await worker.end();
          throw error;
        }
      },
    };
  }

  private async guardGit(layout: Layout, reach: Confinement, stop: AbortSignal) {
    const { write, rewritesTree, fetches: remotes = [], pushes = [] } = reach;
    const { context, trust } = this;
    const fetches = new Map<string, FetchWatch>();
    if (pushes.length > 0) trust.notePush(pushes);
    if (!write || (!rewritesTree && remotes.length === 0)) return { fetches };
    await trust.record(layout.writable, layout.repositories);
    for (const repository of remotes.length > 0 ? layout.repositories : []) {
      if (fetches.has(repository.commonDir) || !trust.isUsers(repository)) continue;
      const { FetchWatch } = await import("./guard/git-remotes");
      fetches.set(repository.commonDir, new FetchWatch(context, trust, repository, remotes, stop));
    }
    const quarantine = quarantineTo(this.storage);
    return { fetches, changes: rewritesTree ? new GitChanges(context, layout, trust, fetches, quarantine) : undefined };
  }

  /** Ends the processes that could go on writing protected files once nothing checks them. */
  private async endUnguarded(changes: GitChanges): Promise<Note[]> {
    const hasLostMounts = !!this.backend.loopback && changes.hasReplacedAny;
    const isUnguarded = ({ reach }: { reach: Confinement | { sandbox: false } }) =>
      reach.sandbox && reach.write && (!!reach.rewritesTree || hasLostMounts);
    const ended = await this.pool.end(isUnguarded);
    const why = hasLostMounts
      ? "git replaced its config or a protected file, which the sandbox of a running process could then not guard"
      : "nothing may be left running by a command in which git changes the working tree";
    return ended.length > 0 ? [{ text: `Background processes were ended, because ${why}. Start them again.` }] : [];
  }

  /** Takes back new hooks and settings, and copies of what stood in for secret files. */
  private async checkWorkspace(
    layout: Layout,
    reach: Confinement,
    changes: GitChanges | undefined,
    startedMs: number,
    written: StepContext["written"],
  ): Promise<Note[]> {
    const { secrets, settings, gitFolders, clones } = await this.planner.newPaths(layout, reach);
    const gits = settings.filter((path) => changes?.treeOf(path) && !isApproved(reach.open, path));
    const others = { gitFolders, settings: settings.filter((path) => !gits.includes(path)) };
    const undone = [
      ...quarantineNewPaths(others, reach.open, quarantineTo(this.storage)),
      ...((await changes?.finish(gits)) ?? []),
    ];
    for (const clone of clones) await this.trust.recordClone(clone);
    // A file's times can lag the clock by a tick.
    const isFresh = (path: string) => (tryLstat(path)?.ctimeMs ?? 0) > startedMs - 50;
    const suspects = new Set([...secrets.filter(isFresh), ...((await written?.()) ?? [])]);
    return [...undoneNote(undone, this.storage), ...removePlaceholderCopies([...suspects])];
  }
}
