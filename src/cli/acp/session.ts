/** One of an editor's sessions: a view of a task, which its first prompt starts. Closing it leaves the task running. */
import type { AgentContext, ContentBlock, McpServer, StopReason } from "@agentclientprotocol/sdk";
import { messageOf, Refusal } from "../../../sync/refusal";
import { Signal, until } from "../../../sync/signal";
import { daemonLost, variables } from "../../client/connect";
import type { Connection, Watched } from "../../client/connection";
import { watchTask } from "../../client/watch";
import { type Command, parseLine, shortId } from "../../task/commands";
import type { Upload } from "../../task/messages/screen";
import { modeOf } from "../../task/policy/policy";
import { modelOf } from "../../task/route";
import { isAtRest, isInterrupted, openAsks, statusOf, type TaskState, unknownSteps } from "../../task/state";
import { banner, isReachable } from "../../task/view/status-lines";
import { Choices, commandsFor, MODES, menusFor } from "./choices";
import { inputOf, serversOf } from "./input";
import { Permissions } from "./permissions";
import { Updates } from "./updates";

export interface SessionSetup {
  cwd: string;
  mcpServers?: McpServer[];
}

/** Undefined while the turn goes on. A question ends it, and the next prompt is the answer. */
function endOf(state: TaskState): StopReason | Refusal | undefined {
  if (state.pending.size > 0 && !state.frozen) return undefined;
  if (openAsks(state).some(({ record }) => record.ctl.boundary === null)) return "end_turn";
  if (!isAtRest(state)) return undefined;
  const status = statusOf(state);
  if (status === "done") return "end_turn";
  if (status === "stopped" || isInterrupted(state)) return "cancelled";
  const settle = unknownSteps(state).map(
    ({ id }) => `baton resolve ${shortId(state.id)} ${shortId(id)} --done | --retry | --skip`,
  );
  const next = settle.length > 0 ? settle : status === "paused" && !state.frozen ? ["To go on: /resume"] : [];
  return new Refusal([banner(state) ?? `The task is ${status}.`, ...next].join("\n"));
}

const isWindingDown = ({ state, presence }: Watched): boolean =>
  !!state.isInterrupting && isReachable(presence, state.term.owner);

export class Session {
  readonly cwd: string;
  private readonly servers: ReturnType<typeof serversOf>;
  private readonly updates: Updates;
  private readonly permissions: Permissions;
  private readonly changed = new Signal();
  /** Unset before the task starts, and once the daemon has gone. */
  private watched: Watched | undefined;
  private choices = new Choices();
  private models: string[] = [];
  /** While above 0, nothing is shown, because a request of the editor's own may arrive before its id does. */
  private holds = 1;
  private prompts: Promise<unknown> = Promise.resolve();
  private cancels = 0;
  private isClosed = false;

  /** `nonce` makes the task's id. It is set until the task is started. */
  constructor(
    readonly id: string,
    { cwd, mcpServers = [] }: SessionSetup,
    private readonly peers: { client: AgentContext; daemon(): Promise<Connection> },
    private nonce?: string,
  ) {
    this.cwd = cwd;
    this.servers = serversOf(mcpServers, cwd);
    // A failure means that the editor has gone, which ends this process.
    this.updates = new Updates(cwd, (update) =>
      peers.client.notify("session/update", { sessionId: id, update }).catch(() => {}),
    );
    this.permissions = new Permissions(this, peers.client, this.updates);
  }

  /** Returns the session's menus. With `replays`, the editor is first sent all that has happened. */
  async begin(replays: boolean, usualModel?: string) {
    const daemon = await this.peers.daemon();
    const query = { variables: variables(), task: this.nonce ? undefined : this.id };
    if (this.nonce) {
      const { mode } = await daemon.call("standing", { ...query, folder: this.cwd });
      this.choices = new Choices(mode, usualModel);
    } else {
      const watched = await this.watch();
      if (replays) this.updates.goal(watched.state);
      else this.updates.skip(watched.state);
      this.updates.catchUp(watched);
    }
    // An editor knows of a session only once it has the answer, and a model's server may be slow to list.
    setTimeout(() => {
      this.release();
      void Promise.allSettled([
        this.offerCommands(),
        daemon.call("models", query).then((models) => {
          this.models = models.map(({ name }) => name);
          this.refresh();
        }),
      ]);
    });
    this.updates.isNews("menus", JSON.stringify(this.menus));
    this.updates.isNews("mode", this.menus.modes.currentModeId);
    return this.menus;
  }

  private get menus() {
    const state = this.watched?.state;
    const { mode, model } = state
      ? { mode: modeOf(state.trust, Date.now()), model: modelOf(state) }
      : this.choices.shown;
    return menusFor(mode, model, this.models);
  }

  private async offerCommands(): Promise<void> {
    const query = { variables: variables(), ...(this.nonce ? { folder: this.cwd } : { task: this.id }) };
    const custom = await (await this.peers.daemon()).call("commands", query).catch(() => null);
    const availableCommands = commandsFor(custom ?? []);
    if (this.updates.isNews("commands", JSON.stringify(availableCommands)))
      this.updates.send({ sessionUpdate: "available_commands_update", availableCommands });
  }

