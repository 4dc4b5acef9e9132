/** The open task, and this terminal's requests to its owner. */
import { variables } from "../src/client/connect";
import type { Watched } from "../src/client/connection";
import { describeRepository } from "../src/host/git/repository";
import type { Command } from "../src/task/commands";
import type { Upload } from "../src/task/messages/screen";
import { type Mode, modeOf } from "../src/task/policy/policy";
import { isCommand, type TaskState } from "../src/task/state";
import { usageOf } from "../src/task/usage";
import { viewOf } from "../src/task/view/view";
import { WORDING } from "../src/task/wording";
import { messageOf } from "../sync/refusal";
import { modeAfter } from "./launcher";
import type { Stage } from "./pages/page";
import type { Footing } from "./views/footer";

/** On the way to `safe`, Shift+Tab passes `auto`, which must not be in force for that moment. */
const LOOSENING_WAIT_MS = 700;
const BRANCH_STALE_MS = 1000;

export class Steering {
  /** Requests that the owner has yet to answer. */
  private readonly unanswered = new Set<string>();
  /** The forks asked for here, each of which opens once it is made. */
  private readonly forks = new Set<string>();
  private loosening: Timer | undefined;
  private branch: { name?: string; at: number } = { at: -Infinity };
  private readonly unlisten: () => void;

  constructor(
    private readonly stage: Stage,
    readonly watched: Watched,
  ) {
    this.unlisten = watched.changed.on(() => this.hear());
    this.hear();
  }

  get state(): TaskState {
    return this.watched.state;
  }

  /** Its folder, if that is on this device. */
  get folderHere(): string | undefined {
    const { term } = this.state;
    return term.owner === this.watched.presence.self ? term.environment?.body?.workspace : undefined;
  }

  get footing(): Footing {
    const { state } = this;
    const environment = state.term.environment?.body;
    const branch = this.folderHere ? this.branch.name : environment?.branch;
    const place = { folder: environment?.workspace ?? state.root.body?.folder ?? "", branch };
    if (isCommand(state)) return place;
    const usage = usageOf(state);
    // An outside agent does not report what it uses.
    const counted = state.root.body?.agent ? undefined : usage;
    return {
      ...place,
      model: usage.model,
      usage: counted,
      mode: this.loosening ? "auto" : modeOf(state.trust, Date.now()),
    };
  }

  /** Without the steps, since wording ten thousand of them takes time. */
  view() {
    return viewOf({ ...this.state, steps: [] }, this.watched.presence, Date.now());
  }

  async request(command: Command, files?: Upload[]): Promise<void> {
    const { connection } = this.stage;
    const { request } = await connection.call("request", {
      task: this.state.id,
      command,
      variables: variables(),
      files,
    });
    this.unanswered.add(request);
    if (command.kind === "fork") this.forks.add(request);
    this.hear();
  }

  cycleMode(): void {
    const { state, stage } = this;
    if (isCommand(state)) return;
    stage.attempt(() => {
      const asked = [...state.pending.values()].findLast((request) => request.kind === "mode")?.ctl.mode;
      const mode: Mode = modeAfter(this.loosening ? "auto" : (asked ?? modeOf(state.trust, Date.now())), state.trust);
      clearTimeout(this.loosening);
      this.loosening = undefined;
      if (mode !== "auto") return this.request({ kind: "mode", mode });
      this.loosening = setTimeout(() => stage.attempt(() => this.loosen()), LOOSENING_WAIT_MS);
      return undefined;
    });
  }

  /** Sends the change of mode that is being held back, if one is. */
  async loosen(): Promise<void> {
    if (!this.loosening) return;
    clearTimeout(this.loosening);
    await this.request({ kind: "mode", mode: "auto" }).finally(() => {
      this.loosening = undefined;
    });
  }

  close(): void {
    this.stage.attempt(() => this.loosen());
    this.unlisten();
    this.watched.close();
  }

  private hear(): void {
    const { stage, folderHere } = this;
    const { answers, language } = this.state;
    for (const request of this.unanswered) {
      const answer = answers.get(request);
      if (answer) this.unanswered.delete(request);
      if (answer && answer !== "taken") stage.tell(WORDING[language].refused[answer], "bad");
    }
    for (const { request, task } of this.forks.size > 0 ? this.view().forks : [])
      if (this.forks.delete(request))
        stage.attempt(() => stage.connection.call("arrival", { task }).then(() => stage.showTask(task)));
    if (folderHere && (this.state.phase !== "active" || performance.now() - this.branch.at > BRANCH_STALE_MS)) {
      this.branch.at = performance.now();
      describeRepository(folderHere).then(
        ({ branch }) => {
          this.branch.name = branch;
          stage.redraw();
        },
        (error) => stage.tell(messageOf(error), "bad"),
      );
    }
    stage.redraw();
  }
}
