/** Decides what an account's message is for: the assistant, a new task, or one that exists. */
import { basename } from "node:path";
import { Refusal } from "../../../sync/refusal";
import type { Assistant } from "../../agent/assistant";
import type { Speaker } from "../../agent/assistant/actions";
import type { NewTask } from "../../agent/device/device";
import { shownAsk } from "../../task/chat/task-message";
import { parseLine } from "../../task/commands";
import { quotedForward } from "../../task/context/forwarded";
import { languageOf } from "../../task/language";
import { isAssistantCommand, slashCommand } from "../../task/messages/assistant";
import type { Screen, Upload } from "../../task/messages/screen";
import { FORWARDED_TYPE } from "../../task/records";
import { hasEnded } from "../../task/state";
import { WORDING } from "../../task/wording";
import { CHAT_WORDING } from "../../task/wording/chat";
import { COMMAND_HELP } from "../../task/wording/commands";
import { offeredFolders } from "../net/folders";
import { pictureOf } from "../os/picture";
import type { Board } from "./board";
import type { Chat } from "./chat";
import type { Subject } from "./saved";
import { MAX_FILE_BYTES, type Said } from "./services/channel";
import type { Asked, Steering } from "./steering";

const HELD_MS = 3_600_000;
const MAX_HELD_CHARS = 12_000;
const TASK_COMMANDS = ["safe", "ask", "auto", "plan", "read-only", "interrupt", "stop", "resume", "model"] as const;

/** What the computer does for an account. */
export interface Agents {
  assistant(): Promise<Assistant>;
  speaker(key: string, limits: Pick<NewTask, "safe">): Speaker;
  start(account: string, spec: Pick<NewTask, "goal" | "folder" | "safe">, files: Upload[]): Promise<string>;
}

/** What comes with the user's words. */
interface Extras {
  picture?: Screen;
  forwarded?: string;
}

function uploadsOf({ picture, forwarded }: Extras): Upload[] {
  const quoted = forwarded && {
    name: "forwarded.txt",
    type: FORWARDED_TYPE,
    base64: Buffer.from(forwarded).toBase64(),
  };
  return [picture, quoted].flatMap((file) => file || []);
}

export class Conversation {
  constructor(
    private readonly chat: Chat,
    private readonly board: Board,
    private readonly steering: Steering,
    private readonly agents: Agents,
  ) {}

  private get words() {
    return CHAT_WORDING[this.chat.saved.language];
  }

  help(): string {
    const { language } = this.chat.saved;
    const { words } = this;
    const row = (usage: string, text: string) => `${this.chat.line.service.slash}${usage} · ${text}`;
    return [
      words.howTo,
      "",
      row("new [FOLDER] GOAL", words.newTask),
      row("status", COMMAND_HELP.status[language]),
      row("schedules", COMMAND_HELP.schedules[language]),
      row("open TASK", COMMAND_HELP.open[language]),
      row("assistant TEXT", COMMAND_HELP.assistant[language]),
      "",
      words.inTask,
      ...TASK_COMMANDS.map((name) => row(name, COMMAND_HELP[name][language])),
      row("show", words.wholeText),
    ].join("\n");
  }

  /** What was forwarded is kept if the message that it went with is refused. */
  hear(said: Said): Promise<Asked> {
    const held = this.held();
    return this.route(said).catch((error) => {
      this.chat.saved.held = held;
      throw error;
    });
  }

  private async route(said: Said): Promise<Asked> {
    const { chat, steering } = this;
    const { text, replyTo, at } = said;
    const { word, rest = "" } = slashCommand(text) ?? {};
    chat.saved.language = languageOf(word === "/new" || !word ? text : "", chat.saved.language);
    if (said.forwarded !== undefined && text.trim() === "") return this.hold(said);
    if (said.hasOtherMedia) throw new Refusal(this.words.unreadable);
    await chat.awaitSending();
    const replied = chat.subjectOf(replyTo);
    if (word === "/start" || word === "/help") return this.tell(this.help());
    if (word === "/open") return this.open(rest);
    if (word === "/show") return steering.showWhole(replied?.task ?? this.one(rest));
    if (word === "/clear" || word === "/schedules" || isAssistantCommand(text) || (word === "/stop" && !replied))
      return this.toAssistant(text, {});
    if (word === "/new") return this.start(rest, await this.extrasOf(said));
    if (word === "/assistant") return this.toAssistant(rest, await this.extrasOf(said));
    const isCommand = !!word && parseLine(text).kind !== "send";
    const extras = isCommand ? {} : await this.extrasOf(said);
    const subject = replied ?? (word ? this.onlyTask() : await this.questionAbove(said));
    if (subject) return steering.reply(subject, text, uploadsOf(extras), at);
    return word ? this.withNoTask(text) : this.toAssistant(text, extras);
  }

  private tell(text: string): Asked {
    this.chat.say(text);
    return {};
  }

