/** Sends this terminal's requests to the open task's owner, and reports the answers. */

import { variables } from "../src/client/connect";
import type { Watched } from "../src/client/connection";
import type { WatchedTexts } from "../src/client/shared-texts";
import type { Command } from "../src/task/commands";
import type { Upload } from "../src/task/messages/screen";
import { type Mode, modeOf } from "../src/task/policy/policy";
import { effortOf } from "../src/task/route";
import { branchOf, isCommand, type TaskState } from "../src/task/state";
import { usageOf } from "../src/task/usage";
import { viewOf } from "../src/task/view/view";
import { WORDING } from "../src/task/wording";
import type { Services } from "./services";
import { modeAfter } from "./task-starter";
import type { FooterInfo } from "./views/footer";

/** Shift+Tab passes through `auto` and `plan` on the way to `safe`, so a change to either is sent only after this delay. */
const MODE_DELAY_MS = 700;

export class TaskController {
  /** Requests that the owner has yet to answer. */
  private readonly unanswered = new Set<string>();
  /** The forks asked for here, each of which opens once it is made. */
  private readonly forks = new Set<string>();
  /** Unset until `openTexts` has loaded them. */
  texts: WatchedTexts | undefined;
  private delayed: { mode: Mode; timer: Timer } | undefined;
  private isClosed = false;
  private readonly unsubscribe: () => void;

  constructor(
    private readonly ui: Services,
    readonly watched: Watched,
  ) {
    this.unsubscribe = watched.changed.on(() => this.onChange());
    this.onChange();
  }

  get state(): TaskState {
    return this.watched.state;
  }

  /** Its folder, if that is on this device. */
  get folderHere(): string | undefined {
    const { term } = this.state;
    return term.owner === this.watched.presence.self ? term.environment?.body?.workspace : undefined;
  }

  get footerInfo(): FooterInfo {
    const { state } = this;
    const environment = state.term.environment?.body;
    const branch = branchOf(state);
    const location = {
      folder: environment?.workspace ?? state.root.body?.folder ?? "",
      branch,
      isHere: !!this.folderHere,
    };
    if (isCommand(state)) return location;
    const usage = usageOf(state);
    // An outside agent does not report what it uses.
    const counted = state.root.body?.agent ? undefined : usage;
    return {
      ...location,
      model: usage.model,
      effort: effortOf(state),
      usage: counted,
      mode: this.delayed?.mode ?? modeOf(state.trust, Date.now()),
    };
  }

  /** Without the steps, since wording ten thousand of them takes time. */
  view() {
    return viewOf({ ...this.state, steps: [] }, this.watched.presence, Date.now());
  }

  async request(command: Command, files?: Upload[]): Promise<void> {
    const { connection } = this.ui;
    const { request } = await connection.call("request", {
      task: this.state.id,
      command,
      variables: variables(),
      files,
    });
    this.unanswered.add(request);
    if (command.kind === "fork") this.forks.add(request);
    this.onChange();
  }

  cycleMode(): void {
    const { state, ui } = this;
    if (isCommand(state)) return;
    ui.enqueue(() => {
      const asked = [...state.pending.values()].findLast((request) => request.kind === "mode")?.ctl.mode;
      const present = this.delayed?.mode ?? asked ?? modeOf(state.trust, Date.now());
      const mode = modeAfter(present, state.trust, !state.root.body?.agent);
      clearTimeout(this.delayed?.timer);
      this.delayed = undefined;
      if (mode !== "auto" && mode !== "plan") return this.request({ kind: "mode", mode });
      this.delayed = { mode, timer: setTimeout(() => ui.enqueue(() => this.flushModeChange()), MODE_DELAY_MS) };
      return undefined;
    });
  }

  /** Sends a delayed change of mode now, if there is one. */
  async flushModeChange(): Promise<void> {
    if (!this.delayed) return;
    clearTimeout(this.delayed.timer);
    await this.request({ kind: "mode", mode: this.delayed.mode }).finally(() => {
      this.delayed = undefined;
    });
  }

  /** Undefined if the task was closed meanwhile. */
  async openTexts(): Promise<WatchedTexts | undefined> {
    const texts = await (await import("../src/client/shared-texts")).watchTexts(this.ui.connection, this.state.id);
    if (this.isClosed) texts.close();
    else this.texts = texts;
    return this.texts;
  }

  close(): void {
    this.isClosed = true;
    this.ui.enqueue(() => this.flushModeChange());
    this.texts?.close();
    this.unsubscribe();
    this.watched.close();
  }

  private onChange(): void {
    const { ui } = this;
    const { answers, language } = this.state;
    for (const request of this.unanswered) {
      const answer = answers.get(request);
      if (answer) this.unanswered.delete(request);
      if (answer && answer !== "taken") ui.showMessage(WORDING[language].refused[answer], "bad");
    }
    for (const { request, task } of this.forks.size > 0 ? this.view().forks : [])
      if (this.forks.delete(request))
        ui.enqueue(() => ui.connection.call("awaitTask", { task }).then(() => ui.showTask(task)));
    ui.redraw();
  }
}
