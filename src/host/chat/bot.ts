/** Polls one bot, pairs accounts, and acts on each of their updates at most once. */
import { hex } from "../../../sync/bytes";
import { passFor } from "../../../sync/group/passes";
import { DeviceName, identityFrom } from "../../../sync/identity";
import { type Invitation, Invitations } from "../../../sync/pairing";
import { messageOf, Refusal } from "../../../sync/refusal";
import { SerialQueue } from "../../../sync/serial-queue";
import { Signal } from "../../../sync/signal";
import { tapIn } from "../../task/chat/buttons";
import { slashCommand } from "../../task/messages/assistant";
import { Language } from "../../task/records";
import { ASSISTANT_WORDING } from "../../task/wording/assistant";
import { CHAT_WORDING } from "../../task/wording/chat";
import { Board } from "./board";
import { Chat, type Line } from "./chat";
import { type Agents, Conversation } from "./conversation";
import { Outbox } from "./outbox";
import type { SavedBot } from "./saved";
import { type Said, type Tapped, type Update, waitAfter } from "./services/channel";
import { type Asked, Steering } from "./steering";

/** Telegram delivers at most 100 again, and Slack only those of the last minutes. */
const MAX_SEEN = 500;
/** A connection that lasted this long did not fail, however it ended. */
const STEADY_MS = 10_000;

interface Session {
  chat: Chat;
  board: Board;
  steering: Steering;
  conversation: Conversation;
  inOrder: SerialQueue;
}

export class Bot {
  /** An account has used a code. */
  readonly paired = new Signal<string>();
  /** Why it does not hear from the service. */
  trouble: string | undefined;
  private readonly line: Line;
  private readonly tried = Promise.withResolvers<void>();
  private readonly invitations: Invitations;
  private readonly sessions = new Map<string, Session>();
  private readonly stopped = new AbortController();

  constructor(
    parts: Omit<Line, "outbox">,
    private readonly saved: SavedBot,
    private readonly agents: Agents,
  ) {
    const { platform } = parts.device;
    this.line = { ...parts, outbox: new Outbox(platform, parts.service.gapMs, this.stopped.signal) };
    this.invitations = new Invitations(platform);
  }

  get chats(): Chat[] {
    return [...this.sessions.values()].map(({ chat }) => chat).filter(({ mayView }) => mayView);
  }

  start(): void {
    const { device } = this.line;
    const each = (act: (board: Board) => void) => {
      for (const { board } of this.sessions.values()) act(board);
    };
    const stops = [
      device.taskCache.touched.on((task) => each((board) => board.notice(task))),
      device.presenceChanged.on(() => each((board) => board.refreshOpen())),
      device.roster.changed.on(() => this.openSessions()),
    ];
    this.stopped.signal.addEventListener("abort", () => stops.map((stop) => stop()));
    this.openSessions();
    // These may or may not have taken effect, and are not tried again.
    for (const key of new Set(Object.values(this.saved.taking))) {
      const chat = this.sessions.get(key)?.chat;
      chat?.say(chat.respelt(ASSISTANT_WORDING[chat.saved.language].cutOff));
    }
    this.saved.taking = {};
    this.inBackground(this.line.save().then(() => this.listen()));
  }

  /** Resolves once its first connection has been made, or has failed. */
  get hasTried(): Promise<void> {
    return this.tried.promise;
  }

  stop(): void {
    this.tried.resolve();
    this.stopped.abort();
  }

  /** The one-use code with which an account pairs. */
  invite(invitation: Invitation): string {
    return hex(this.invitations.issue(invitation));
  }

  /** One for each account of this bot that the roster lets in, whichever computer admitted it. */
  private openSessions(): void {
    const { line, saved, sessions } = this;
    const { roster, platform } = line.device;
    for (const key of Object.keys(saved.accounts).filter((known) => !roster.allowed[known])) {
      delete saved.accounts[key];
      sessions.delete(key);
    }
    for (const key of roster.members) {
      const { account } = roster.introduced[key] ?? {};
      if (account?.bot !== saved.id || sessions.has(key)) continue;
      saved.accounts[key] ??= { since: platform.clock.now(), language: "en", posted: [], subjects: [], last: null };
      const chat = new Chat(line, key, account.user, saved.accounts[key]);
      const board = new Board(chat);
      const steering = new Steering(chat, board);
      const conversation = new Conversation(chat, board, steering, this.agents);
      sessions.set(key, { chat, board, steering, conversation, inOrder: new SerialQueue() });
      this.inBackground(board.catchUp());
    }
  }

