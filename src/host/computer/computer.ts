/** This computer as the agent's host: the environments, keys and folders that tasks run with. */

import { existsSync, realpathSync, statSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { uptime, userInfo } from "node:os";
import { join } from "node:path";
import * as z from "zod/mini";
import type { Bytes, Store } from "../../../sync/ports";
import { Refusal } from "../../../sync/refusal";
import { Transcript } from "../../agent/assistant/transcript";
import type { Device } from "../../agent/device/device";
import { OWN_TOOLS } from "../../agent/gate/plan-call";
import { forgetCopy } from "../../agent/handoff/standby-receive";
import type { TaskFiles } from "../../agent/history/task-files";
import { modelAt } from "../../agent/models";
import { cachedByRoute, type ModelSource, type Router, routedModel, routeHere } from "../../agent/models/routing";
import type { HandoffChecks, Host, Model, ModelChoice, Mover, Tool, Toolbox } from "../../agent/ports";
import { pastFoldersOn } from "../../agent/transfer/lineage";
import { grantsOf } from "../../task/delegation";
import type { ListedCommand } from "../../task/messages/command-list";
import type { ListedModel } from "../../task/messages/model-list";
import { agentOf, boundsOf, providerOf } from "../../task/outside-agent";
import { Masker, secretsIn } from "../../task/policy/secrets";
import type { Environment, Erasable, Route } from "../../task/records";
import { modelOf } from "../../task/route";
import { isCommand, type Run, type TaskState } from "../../task/state";
import { positionOf } from "../../task/turns";
import { WORDING } from "../../task/wording";
import { isSendingInput } from "../desktop/detect-own-input";
import { describeRepository } from "../git/repository";
import { statusOf } from "../git/status";
import { type Config, readConfig } from "../home/config";
import type { Home } from "../home/home";
import { learnWorkspace } from "../home/secrets";
import type { ToolContext } from "../home/tool-context";
import type { McpServers } from "../mcp";
import { readSettings } from "../mcp/settings";
import type { Variables } from "../os/variables";
import { admit } from "../outside-agents/admission";
import { removeTree, storageOf } from "../sandbox/storage";
import { chooseAgent, modelSourceOf, type Sources } from "../setup/choose";
import { savedSecrets } from "../setup/saved-keys";
import type { ComputerToolbox } from "../tools/computer-toolbox";
import type { TypedCommand } from "../tools/exec";
import { commandsOf } from "./commands";
import { standingFor } from "./grants";
import { credentialsHeld, profileSecrets, subAgentOptionsOf, withoutProfileSecrets } from "./profiles";
import { TaskServers } from "./servers";
import { SharedFolder } from "./shared-folder";
import { openToolbox } from "./toolbox";
import { Worktrees } from "./worktrees";

/** What a terminal gave a task when it started it. It is kept in memory only. */
export interface TaskLaunch {
  variables: Variables;
  /** Those of the shell that last chose its model, for a provider whose key `variables` lacks. */
  chooser?: Variables;
  typed?: TypedCommand;
  /** An editor's MCP servers, as mcp.json has them. */
  servers?: Record<string, unknown>;
  /** The number of the term that it is good for. Unset: the first. */
  term?: number;
}

export const account = (): string => userInfo().username;

export function realFolder(folder: string): string {
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return realpathSync(folder);
  throw new Refusal(`The folder ${folder} does not exist. Put it back or choose another, then try again.`);
}

export class Computer implements Host {
  copiedAt: number | undefined;
  readonly masker = new Masker();
  readonly launches = new Map<string, TaskLaunch>();
  readonly transcript: Transcript;
  readonly worktrees: Worktrees;
  readonly isSendingInput = isSendingInput;
  readonly servers = new TaskServers(
    () => this.serverMinutes * 60_000,
    (task) => this.device().taskCache.summaries.get(task)?.owner === this.device().key,
    (error) => this.device().platform.report("ending a task's servers", error),
  );
  private askMinutes = 60;
  private serverMinutes = 0;

  constructor(
    private readonly home: Home,
    private readonly variables: Variables,
    private readonly store: Store,
    private readonly device: () => Device,
  ) {
    this.masker.learn(secretsIn(variables));
    this.transcript = new Transcript(store);
    this.worktrees = new Worktrees(home, variables, device);
  }

  async mover(): Promise<Mover> {
    return (await import("../transfer/mover")).createMover(this.home, this.device());
  }

  async branch(folder: string): Promise<string | undefined> {
    return (await describeRepository(folder)).branch;
  }

  async files(state: TaskState, folder?: string): Promise<TaskFiles | undefined> {
    const workspace = folder ?? pastFoldersOn(state, this.device().key)[0]?.workspace;
    if (!workspace) return undefined;
    learnWorkspace(this.masker, workspace);
    const files = await (await import("../history/task-files")).taskFilesOf(this.home, state.id, workspace);
    return { ...files, worktree: await this.worktrees.applying(workspace) };
  }

  async fileAnswers() {
    return (await import("../../agent/history/answers")).ANSWERS;
  }

  /** Timers and `performance.now()` stand still during a sleep. The system's uptime does not. */
  uptime(): number {
    return uptime() * 1000;
  }

  askMs(): number {
    return this.askMinutes * 60_000;
  }

  /** Learns the secrets that a task in this folder could meet. Throws if the config is broken. */
  prepare(variables: Variables, workspace?: string) {
    const config = readConfig(this.home.config);
    const keys = Object.values(config.providers).flatMap(
      ({ api_key, api_key_env = "" }) => api_key ?? variables[api_key_env] ?? [],
    );
    const saved = savedSecrets(this.home);
    this.masker.learn([...secretsIn(variables), ...keys, ...saved, ...profileSecrets(config, variables)]);
    if (workspace) learnWorkspace(this.masker, workspace);
    if (workspace) this.mcpSettings(config, variables, workspace);
    this.askMinutes = config.ask_minutes;
    this.serverMinutes = config.server_minutes;
    return config;
  }

  /** Also learns their secrets. */
  private mcpSettings(config: Config, variables: Variables, workspace: string, launch?: TaskLaunch) {
    const settings = readSettings(this.home, config, variables, workspace, launch?.servers);
    this.masker.learn(settings.flatMap((setting) => ("secrets" in setting ? setting.secrets : [])));
    return settings;
  }

  /** Undefined, with nothing loaded, if no MCP server is set up. */
  private async serversAt(context: ToolContext, config: Config, state?: TaskState): Promise<McpServers | undefined> {
    const settings = this.mcpSettings(
      config,
      { ...context.variables, ...context.credentials },
      context.workspace,
      state && this.launchOf(state),
    );
    return settings.length > 0 ? new (await import("../mcp")).McpServers(settings, context) : undefined;
  }

  sources(variables: Variables): Sources {
    return { home: this.home, config: this.prepare(variables), variables, masker: this.masker };
  }

  private sourceOf(variables: Variables): ModelSource {
    return modelSourceOf(this.sources(variables));
  }

  /** `shell` is that of the command that asks. Its keys count, as they do for `/model NAME`. */
  async models(state?: TaskState, shell?: Variables): Promise<ListedModel[]> {
    const { modelsForNewTask, usableModels } = await import("../setup/list-models");
    if (!state) return modelsForNewTask(this.sources(shell ?? this.variables));
    const { variables = this.variables, chooser } = this.launchOf(state) ?? {};
    const later = shell ?? chooser;
    return usableModels([this.sources(variables), ...(later ? [this.sources(later)] : [])]);
  }

  /** The models of a task's environment and, failing that, of the shell that last chose one for it. */
  router(variables: Variables, chooser?: Variables): Router {
    return {
      device: this.device().key,
      sources: [this.sourceOf(variables), ...(chooser ? [this.sourceOf(chooser)] : [])],
    };
  }

  private routerOf(state: TaskState, chooser = this.launchOf(state)?.chooser): Router {
    return this.router(this.launchOf(state)?.variables ?? this.variables, chooser);
  }

  /** A model for no task: with no name, the one that a new task would get. */
  async model(name: string | undefined, variables: Variables): Promise<Model> {
    const source = this.sourceOf(variables);
    return modelAt(await source.open(name), source.options);
  }

  async route(state: TaskState, choice?: ModelChoice): Promise<Route> {
    return routeHere(this.routerOf(state), state, choice);
  }

  /** Throws if neither the task nor the shell that chose this model for it has its key. */
  async choose(state: TaskState, name: string, chooser: Variables | undefined): Promise<void> {
    await routeHere(this.routerOf(state, chooser), state, { name });
    const launch = { variables: this.variables, ...this.launchOf(state), term: state.terms.length };
    this.launches.set(state.id, { ...launch, chooser: chooser ?? launch.chooser });
  }

  shareEnvironment(state: TaskState, fork: string): void {
    const launch = this.launchOf(state);
    if (launch) this.launches.set(fork, { ...launch, term: undefined });
  }

  usualAgent(variables: Variables, workspace?: string): Promise<string | undefined> {
    return chooseAgent(this.sources(variables), workspace);
  }

  launchOf({ id, terms }: TaskState): TaskLaunch | undefined {
    const launch = this.launches.get(id);
    return (launch?.term ?? 1) === terms.length ? launch : undefined;
  }

  async toolbox(state: TaskState, folder: string, run: Run): Promise<Toolbox> {
    const { variables = this.variables, typed } = this.launchOf(state) ?? {};
    const { folder: placed, worktree } = await this.worktrees.place(state, folder, variables);
    const workspace = realFolder(placed);
    const shared = new SharedFolder(this.device(), { task: state.id, workspace });
    const company = { worktree, others: shared.others };
    const config = this.prepare(variables, workspace);
    const ownModel = run.opened?.body?.model;
    const agent = agentOf(state, run);
    const context = {
      task: state.id,
      workspace,
      home: this.home,
      masker: this.masker.within(workspace),
      variables: typed ? variables : withoutProfileSecrets(config, variables),
      position: () => positionOf(state, run),
      credentials: credentialsHeld(config, state, run, variables),
      run: run.parent && run.id,
    };
    const standing = isCommand(state) ? undefined : standingFor(config, workspace, variables, worktree?.folder);
    const servers = agent || isCommand(state) ? undefined : await this.serversAt(context, config, state);
    const commands = () => commandsOf(context, servers);
    if (agent) {
      const own = await agentToolbox(agent, run, context, config, workspace);
      return { ...own, environment: async () => ({ ...(await own.environment()), ...company }), standing, commands };
    }
    // git works while the tools are opened. What it says is kept for the term, so that the prompt's start stays the same.
    const known = state.term.environment?.body;
    const status = known || isCommand(state) ? known?.git : statusOf(workspace, variables);
    const services = { device: this.device(), named: config.resources, servers, taskServers: this.servers, shared };
    const toolbox = await openToolbox(context, typed, { ...services, mayRest: !run.parent && !isCommand(state) });
    await servers?.discover(state, run);
    const routed = cachedByRoute(state, async () => routedModel(this.routerOf(state), state, ownModel));
    let isFirstUse = true;
    const model = () => {
      if (isFirstUse && !run.parent)
        toolbox.expectCommand?.(grantsOf(state.trust, run, Date.now()).some(({ boundary }) => boundary === "run"));
      isFirstUse = false;
      return routed();
    };
    // With no model the environment is still recorded. The loop meets the refusal when it needs one, and pauses.
    const modelName = async () => modelOf(state) ?? (await model().catch(() => undefined))?.name ?? null;
    const temporary =
      toolbox.sandbox && !isCommand(state) ? { folder: storageOf(context).tmp, days: config.temp_days } : undefined;
    const environment = async () => {
      const here = await describe(workspace, toolbox, isCommand(state) ? null : await modelName(), temporary);
      const git = await status;
      return { ...here, ...company, git: git && context.masker.text(git) };
    };
    // Not a copy, since its list of tools changes when a server's does.
    return Object.assign(toolbox, {
      model,
      environment,
      standing,
      commands,
      subAgents: subAgentOptionsOf(config, { variables, workspace }),
    });
  }

  /** `shell` is that of the terminal that asks, which a new task would run with. */
  async commands(folder: string, state?: TaskState, shell?: Variables): Promise<ListedCommand[]> {
    const { home, masker } = this;
    const all = (state ? this.launchOf(state)?.variables : shell) ?? this.variables;
    const config = this.prepare(all);
    const variables = withoutProfileSecrets(config, all);
    const context = { task: state?.id ?? "", workspace: realFolder(folder), home, variables, masker };
    return commandsOf(context, state?.root.body?.agent ? undefined : await this.serversAt(context, config, state));
  }

  async preview(state: TaskState, workspace: string, model: string | undefined): Promise<Environment> {
    const { home, variables, masker } = this;
    const config = this.prepare(variables);
    const context = { task: state.id, workspace: workspace || home.root, home, variables, masker };
    const agent = agentOf(state, state.main);
    if (agent) {
      admit(agent, config, context, boundsOf(state), state.language);
      return (await agentToolbox(agent, state.main, context, config, workspace)).environment();
    }
    const servers = await this.serversAt({ ...context, variables: withoutProfileSecrets(config, variables) }, config);
    if (!workspace) await servers?.examine(state);
    const toolbox = await openToolbox(context, undefined, {
      device: this.device(),
      named: {},
      servers,
      taskServers: this.servers,
    });
    return describe(workspace, toolbox, model ?? null);
  }

  /** Its system, account and sandbox, for a task that it has not been shown. */
  async bareEnvironment(task: string): Promise<Environment> {
    const { home, variables, masker } = this;
    const context = { task, workspace: home.root, home, variables, masker };
    const toolbox = await openToolbox(context, undefined, {
      device: this.device(),
      named: {},
      taskServers: this.servers,
    });
    return { ...(await describe("", toolbox, null)), sandbox: toolbox.sandbox };
  }

  async handoffChecks(): Promise<HandoffChecks> {
    return (await import("./handoff-checks")).handoffChecksOf(this, this.home, this.variables);
  }

  async offers(folder: string): Promise<boolean> {
    return z
      .array(z.string())
      .parse(JSON.parse((await this.store.get("folders")) ?? "[]"))
      .includes(folder);
  }

  async attach(task: string, name: string, bytes: Bytes): Promise<string> {
    const folder = join(this.home.task(task), "attachments");
    const path = join(folder, name.replace(/[^\p{L}\p{N}._-]/gu, "_").slice(0, 80));
    await mkdir(folder, { recursive: true });
    await Bun.write(path, bytes);
    return path;
  }

  async erase(task: string, what: Erasable, inputs: string[]): Promise<void> {
    if (what !== "artifacts") await this.transcript.forget({ task, inputs: what === "inputs" ? inputs : undefined });
    if (what === "history") await this.worktrees.forget(task);
    if (what !== "inputs") await this.dropCopies(task, what);
    if (what === "history") await this.servers.end(task).then(() => removeTree(this.home.task(task)));
  }

  private async dropCopies(task: string, what: "artifacts" | "history"): Promise<void> {
    const { home } = this;
    const device = this.device();
    if (existsSync(home.snapshots) || existsSync(home.task(task))) {
      const { eraseFiles } = await import("../transfer/mover");
      await device.taskCache.with(task, ({ state }) => eraseFiles(home, state, device.key, what));
    }
    await forgetCopy(device, task);
  }
}

async function agentToolbox(
  name: string,
  run: Run,
  context: ToolContext,
  config: Config,
  workspace: string,
): Promise<Toolbox> {
  const toolbox = await (await import("../outside-agents")).openAgentToolbox(name, run, context, config);
  const provider = providerOf(name);
  const tools = toolbox.tools.map((tool) => ({ name: tool.name, provider }));
  return {
    ...toolbox,
    model: () => Promise.reject(new Refusal(WORDING.en.refused.outsider)),
    environment: async () => ({ ...(await describe(workspace, toolbox, provider)), tools }),
  };
}

async function describe(
  workspace: string,
  toolbox: ComputerToolbox,
  model: string | null,
  temporary?: Environment["temporary"],
): Promise<Environment> {
  const tools: Pick<Tool, "name" | "foreign">[] = model ? [...toolbox.tools, ...OWN_TOOLS] : [];
  const faults = toolbox.faults();
  return {
    workspace,
    ...(workspace ? await describeRepository(workspace) : {}),
    system: `${process.platform} ${process.arch}`,
    account: account(),
    sandbox: model ? toolbox.sandbox : null,
    temporary,
    model,
    tools: tools.map(({ name, foreign }) => ({
      name,
      provider: foreign?.provider ?? "baton",
      pin: foreign?.pin,
      holds: foreign?.holds,
    })),
    faults: faults.length > 0 ? faults : undefined,
  };
}
