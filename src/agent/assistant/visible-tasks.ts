/** The recorded state as one speaker may know it. Reading it changes nothing and wakes no task. */

import { Refusal } from "../../../sync/refusal";
import { shortId } from "../../task/commands";
import { oneLine } from "../../task/plain";
import type { Language } from "../../task/records";
import { hasEnded } from "../../task/state";
import { entryLabel, type LabelledEntry, type Queue, queueLine } from "../../task/view/resource-queues";
import { nameOf, type Presence, statusLine } from "../../task/view/status-lines";
import type { Summary } from "../../task/view/summary";
import { viewOf } from "../../task/view/view";
import { ASSISTANT_WORDING } from "../../task/wording/assistant";
import type { Device } from "../device/device";
import { providerIn } from "../models/providers";
import type { Model } from "../ports";

const MAX_LISTED_TASKS = 100;
const ENDED_TASKS = 10;
const LAST_STEPS = 8;
const OUTPUT_CHARS = 600;
const TEXT_CHARS = 4000;
const PRIVATE_GOAL = "(private)";
const WITHHELD_GOAL = "(with another provider)";

const head = (text: string): string => (text.length > TEXT_CHARS ? `${text.slice(0, TEXT_CHARS)}…` : text);
const tail = (text = ""): string => (text.length > OUTPUT_CHARS ? `…${text.slice(-OUTPUT_CHARS)}` : text);
const folded = (text: string): string => text.normalize().toLowerCase();

/** A letter or digit of a script that puts spaces round its words. */
const SPACED = "(?![\\p{sc=Han}\\p{sc=Hira}\\p{sc=Kana}\\p{sc=Thai}\\p{sc=Hang}])[\\p{L}\\p{M}\\p{N}]";

/** Finds a whole word, or its plural. Korean joins particles to a word's end, and Chinese has no spaces at all. */
function wordPattern(word: string): RegExp {
  const has = (pattern: string) => new RegExp(pattern, "u").test(word);
  const before = has(`^${SPACED}`) ? `(?<!${SPACED})` : has("^\\p{sc=Hang}") ? "(?<!\\p{sc=Hang})" : "";
  return new RegExp(before + RegExp.escape(word) + (has(`${SPACED}$`) ? `(e?s)?(?!${SPACED})` : ""), "u");
}

export class VisibleTasks {
  /** The private tasks that it has shown whole. */
  readonly privateRead = new Set<string>();
  /** The tasks whose goals it has shown, and those whose records it has, so that forgetting one finds the exchange. */
  readonly listed = new Set<string>();
  readonly read = new Set<string>();

  /** A model is shown a private task's content only by `detail`, so that baton knows when it might repeat some. */
  constructor(
    private readonly device: Pick<Device, "key" | "platform" | "taskCache" | "live" | "list" | "presence">,
    private readonly speaker: string,
    private readonly language: Language,
    private readonly audience: Pick<Model, "name" | "host"> | "person",
  ) {}

  tasks(): Summary[] {
    return this.device.list().filter(({ id }) => this.sees(id));
  }

  /** Whether the speaker sees a task that a device with no part in it may not hear of. */
  seesUnshared(): boolean {
    return this.tasks().some(({ id }) => !this.device.taskCache.passesOn(id));
  }

  /** The tasks that an id, or some words of a goal, could mean. Words are looked for only `among` some. */
  matching(wanted: string, among: (task: Summary) => boolean = () => true): Summary[] {
    const tasks = this.tasks();
    // A short word, such as "add", is not taken for the start of an id.
    const byId = /^[a-f]{1,3}$/.test(wanted) ? [] : tasks.filter(({ id }) => id.startsWith(wanted));
    if (wanted.length >= 4 && byId.length > 0) return byId;
    const words = folded(wanted).split(/\s+/).map(wordPattern);
    const fits = (task: Summary) => byId.includes(task) || words.every((word) => word.test(folded(task.goal)));
    return tasks.filter((task) => among(task) && fits(task));
  }

  /** The one task that a model means. */
  one(wanted: string, among?: (task: Summary) => boolean): Summary {
    const [task, ...others] = this.matching(wanted, among);
    if (!task) throw new Refusal(`No task matches ${JSON.stringify(wanted)}. List the tasks, or ask the user.`);
    if (others.length === 0) return task;
    throw new Refusal(
      `Nothing was done: that could mean several tasks. Ask the user which.\n${this.lines([task, ...others])}`,
    );
  }

  name(task: Summary): string {
    return `${shortId(task.id)} “${oneLine(this.goalOf(task), 60)}”`;
  }

  /** The resources in use on this computer. */
  queues(): Queue<LabelledEntry>[] {
    return queuesOn(this.presence(), this.device.key);
  }

  /** One line for each task. */
  lines(tasks: Summary[]): string {
    const presence = this.presence();
    const lines = tasks.slice(0, MAX_LISTED_TASKS).map((task) => {
      const step = this.isHidden(task) ? undefined : task.step;
      return [this.name(task), this.statusText(task, presence), step].filter(Boolean).join(" · ");
    });
    const more = tasks.length - lines.length;
    return [...lines, ...(more > 0 ? [ASSISTANT_WORDING[this.language].more(more)] : [])].join("\n");
  }

