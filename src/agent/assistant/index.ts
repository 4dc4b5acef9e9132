/** The one conversation above a computer's tasks, which its terminals and paired devices share. */

import { hex } from "../../../sync/bytes";
import { memoizeIn } from "../../../sync/memoize";
import { messageOf, Refusal } from "../../../sync/refusal";
import { SerialQueue } from "../../../sync/serial-queue";
import { until } from "../../../sync/signal";
import { shortId } from "../../task/commands";
import { ownWords } from "../../task/context/forwarded";
import { languageOf } from "../../task/language";
import {
  type AssistantLog,
  type AssistantMessage,
  Exchange,
  MAX_SAID_CHARS,
  slashCommand,
} from "../../task/messages/assistant";
import { knownZone, localZone } from "../../task/messages/schedules";
import type { Screen } from "../../task/messages/screen";
import type { Masker } from "../../task/policy/secrets";
import { hasEnded } from "../../task/state";
import { ASSISTANT_WORDING } from "../../task/wording/assistant";
import type { Device } from "../device/device";
import type { Model } from "../ports";
import { type Act, AssistantActions, type Speaker, steers } from "./actions";
import { ScheduleActions, schedulesCommand } from "./schedules";
import type { Transcript, TranscriptEntry } from "./transcript";
import { runTurn } from "./turn";
import { VisibleTasks } from "./visible-tasks";

export const TURN_MS = 180_000;
const MAX_WAITING_MESSAGES = 10;
/** The time-out of a long poll. */
const LISTEN_MS = 30_000;

/** A message that has been stored, and waits for its answer. */
interface StoredMessage {
  model: Model;
  visible: VisibleTasks;
  entry: TranscriptEntry;
  screen?: Screen;
  zone: string;
  cleared: AbortSignal;
  save(): Promise<void>;
}

export class Assistant {
  /** Each device's messages are answered in order, and hold up no other device's. */
  private readonly queues = new Map<string, { serial: SerialQueue; waiting: number }>();
  private readonly thinking = new Set<string>();
  /** The messages with an id that are being answered, by speaker and id. */
  private readonly answering = new Map<string, Promise<Exchange>>();

  constructor(
    private readonly device: Device,
    private readonly transcript: Transcript,
    private readonly masker: Masker,
  ) {}

  /** Throws a `Refusal` only if the message was not taken. A later failure is the exchange's reply. */
  async say(speaker: Speaker, message: AssistantMessage): Promise<Exchange> {
    if (!message.id) return this.sayOnce(speaker, message);
    const key = `${speaker.key} ${message.id}`;
    return memoizeIn(this.answering, key, async () => {
      const isTaken = (await this.transcript.entries()).some(({ id }) => id === message.id);
      if (!isTaken) return this.sayOnce(speaker, message);
      const earlier = (await this.entriesFor(speaker.key)).find(({ id }) => id === message.id);
      if (earlier?.speaker !== speaker.key) throw new Refusal("Another device's message has that id.");
      return Exchange.parse(earlier);
    }).finally(() => this.answering.delete(key));
  }

  private async sayOnce(speaker: Speaker, message: AssistantMessage): Promise<Exchange> {
    const { id, text, language } = message;
    if (text.trim() === "") throw new Refusal("There is nothing to ask. Type some text.");
    if (text.length > MAX_SAID_CHARS)
      throw new Refusal(`That is over the assistant's limit of ${MAX_SAID_CHARS} characters. Start a task with it.`);
    const { crypto, clock } = this.device.platform;
    const last = (await this.entriesFor(speaker.key)).at(-1);
    const command = slashCommand(text);
    const usual = language ?? last?.language ?? "en";
    const exchange: Exchange = {
      id: id ?? hex(crypto.random(8)),
      at: clock.now(),
      speaker: speaker.key,
      language: command ? usual : languageOf(ownWords(text), usual),
      said: text,
      acts: [],
      reply: "",
      state: "answered",
    };
    if (command) return { ...exchange, ...(await this.runCommand(speaker, exchange, command.word, command.rest)) };
    const model = await speaker.model().catch((error) => {
      throw new Refusal(`${messageOf(error)}\n/status and /stop work without a model.`);
    });
    return this.take(speaker, model, exchange, message);
  }

  /** What this device may see of the conversation. If that is still version `after`, it waits a while for a change. */
  async talk(listener: string, after?: string): Promise<AssistantLog> {
    const { crypto, clock } = this.device.platform;
    const { transcript } = this;
    const deadline = clock.now() + LISTEN_MS;
    for (let isLate = false; ; ) {
      const { revision } = transcript;
      const exchanges = (await this.entriesFor(listener)).map((entry) => Exchange.parse(entry));
      const version = crypto.hash(JSON.stringify(exchanges));
      if (version !== after || isLate) return { version, exchanges };
      const timeout = { clock, ms: Math.max(0, deadline - clock.now()) };
      isLate = !(await until([transcript.changed], () => transcript.revision !== revision || undefined, timeout));
    }
  }

