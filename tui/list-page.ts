/** The task list, where a line of input starts a new task. */
import type { NewTask } from "../src/agent/device";
import type { Returned, WatchedList } from "../src/cli/connection";
import { nameOf } from "../src/task/narrate";
import type { Language } from "../src/task/records";
import { byUrgency } from "../src/task/summary";
import { WORDING } from "../src/task/wording";
import { Refusal } from "../sync/refusal";
import type { Act } from "./keymap";
import type { Key } from "./keys";
import type { Page, Stage } from "./page";
import { joined, type Line, rule, span, spread, wrap } from "./text";
import { commandOf } from "./typed";
import { listLines } from "./views/list";
import { resourceLines } from "./views/resources";
import { WORDS } from "./words";

export class ListPage implements Page {
  /** What slash commands typed here have set for new tasks. */
  readonly trust: Required<Pick<NewTask, "safe" | "readOnly" | "allow" | "forbid">> = {
    safe: false,
    readOnly: false,
    allow: [],
    forbid: [],
  };
  /** Kept by id, so that a list that reorders cannot open another task than the one pointed at. */
  private selected: string | undefined;
  private height = 1;

  constructor(
    private readonly stage: Stage,
    private readonly list: WatchedList,
    private readonly setup: Returned<"setup">,
    private readonly language: Language,
  ) {}

  lines(width: number, height: number): Line[] {
    const [wording, words] = [WORDING[this.language], WORDS[this.language]];
    const { presence } = this.list;
    const { safe, readOnly, allow, forbid } = this.trust;
    const { model, advice } = this.setup;
    const facts = [
      words.mode(wording.mode[safe ? "safe" : allow.length > 0 ? "auto" : "ask"]),
      ...(readOnly ? [wording.readOnly] : []),
      ...forbid.map(wording.event.forbidden),
      process.cwd(),
    ];
    const title = joined([span("baton", "bold"), span(nameOf(presence, presence.self), "accent")]);
    const head = [
      spread(title, [span(model ?? "", "faint")], width),
      spread([span(facts.join(" · "), "faint")], [], width),
      rule(width),
      ...resourceLines(presence, this.language, width),
      ...(advice ? [...wrap([span(advice, "warn")], width), []] : []),
    ];
    const { tasks, selected } = this.rows();
    this.height = Math.max(1, height - head.length);
    if (tasks.length === 0) return [...head, ...wrap([span(words.noTasks, "faint")], width)];
    return [...head, ...listLines({ tasks, presence, selected, now: Date.now() }, width, this.height)];
  }

  hint(): string {
    return WORDS[this.language].hint.list;
  }

  key(_: Key, act: Act | undefined): boolean {
    const { tasks, selected } = this.rows();
    const steps: Partial<Record<Act, number>> = { up: -1, down: 1, pageUp: -this.height, pageDown: this.height };
    const by = act && steps[act];
    if (by) this.select(tasks[Math.max(0, Math.min(tasks.length - 1, selected + by))]?.id);
    const task = tasks[selected];
    const opens = task && act === "submit" && this.stage.editor.text === "";
    if (opens) this.stage.attempt(() => this.stage.showTask(task.id));
    if (act === "next") this.stage.showAssistant();
    return Boolean(by || opens || act === "next");
  }

  select(id: string | undefined): void {
    this.selected = id;
  }

  async submit(line: string): Promise<void> {
    const command = commandOf(line);
    const { trust } = this;
    switch (command.kind) {
      case "send":
        return this.stage.start(line);
      case "mode":
        trust.safe = command.mode === "safe";
        trust.allow = command.mode === "auto" ? ["run"] : [];
        return;
      case "restrict":
        trust.readOnly ||= command.readOnly;
        trust.forbid = [...new Set([...trust.forbid, ...command.forbid])];
        return;
      default:
        throw new Refusal("That is for one task. Open it first.");
    }
  }

  close(): void {}

  private rows() {
    const tasks = this.list.tasks.toSorted(byUrgency);
    const selected = Math.max(
      0,
      tasks.findIndex(({ id }) => id === this.selected),
    );
    this.selected = tasks[selected]?.id;
    return { tasks, selected };
  }
}