  /** What `/status` says. */
  status(): string {
    const words = ASSISTANT_WORDING[this.language];
    const tasks = this.tasks();
    const open = tasks.filter((task) => !hasEnded(task));
    const last = tasks.find(hasEnded);
    const held = this.queues().flatMap(({ name, holder }) =>
      holder ? words.held(name, entryLabel(holder, this.language)) : [],
    );
    return [
      open.length > 0 ? this.lines(open) : words.idle,
      held.join("\n"),
      last && `${words.last}\n${this.lines([last])}`,
    ]
      .filter(Boolean)
      .join("\n\n");
  }

  overview(matching: string | undefined) {
    const presence = this.presence();
    const all = matching ? this.matching(matching) : this.tasks();
    const open = all.filter((task) => !hasEnded(task)).slice(0, MAX_LISTED_TASKS);
    const shown = [...open, ...all.filter(hasEnded).slice(0, ENDED_TASKS)];
    const tasks = shown.map((task) => ({
      id: shortId(task.id),
      goal: this.goalOf(task),
      status: this.statusText(task, presence),
      owner: nameOf(presence, task.owner),
      updated: new Date(task.updatedAt).toISOString(),
      ...(this.isHidden(task) ? {} : { step: task.step, folder: task.workspace }),
    }));
    const named = (entry: LabelledEntry) => entryLabel(entry, this.language);
    const resources = queuesOn(presence, this.device.key).map(({ name, holder, waiters }) => {
      return { name, holder: holder && named(holder), waiters: waiters.map(named) };
    });
    return { tasks, notListed: all.length - shown.length, resources };
  }

  async detail(task: Summary) {
    const { device } = this;
    if (this.isWithheld(task))
      throw new Refusal(
        "That task uses another provider than yours, so you are not shown it. The user can open it, or type /status.",
      );
    if (task.private) this.privateRead.add(task.id);
    this.read.add(task.id);
    const view = await device.taskCache.with(task.id, ({ state }) =>
      viewOf(state, this.presence(), device.platform.clock.now()),
    );
    const live = device.live.get(task.id);
    const [main, ...children] = view.runs;
    const by = (run: string) => (run === main?.id ? undefined : run);
    const told = [
      ...children.filter(({ outcome }) => outcome !== "running").slice(-LAST_STEPS),
      ...children.filter(({ outcome }) => outcome === "running"),
    ];
    return {
      id: shortId(task.id),
      goal: head(view.goal),
      status: view.headline,
      notice: view.notice,
      owner: view.owner,
      folder: view.workspace,
      started: view.createdAt,
      updated: view.updatedAt,
      waitsForUser: view.asks.map(({ card, run }) => head([by(run), card?.title, card?.action].join(" ").trim())),
      subAgents:
        told.length > 0
          ? told.map(({ id, parent, prompt, outcome }) => ({
              id,
              parent: by(parent ?? ""),
              job: oneLine(prompt ?? "", 200),
              outcome,
            }))
          : undefined,
      stepsSoFar: view.steps.length,
      lastSteps: view.steps.slice(-LAST_STEPS).map(({ run, tool, title, outcome, exit, output }) => {
        return { by: by(run), tool, title, outcome, exit, output: tail(output ?? "") };
      }),
      outputNow: tail(live?.source === "reasoning" ? undefined : live?.text),
      unusedInputs: view.inputs.filter(({ state }) => state === "queued" || state === "received").length,
      answer: view.answer && head(view.answer),
    };
  }

  private sees(task: string): boolean {
    return this.speaker === this.device.key || this.device.taskCache.shares(task, this.speaker);
  }

  /** A task's content goes only to the providers that were chosen for it. With no route, only the provider's name is known. */
  private isWithheld({ hosts, model }: Summary): boolean {
    const { audience } = this;
    if (audience === "person" || model === null) return false;
    return hosts ? !hosts.includes(audience.host ?? "") : providerIn(model ?? "") !== providerIn(audience.name);
  }

  private isHidden(task: Summary): boolean {
    return this.isWithheld(task) || (task.private && this.audience !== "person" && !this.privateRead.has(task.id));
  }

  private goalOf(task: Summary): string {
    this.listed.add(task.id);
    return this.isWithheld(task) ? WITHHELD_GOAL : this.isHidden(task) ? PRIVATE_GOAL : task.goal;
  }

  private statusText(task: Summary, presence: Presence): string {
    const { language } = this;
    return queueLine(queuesOn(presence, task.owner), task.id, language) ?? statusLine({ ...task, language }, presence);
  }

  /** A queue names its tasks, so it is cut to what the speaker sees. */
  presence(): Presence {
    const known = (entry: LabelledEntry): LabelledEntry => {
      const task = this.device.taskCache.summaries.get(entry.task ?? "");
      if (!task || !this.sees(task.id)) return { task: null, since: entry.since, stuck: false };
      return { ...entry, goal: oneLine(this.goalOf(task), 40) };
    };
    const { self, devices } = this.device.presence();
    const cut = (queue: Queue<LabelledEntry>) => {
      return { ...queue, holder: queue.holder && known(queue.holder), waiters: queue.waiters.map(known) };
    };
    return { self, devices: devices.map((peer) => ({ ...peer, resources: peer.resources?.map(cut) })) };
  }
}

const queuesOn = ({ devices }: Presence, owner: string): Queue<LabelledEntry>[] =>
  devices.find(({ key }) => key === owner)?.resources ?? [];