  private async entriesFor(listener: string): Promise<TranscriptEntry[]> {
    const entries = await this.transcript.entries();
    return entries
      .filter(({ confined, speaker }) => !confined || listener === speaker || listener === this.device.key)
      .map((entry) =>
        entry.state === "thinking" && !this.thinking.has(entry.id)
          ? { ...entry, state: "failed", reply: ASSISTANT_WORDING[entry.language].cutOff }
          : entry,
      );
  }

  /** Commands use no model, wait for none and are not stored. */
  private async runCommand(
    speaker: Speaker,
    { language }: Exchange,
    word: string,
    rest: string,
  ): Promise<Partial<Exchange>> {
    const words = ASSISTANT_WORDING[language];
    const visible = new VisibleTasks(this.device, speaker.key, language, "person");
    const actions = new AssistantActions(this.device, speaker, visible, language);
    if (word === "/status") return { reply: visible.status() };
    if (word === "/schedules") return schedulesCommand(speaker.schedules, rest, language);
    if (word !== "/stop" && word !== "/clear")
      throw new Refusal(
        `The assistant has no ${word}, only /status, /stop, /schedules and /clear. Other commands go in a task.`,
      );
    actions.requireSteering();
    if (word === "/clear") {
      await this.transcript.clear();
      return { reply: words.cleared };
    }
    const matches = visible.matching(rest, (task) => !hasEnded(task));
    if (matches[0] && matches.length === 1) return { acts: [await actions.stop(matches[0])] };
    const candidates = matches.length > 0 ? matches : visible.tasks().filter((task) => !hasEnded(task));
    return {
      state: "unclear",
      reply: candidates.length > 0 ? `${words.which}\n${visible.lines(candidates)}` : words.idle,
    };
  }

  /** Stores the message at once, so that every view shows it while it waits for its turn. */
  private async take(speaker: Speaker, model: Model, exchange: Exchange, message: AssistantMessage): Promise<Exchange> {
    const { screen } = message;
    const zone = knownZone(message.zone) ?? localZone();
    const { device, transcript } = this;
    const queue = this.queues.get(speaker.key) ?? { serial: new SerialQueue(), waiting: 0 };
    this.queues.set(speaker.key, queue);
    if (queue.waiting >= MAX_WAITING_MESSAGES)
      throw new Refusal(
        `${MAX_WAITING_MESSAGES} messages are waiting for the model. /status and /stop work meanwhile.`,
      );
    const cleared = transcript.untilCleared;
    const visible = new VisibleTasks(device, speaker.key, exchange.language, model);
    const entry: TranscriptEntry = {
      ...exchange,
      said: this.masker.text(exchange.said),
      state: "thinking",
      steers: steers(device, speaker.key),
      // The reply may tell what the screen shows, which a view-only device may not see.
      confined: screen !== undefined,
      secrets: [],
      host: model.host,
    };
    const save = () => {
      // The message may be about any task that its speaker sees, whether or not the model looks.
      entry.confined ||= visible.seesUnshared();
      return transcript.put(
        {
          ...entry,
          secrets: [...visible.privateRead],
          listed: [...visible.listed].map(shortId),
          read: [...visible.read],
        },
        cleared,
      );
    };
    queue.waiting++;
    this.thinking.add(entry.id);
    try {
      await save();
      await queue.serial.run(async () => {
        await this.answer(speaker, { model, visible, entry, screen, zone, save, cleared });
        await save();
      });
    } finally {
      queue.waiting--;
      this.thinking.delete(entry.id);
    }
    const failure = { state: "failed", reply: ASSISTANT_WORDING[entry.language].cutOff };
    return Exchange.parse(cleared.aborted ? { ...entry, ...failure } : entry);
  }

  /** Fills in the entry's acts and reply. */
  private async answer(
    speaker: Speaker,
    { model, visible, entry, screen, zone, save, cleared }: StoredMessage,
  ): Promise<void> {
    const { device, masker } = this;
    // The words of a device that may not act never reach a turn that may.
    const counts = (past: TranscriptEntry) =>
      past.host === model.host && (past.speaker === speaker.key || (past.steers && steers(device, past.speaker)));
    const before = (await this.entriesFor(speaker.key)).filter((past) => past.state !== "thinking" && counts(past));
    entry.confined ||= before.some(({ confined }) => confined);
    const record = (act: Act) => {
      entry.acts.push({ ...act, text: masker.text(act.text) });
      return save();
    };
    const actions = new AssistantActions(device, speaker, visible, entry.language, screen);
    entry.inputs = actions.requests;
    const schedules = new ScheduleActions(speaker.schedules, entry.language, model, zone);
    const deps = { visible, record, actions, schedules };
    const late = new AbortController();
    const cancel = device.platform.clock.after(TURN_MS, () => late.abort());
    const signal = AbortSignal.any([cleared, late.signal]);
    try {
      entry.reply = masker.text(await runTurn({ device, masker, model, deps, before, entry, screen, zone, signal }));
      entry.state = "answered";
    } catch (error) {
      entry.reply = late.signal.aborted
        ? `The model took over ${TURN_MS / 1000} s. Ask again.`
        : masker.text(messageOf(error));
      entry.state = "failed";
    } finally {
      cancel();
    }
  }
}