  private async listen(): Promise<void> {
    const { channel, masker, device } = this.line;
    const { clock, report } = device.platform;
    const { signal } = this.stopped;
    const connected = () => {
      this.trouble = undefined;
      this.tried.resolve();
    };
    const listener = { connected, take: (update: Update) => this.take(update) };
    for (let failures = 0; !signal.aborted; ) {
      const began = clock.now();
      const error = await channel.listen(listener, signal).catch((failure: unknown) => failure);
      if (signal.aborted) return;
      if (error && !this.trouble) report("listening to a chat", error);
      if (error) this.trouble = masker.text(messageOf(error));
      this.tried.resolve();
      failures = clock.now() - began > STEADY_MS ? 0 : failures + 1;
      await Bun.sleep(waitAfter(error, failures));
    }
  }

  /** An update is stored as taken before it has any effect. Strangers' leave no trace, and get no answer. */
  private async take(update: Update): Promise<void> {
    const { saved, line } = this;
    if (this.stopped.signal.aborted || saved.seen.includes(update.id)) return;
    if (update.kind === "message" && (await this.pair(update))) return;
    const session = [...this.sessions.values()].find(({ chat }) => chat.user === update.user && chat.mayView);
    if (!session || !update.isDirect) return;
    const { chat, conversation, inOrder } = session;
    const isEarlier =
      update.kind === "message" && (update.at < (saved.movedAt ?? 0) || update.order < (chat.saved.from ?? 0));
    if (update.kind === "message") saved.taking[update.id] = chat.key;
    await this.markSeen(update);
    if (update.kind === "tap") return this.inBackground(this.tap(session, update));
    const hear = (): Promise<Asked> | Asked => (isEarlier || !chat.mayView ? {} : conversation.hear(update));
    const acting = inOrder
      .run(hear)
      .then(({ answered }) => answered)
      .catch((error) => chat.say(chat.respelt(this.explain(error))))
      .then(() => {
        delete saved.taking[update.id];
        return line.save();
      });
    this.inBackground(acting);
  }

  private async markSeen({ id }: Update): Promise<void> {
    const { saved } = this;
    const before = saved.seen;
    saved.seen = [...before, id].slice(-MAX_SEEN);
    await this.line.save().catch((error) => {
      saved.seen = before;
      throw error;
    });
  }

  private async tap({ steering }: Session, tapped: Tapped): Promise<void> {
    const tap = tapIn(tapped.data);
    const acting = tap && steering.tap(tap).then(({ answered }) => answered);
    const refusal = await acting?.then(
      () => undefined,
      (error) => this.explain(error),
    );
    await this.line.channel.acknowledge(tapped, refusal);
  }

  /** Returns whether the message held a code that was good. One that others could read is spent, and pairs nobody. */
  private async pair(said: Said): Promise<boolean> {
    const { word, rest: code = "" } = slashCommand(said.text.replace(/^(?=[0-9a-f]{32}\s*$)/, "/start ")) ?? {};
    const invitation = word === "/start" && this.invitations.find(code);
    if (!invitation) return false;
    this.invitations.use(code);
    if (!said.isDirect) return true;
    const { device, service } = this.line;
    const { role = "steer", passMs } = invitation;
    const known = [...this.sessions.values()].find(({ chat }) => chat.user === said.user)?.chat.key;
    const key = known ?? (await this.introduce(said));
    await device.roster.admit(key, { role, ...passFor("chat", device.platform.clock.now(), passMs) });
    const session = this.sessions.get(key);
    if (!session) return true;
    const { chat, conversation } = session;
    chat.saved.language = Language.safeParse(said.language?.slice(0, 2)).data ?? chat.saved.language;
    if (!known) chat.saved.from = said.order;
    await this.markSeen(said);
    const words = CHAT_WORDING[chat.saved.language];
    chat.say(
      [words.paired(device.roster.name(key), role), words.exposed(service.title), conversation.help()].join("\n\n"),
    );
    this.paired.emit(key);
    return true;
  }

  /** The account's key only names it. Its secret signs the card, and is not kept. */
  private async introduce(said: Said): Promise<string> {
    const { device, service, channel } = this.line;
    const { crypto } = device.platform;
    const nameFor = (handle = said.user) => `${service.title.toLowerCase()}:${handle}`;
    const name = DeviceName.safeParse(nameFor(await channel.handleOf(said).catch(() => undefined))).data ?? nameFor();
    const { card } = identityFrom(crypto, crypto.random(32), name, "chat", { bot: this.saved.id, user: said.user });
    await device.roster.introduce([card]);
    return card.key;
  }

  private explain(error: unknown): string {
    if (!(error instanceof Refusal)) this.line.device.platform.report("acting on a chat message", error);
    return this.line.masker.text(messageOf(error));
  }

  private inBackground(work: Promise<unknown>): void {
    work.catch((error) => this.line.device.platform.report("chatting", error));
  }
}
