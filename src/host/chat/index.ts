/** The chat channels that are on at this computer. It polls a bot only while the group's records name it for that. */
import { BotId } from "../../../sync/identity";
import { INVITATION_MS, type Invitation } from "../../../sync/pairing";
import { messageOf, Refusal } from "../../../sync/refusal";
import { SerialQueue } from "../../../sync/serial-queue";
import { readConfig } from "../home/config";
import type { Home } from "../home/home";
import type { Notifier, Outlet } from "../net/notifier";
import type { Variables } from "../os/variables";
import { Bot } from "./bot";
import type { Line } from "./chat";
import type { Agents } from "./conversation";
import { type SavedBot, SavedBots } from "./saved";
import { SERVICE_NAMES, SERVICES, type ServiceName } from "./services";
import type { Channel } from "./services/channel";
import { missingTokens, removeTokens, saveTokens, tokensOf } from "./tokens";

/** A locked keychain or a broken config may be put right at any time. */
const REOPEN_MS = 60_000;
const FIRST_TRY_MS = 3000;

export interface ChatOptions extends Pick<Line, "device" | "masker" | "attach"> {
  home: Home;
  notifier: Notifier;
  agents: Agents;
}

export class Chats {
  private readonly running = new Map<ServiceName, Bot>();
  private readonly troubles = new Map<ServiceName, string>();
  private readonly serial = new SerialQueue();
  private cancelReopening: (() => void) | undefined;

  private constructor(
    private readonly options: ChatOptions,
    private readonly saved: SavedBots,
  ) {}

  static async open(options: ChatOptions): Promise<Chats> {
    const { device, notifier } = options;
    await device.taskCache.loadList();
    const chats = new Chats(options, await SavedBots.load(device.platform.store));
    notifier.otherOutlets = () => chats.outlets();
    device.roster.changed.on(() => chats.reconcile());
    void chats.reconcile();
    return chats;
  }

  /** What `pair` would lack. */
  missing(name: ServiceName, variables: Variables) {
    return missingTokens(this.options.home, SERVICES[name], variables).map(({ variable, source }) => ({
      variable,
      source,
    }));
  }

  /** Checks the tokens, makes this computer the bot's poller, and returns a pairing code. */
  pair(name: ServiceName, variables: Variables, inFile: boolean, invitation: Invitation) {
    const { device, home } = this.options;
    const { roster, platform } = device;
    return this.serial.run(async () => {
      if (!roster.isAdmin) throw new Refusal(`${roster.self.name} is not an admin of its group. Do that on one.`);
      const tokens = await tokensOf(home, SERVICES[name], variables);
      const channel = await this.channelFor(name, tokens);
      const { id: own, handle } = await channel.identify();
      const id = BotId.parse(`${name}:${own}`);
      const notes = await saveTokens(home, SERVICES[name], tokens, inFile);
      const poller = roster.group.pollerOf(id)?.by;
      const former = poller === device.key ? undefined : poller;
      const earlier = this.saved.bots[name];
      const bot: SavedBot = earlier?.id === id ? earlier : { id, handle, seen: [], taking: {}, accounts: {} };
      // Telegram's times are whole seconds.
      if (former) bot.movedAt = platform.clock.now() - 1000;
      if (bot !== earlier || notes.length > 0 || this.running.get(name)?.trouble) this.halt(name);
      this.saved.bots[name] = Object.assign(bot, { handle });
      await this.saved.save();
      await roster.claimBot(id);
      const running = this.running.get(name) ?? this.run(name, channel, bot);
      await Promise.race([running.hasTried, Bun.sleep(FIRST_TRY_MS)]);
      if (running.trouble) notes.push(running.trouble);
      const code = running.invite(invitation);
      return {
        code,
        bot: handle,
        notes,
        former: former && { name: roster.name(former), hasHeard: !!device.network?.mesh.linkTo(former) },
      };
    });
  }

  /** The next account to pair, or null if none does while a code lasts. */
  async paired(name: ServiceName) {
    const { roster, platform } = this.options.device;
    const { promise, resolve } = Promise.withResolvers<string | null>();
    const stops = [
      this.running.get(name)?.paired.on(resolve),
      platform.clock.after(INVITATION_MS, () => resolve(null)),
    ];
    const key = await promise.finally(() => stops.map((stop) => stop?.()));
    return key && { name: roster.name(key), role: roster.standing(key) };
  }

  /** Stops polling and deletes the tokens. Returns what could not be cleared. */
  off(name: ServiceName): Promise<string[]> {
    return this.serial.run(async () => {
      if (!this.saved.bots[name]) throw new Refusal(`${SERVICES[name].title} is not on at this computer.`);
      this.halt(name);
      delete this.saved.bots[name];
      await this.saved.save();
      return removeTokens(this.options.home, SERVICES[name]);
    });
  }

  status() {
    const { roster } = this.options.device;
    return this.serial.run(() =>
      SERVICE_NAMES.flatMap((service) => {
        const bot = this.saved.bots[service];
        if (!bot) return [];
        const poller = roster.group.pollerOf(bot.id)?.by;
        const accounts = roster.members.filter((key) => roster.introduced[key]?.account?.bot === bot.id);
        return {
          service,
          bot: bot.handle,
          poller: poller ? roster.name(poller) : null,
          trouble: this.troubles.get(service) ?? this.running.get(service)?.trouble ?? null,
          accounts: accounts.map((key) => ({ name: roster.name(key), role: roster.standing(key) })),
        };
      }),
    );
  }

  private outlets(): Outlet[] {
    const { roster } = this.options.device;
    return [...this.running].flatMap(([by, { chats }]) =>
      chats.map((chat) => ({
        by,
        to: roster.name(chat.key),
        last: chat.saved.last,
        send: (...lines: string[]) => Promise.allSettled([chat.send({ parts: lines.map((text) => ({ text })) })]),
      })),
    );
  }

  private reconcile(): Promise<void> {
    const { device, home, masker } = this.options;
    const isOurs = ({ id }: SavedBot) => device.roster.group.pollerOf(id)?.by === device.key;
    return this.serial.run(async () => {
      for (const name of SERVICE_NAMES) {
        const bot = this.saved.bots[name];
        if (!bot || !isOurs(bot)) this.halt(name);
        else if (!this.running.has(name))
          try {
            this.run(name, await this.channelFor(name, await tokensOf(home, SERVICES[name])), bot);
          } catch (error) {
            this.troubles.set(name, masker.text(messageOf(error)));
            this.cancelReopening?.();
            this.cancelReopening = device.platform.clock.after(REOPEN_MS, () => void this.reconcile());
          }
      }
    });
  }

  private channelFor(name: ServiceName, tokens: string[]): Promise<Channel> {
    const { home, masker } = this.options;
    masker.learn(tokens);
    return SERVICES[name].open(tokens, readConfig(home.config).chat[name]?.api_url);
  }

  private run(name: ServiceName, channel: Channel, saved: SavedBot): Bot {
    const { device, masker, attach, agents } = this.options;
    const bot = new Bot(
      { device, masker, attach, service: SERVICES[name], channel, save: this.saved.save },
      saved,
      agents,
    );
    this.troubles.delete(name);
    this.running.set(name, bot);
    bot.start();
    return bot;
  }

  private halt(name: ServiceName): void {
    this.running.get(name)?.stop();
    this.running.delete(name);
    this.troubles.delete(name);
  }
}
