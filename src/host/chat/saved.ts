/** What a computer stores about a bot that it polls. The accounts' roles are in the roster. */
import * as z from "zod/mini";
import type { Store } from "../../../sync/ports";
import { SerialQueue } from "../../../sync/serial-queue";
import { Delivery } from "../../task/messages/peer-calls";
import { Language } from "../../task/records";

const maybe = z.optional;

/** A task's message in one chat. */
const Posted = z.object({
  /** Unset until it is sent, and once the user has deleted it. */
  message: maybe(z.string()),
  /** The hash of its content, and how many of the task's records that reflects. */
  digest: maybe(z.string()),
  records: maybe(z.number()),
  /** The ask that it shows. */
  ask: maybe(z.string()),
  /** It is to be sent anew, alert or not. */
  isWanted: maybe(z.boolean()),
  /** The last alerts for which it was sent anew. */
  told: z.array(z.string()),
  /** The messages that it has replaced, until they are deleted. */
  former: z.array(z.string()),
});
export type Posted = z.infer<typeof Posted>;

/** What one of the bot's messages is about, so that a reply to it finds its way. */
const Subject = z.object({ message: z.string(), task: z.string(), ask: maybe(z.string()) });
export type Subject = z.infer<typeof Subject>;

export const Picture = z.object({ file: z.string(), size: maybe(z.number()) });

const Account = z.object({
  since: z.number(),
  /** The `order` of the message that paired it. Earlier ones were a stranger's. */
  from: maybe(z.number()),
  language: Language,
  /** The tasks that it starts are in safe mode. */
  safe: maybe(z.boolean()),
  /** Forwarded messages, which go with the next of the user's own. */
  held: maybe(z.object({ at: z.number(), text: z.string(), picture: maybe(Picture) })),
  /** By task, the one sent longest ago first. */
  posted: z.array(z.tuple([z.string(), Posted])),
  subjects: z.array(Subject),
  /** The bot's last message. */
  newest: maybe(z.object({ id: z.string(), order: z.number() })),
  last: z.nullable(Delivery),
});
export type Account = z.infer<typeof Account>;

const SavedBot = z.object({
  id: z.string(),
  handle: z.string(),
  /** When this computer took it over from another, which may have acted on any earlier message. */
  movedAt: maybe(z.number()),
  /** The last updates that were taken. */
  seen: z.array(z.string()),
  /** For each update that is being acted on, its account's key. */
  taking: z.record(z.string(), z.string()),
  /** By key. */
  accounts: z.record(z.string(), Account),
});
export type SavedBot = z.infer<typeof SavedBot>;

/** The daemon loads no chat code unless the store has something under this key. */
const KEY = "chat";

export class SavedBots {
  private readonly serial = new SerialQueue();

  private constructor(
    private readonly store: Store,
    /** By service. */
    readonly bots: Record<string, SavedBot>,
  ) {}

  static async load(store: Store): Promise<SavedBots> {
    return new SavedBots(store, z.record(z.string(), SavedBot).parse(JSON.parse((await store.get(KEY)) || "{}")));
  }

  readonly save = (): Promise<void> =>
    this.serial.run(() => this.store.set(KEY, Object.keys(this.bots).length > 0 ? JSON.stringify(this.bots) : ""));
}