  /** A forwarded message alone sets nothing going. */
  private hold({ forwarded = "", picture, hasOtherMedia }: Said): Asked {
    const { saved, line } = this.chat;
    if (forwarded === "" && hasOtherMedia) throw new Refusal(this.words.unreadable);
    const before = this.held();
    const text = [before?.text, line.masker.text(forwarded)].filter(Boolean).join("\n\n");
    if (text.length > MAX_HELD_CHARS) throw new Refusal(this.words.heldFull);
    saved.held = { at: line.device.platform.clock.now(), text, picture: picture ?? before?.picture };
    return before ? {} : this.tell(this.words.held);
  }

  private held() {
    const { saved, line } = this.chat;
    if (saved.held && saved.held.at <= line.device.platform.clock.now() - HELD_MS) saved.held = undefined;
    return saved.held;
  }

  private async extrasOf(said: Said): Promise<Extras> {
    const { saved, line } = this.chat;
    const held = this.held();
    saved.held = undefined;
    const quoted = [held?.text, said.forwarded && line.masker.text(said.forwarded)].filter(Boolean);
    const forwarded = quoted.join("\n\n") || undefined;
    const { file, size = 0 } = said.picture ?? held?.picture ?? {};
    if (!file) return { forwarded };
    if (size > MAX_FILE_BYTES) throw new Refusal(this.words.tooLarge(MAX_FILE_BYTES >> 20));
    const { format, bytes } = await pictureOf(await line.channel.download(file)).catch(() => {
      throw new Refusal(this.words.badPicture);
    });
    return { forwarded, picture: { name: `picture.${format}`, type: `image/${format}`, base64: bytes.toBase64() } };
  }

  private underWay() {
    return this.chat
      .visible()
      .tasks()
      .filter((task) => !hasEnded(task));
  }

  private onlyTask(): { task: string } | undefined {
    const [task, ...others] = this.underWay();
    return task && others.length === 0 ? { task: task.id } : undefined;
  }

  /** A message right under a question answers it, with no need to reply. */
  private async questionAbove({ order }: Said): Promise<Subject | undefined> {
    const { chat } = this;
    const { newest } = chat.saved;
    const subject = newest && newest.order < order ? chat.subjectOf(newest.id) : undefined;
    if (!subject?.ask || !chat.steers || !chat.sees(subject.task)) return undefined;
    const ask = await chat.line.device.taskCache.with(subject.task, ({ state }) => shownAsk(state));
    return ask?.id === subject.ask && ask.record.ctl.boundary === null ? subject : undefined;
  }

  /** As on the terminal's list, a mode with no task to apply to is for the tasks to come. */
  private withNoTask(line: string): Asked {
    const { saved } = this.chat;
    const [command, open] = [parseLine(line), this.underWay()];
    if (open.length > 0 || command.kind !== "mode" || (command.mode !== "safe" && command.mode !== "ask"))
      throw new Refusal(`${this.words.whichTask}\n${this.chat.visible().lines(open)}`);
    this.steering.requireSteering();
    saved.safe = command.mode === "safe";
    return this.tell(saved.safe ? this.words.newMode(WORDING[saved.language].mode.safe) : this.words.usualMode);
  }

  /** The task that an id or some words of its goal mean. With none, the one under way, or else the last. */
  private one(wanted: string): string {
    const visible = this.chat.visible();
    const open = this.underWay();
    const matches = wanted ? visible.matching(wanted) : open.length > 0 ? open : visible.tasks().slice(0, 1);
    const [task, ...others] = matches;
    if (!task) throw new Refusal(this.words.noTask);
    if (others.length > 0) throw new Refusal(`${this.words.whichTask}\n${visible.lines(matches)}`);
    return task.id;
  }

  private open(wanted: string): Asked {
    this.board.show(this.one(wanted));
    return {};
  }

  private async start(line: string, extras: Extras): Promise<Asked> {
    const {
      key,
      saved,
      line: { device },
    } = this.chat;
    this.steering.requireSteering();
    const offered = await offeredFolders(device.platform.store);
    if (offered.length === 0) throw new Refusal(WORDING[saved.language].refused.folder);
    const named = offered.flatMap((folder) => {
      const name = [folder, basename(folder)].find((one) => line.startsWith(one) && /^\s/.test(line.slice(one.length)));
      return name ? { folder, goal: line.slice(name.length).trim() } : [];
    });
    const [choice, ...others] = named.length > 0 ? named : offered.map((folder) => ({ folder, goal: line }));
    if (!choice || others.length > 0) throw new Refusal([this.words.whichFolder, ...offered].join("\n"));
    this.board.show(await this.agents.start(key, { ...choice, safe: saved.safe }, uploadsOf(extras)));
    return {};
  }

  private async toAssistant(own: string, { picture, forwarded }: Extras): Promise<Asked> {
    const { chat, board, agents } = this;
    const { language, safe } = chat.saved;
    const words = own.trim() === "" && picture ? this.words.picture : own;
    const text = forwarded ? `${words}\n\n${quotedForward(forwarded)}` : words;
    const saying = (await agents.assistant()).say(agents.speaker(chat.key, { safe }), {
      text,
      language,
      screen: picture,
    });
    const answered = saying.then(({ acts, reply }) => {
      const told = [...acts.map((act) => `▸ ${chat.respelt(act.text)}`), reply].join("\n").trim();
      chat.say(told);
      for (const { task } of acts) if (chat.sees(task)) board.follow(task);
    });
    return { answered };
  }
}