  private async watch(): Promise<Watched> {
    if (this.watched) return this.watched;
    const daemon = await this.peers.daemon();
    const watched = await watchTask(daemon, this.id);
    watched.changed.on(() => this.refresh());
    daemon.lost.on(() => {
      this.watched = undefined;
      this.changed.emit();
    });
    this.watched = watched;
    return watched;
  }

  private refresh(): void {
    const { watched, updates, permissions } = this;
    if (this.holds > 0 || this.isClosed) return;
    if (watched) {
      permissions.withdrawClosed(watched.state);
      updates.catchUp(watched);
      permissions.requestOpen(watched.state);
    }
    // The first records of a task do not hold its grants yet.
    if (this.nonce || (watched && watched.state.phase !== "new")) {
      const { modes, configOptions } = this.menus;
      const { currentModeId } = modes;
      if (updates.isNews("mode", currentModeId)) updates.send({ sessionUpdate: "current_mode_update", currentModeId });
      if (updates.isNews("menus", JSON.stringify({ modes, configOptions })))
        updates.send({ sessionUpdate: "config_option_update", configOptions });
    }
    this.changed.emit();
  }

  private release(): void {
    this.holds--;
    this.refresh();
  }

  /** Returns once the owner has taken it. False if the owner is out of reach, and will get it later. */
  async steer(command: Command, { files, isShown }: { files?: Upload[]; isShown?: boolean } = {}): Promise<boolean> {
    if (this.nonce) {
      this.choices.take(command);
      this.refresh();
      return true;
    }
    const daemon = await this.peers.daemon();
    await this.watch();
    if (!isShown) this.holds++;
    try {
      const relaunch = command.kind === "send" || command.kind === "resume" || command.kind === "init";
      const launch = { variables: variables(), ...(relaunch && { relaunch, servers: this.servers }) };
      const { request, confirmed, waiting } = await daemon.call("steer", { task: this.id, command, files, ...launch });
      if (!isShown) this.updates.own.add(request);
      if (!confirmed) this.updates.say(waiting);
      return confirmed;
    } finally {
      if (!isShown) this.release();
    }
  }

  async choose(option: string, value: string) {
    const mode = MODES.find((one) => one === value);
    if (option === "mode" && mode) await this.steer({ kind: "mode", mode });
    else if (option === "model") await this.steer({ kind: "model", name: value });
    else throw new Refusal(`There is no ${option} "${value}".`);
    return { configOptions: this.menus.configOptions };
  }

  async prompt(blocks: ContentBlock[]): Promise<StopReason> {
    const { cancels } = this;
    // In order, so that a second prompt or a cancel finds the task that the first has started.
    const sent = this.prompts.then(() => this.send(blocks));
    this.prompts = sent.catch(() => undefined);
    if (!(await sent)) return "end_turn";
    const end = await until([this.changed], () => {
      if (this.cancels > cancels || this.isClosed) return "cancelled";
      return this.watched ? (this.holds > 0 ? undefined : endOf(this.watched.state)) : daemonLost();
    });
    if (end instanceof Refusal) throw end;
    void this.offerCommands();
    return end ?? "end_turn";
  }

  /** Returns whether there is a turn to follow. */
  private async send(blocks: ContentBlock[]): Promise<boolean> {
    const { text, files } = await inputOf(blocks, this.cwd);
    const daemon = await this.peers.daemon();
    this.updates.prompted();
    const [, device] = /^\/handoff(?:\s+|$)(.*)$/.exec(text) ?? [];
    if (device === "") throw new Refusal("Name the device, such as: /handoff desk");
    const command: Command = device ? { kind: "handoff", to: await daemon.call("find", { device }) } : parseLine(text);
    const isMessage = command.kind === "send" || command.kind === "init";
    if (this.nonce && isMessage) {
      const goal = command.kind === "send" ? command.text : text;
      const spec = this.choices.specFor(goal, this.cwd, ("plan" in command && command.plan) || undefined);
      await daemon.call("start", { spec, variables: variables(), files, nonce: this.nonce, servers: this.servers });
      this.nonce = undefined;
      await this.watch();
      this.refresh();
      return true;
    }
    const isTaken = await this.steer(command, { files, isShown: !isMessage });
    if (this.nonce) this.updates.say(`${text} will apply to the task that your next message starts.`);
    return isMessage || (isTaken && !!this.watched && !isAtRest(this.watched.state));
  }

  /** As Esc does in the terminal, it cuts the turn short and keeps the mode and the grants. */
  async cancel(): Promise<void> {
    const state = this.watched?.state;
    // A handoff's prompt is not waited for, since it can take minutes.
    if (!state?.handoff) await this.prompts;
    try {
      const { watched } = this;
      const isCut = watched && (!isAtRest(watched.state) || watched.state.pending.size > 0);
      if (isCut && (await this.steer({ kind: state?.handoff ? "stay" : "interrupt" })))
        await until([this.changed], () => !this.watched || !isWindingDown(this.watched) || undefined);
    } catch (error) {
      this.updates.say(messageOf(error));
    }
    this.cancels++;
    this.changed.emit();
  }

  close(): void {
    this.isClosed = true;
    this.permissions.close();
    this.watched?.close();
    this.changed.emit();
  }
}
