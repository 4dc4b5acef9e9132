/** All that the assistant can do with tasks: start, send and stop, each with the rights of the device that spoke. */

import { Refusal } from "../../../sync/refusal";
import type { Command } from "../../task/commands";
import { type Exchange, slashCommand } from "../../task/messages/assistant";
import type { Screen } from "../../task/messages/screen";
import { oneLine } from "../../task/plain";
import type { Language } from "../../task/records";
import { hasEnded } from "../../task/state";
import { entryLabel } from "../../task/view/resource-queues";
import { nameOf } from "../../task/view/status-lines";
import type { Summary } from "../../task/view/summary";
import { WORDING } from "../../task/wording";
import { ASSISTANT_WORDING } from "../../task/wording/assistant";
import { awaitOwner, type Observer } from "../device/await-owner";
import type { Device, NewTask } from "../device/device";
import type { Model } from "../ports";
import type { SpeakersSchedules } from "./schedules";
import type { VisibleTasks } from "./visible-tasks";

export type Act = Exchange["acts"][number];

/** The device that sent the message, and the functions by which the computer acts for it. */
export interface Speaker {
  key: string;
  /** A terminal's working folder. */
  folder?: string;
  /** Throws a `Refusal` that says how to set one up. */
  model(): Promise<Model>;
  offered(): Promise<string[]>;
  schedules: SpeakersSchedules;
  /** The spec has no room for a grant or a command. */
  launch(spec: Pick<NewTask, "goal" | "folder" | "readOnly" | "private">, screen?: Screen): Promise<string>;
}

export function steers({ roster }: Pick<Device, "roster">, key: string): boolean {
  return roster.may(key, "steer");
}

export class AssistantActions {
  /** The hashes of the requests that it has written. */
  readonly requests: string[] = [];

  constructor(
    private readonly device: Observer & Pick<Device, "roster" | "taskCache" | "request">,
    private readonly speaker: Speaker,
    private readonly visible: VisibleTasks,
    private readonly language: Language,
    private readonly screen?: Screen,
  ) {}

  /** Where a task may start. A terminal also has its own folder and those of this computer's tasks. */
  async folders(): Promise<string[]> {
    const { device, speaker, visible } = this;
    if (!steers(device, speaker.key)) return [];
    const offered = await speaker.offered();
    if (speaker.folder === undefined) return offered;
    const own = visible
      .tasks()
      .filter((task) => task.owner === device.key && (!task.private || visible.privateRead.has(task.id)));
    return [...new Set([speaker.folder, ...offered, ...own.flatMap(({ workspace }) => workspace ?? [])])];
  }

  async folderFor(wanted: string | undefined): Promise<string> {
    const folders = await this.folders();
    this.requireSteering();
    const folder = wanted ?? this.speaker.folder ?? (folders.length === 1 ? folders[0] : undefined);
    if (folders.length === 0) throw new Refusal(WORDING.en.refused.folder);
    if (!folder || !folders.includes(folder))
      throw new Refusal(`A task can start only in one of these folders: ${JSON.stringify(folders)}`);
    return folder;
  }

  async start(goal: string, options: { folder?: string; needs?: string; readOnly?: boolean }): Promise<Act> {
    const { device, speaker, visible, language } = this;
    const words = ASSISTANT_WORDING[language];
    const folder = await this.folderFor(options.folder);
    const isPrivate = visible.privateRead.size > 0;
    const queue = visible.queues().find(({ name }) => name === options.needs);
    const id = await speaker.launch({ goal, folder, readOnly: options.readOnly, private: isPrivate }, this.screen);
    await device.taskCache.with(id, (task) => awaitOwner(device, task, task.state.root.hash));
    const holder = queue?.holder ? entryLabel(queue.holder, language) : WORDING[language].resource.someone;
    const lines = [
      `${words.started(visible.name(visible.one(id)))} · ${folder}`,
      isPrivate && words.keptPrivate,
      queue && words.queues(queue.name, holder, queue.waiters.length),
    ];
    return { task: id, text: lines.filter(Boolean).join("\n") };
  }

  /** Always as queued input: text that answered an open question would be a decision. */
  async send(task: Summary, text: string): Promise<Act> {
    if (slashCommand(text))
      throw new Refusal("Slash commands are the user's alone. Tell the user to type it in the task.");
    if (task.status === "stopped" || task.status === "paused")
      throw new Refusal(`The task is ${task.status}, and input would resume it. Only the user can do that.`);
    if (this.visible.privateRead.size > 0 && !task.private)
      throw new Refusal(
        "You have read a private task, so you cannot write to a shared one now. The user can ask again.",
      );
    const waiting = await this.request(task, { kind: "send", text, queue: true });
    const sent = `${ASSISTANT_WORDING[this.language].sent(this.visible.name(task))}: ${oneLine(text, 200)}`;
    return { task: task.id, text: waiting ? `${sent} (${WORDING[this.language].waitingFor(waiting)})` : sent };
  }

  async stop(task: Summary): Promise<Act> {
    const [words, wording] = [ASSISTANT_WORDING[this.language], WORDING[this.language]];
    const name = this.visible.name(task);
    if (hasEnded(task)) throw new Refusal(words.over(name, wording.status[task.status]));
    const waiting = await this.request(task, { kind: "stop" });
    return { task: task.id, text: waiting ? `${name}: ${wording.stopping(waiting)}` : words.stopped(name) };
  }

  /** Checked at each act, since a pass can end while the model thinks. */
  requireSteering(): void {
    if (!steers(this.device, this.speaker.key)) throw new Refusal(WORDING[this.language].refused.role);
  }

  /** Returns the owner's name if it is out of reach, and has yet to take the request. */
  private async request({ id, owner }: Summary, command: Command): Promise<string | undefined> {
    const { device, speaker } = this;
    const ownerName = nameOf(device.presence(), owner);
    this.requireSteering();
    // This computer's pass on another one is not the speaker's to use. A chat account has no other way there.
    if (speaker.key !== device.key && owner !== device.key && !device.roster.isChat(speaker.key))
      throw new Refusal(`That task runs on ${ownerName}. Open the task itself, or ask the assistant there.`);
    const request = await device.request(id, command, speaker.key);
    this.requests.push(request);
    return (await device.taskCache.with(id, (task) => awaitOwner(device, task, request))) ? undefined : ownerName;
  }
}
