/** The assistant's stored conversation. It is no task: it stays on this computer, and is neither signed nor synced. */
import * as z from "zod/mini";
import type { Store } from "../../../sync/ports";
import { SerialQueue } from "../../../sync/serial-queue";
import { Signal } from "../../../sync/signal";
import { Exchange } from "../../task/messages/assistant";

export const MAX_EXCHANGES = 40;
export const MAX_CONVERSATION_CHARS = 100_000;
const KEY = "assistant";

const TranscriptEntry = z.extend(Exchange, {
  /** Whether its speaker had the right to act. */
  steers: z.boolean(),
  /** It may tell of a task that other devices must not hear of. */
  confined: z.boolean(),
  /** The private tasks whose content the model read. */
  secrets: z.array(z.string()),
  /** The host of the model that answered. No other is sent the exchange, which may repeat what a task holds. */
  host: z.optional(z.string()),
});
export type TranscriptEntry = z.infer<typeof TranscriptEntry>;

export class Transcript {
  readonly changed = new Signal();
  /** Counts changes, so that a reader can tell whether one came while it was reading. */
  revision = 0;
  private readonly serial = new SerialQueue();
  private cleared = new AbortController();

  constructor(private readonly store: Store) {}

  /** Aborts at the next `clear`. Take it before reading anything that may later be put. */
  get untilCleared(): AbortSignal {
    return this.cleared.signal;
  }

  entries(): Promise<TranscriptEntry[]> {
    return this.serial.run(() => this.read());
  }

  /** Adds or replaces an entry, and drops the oldest. Does nothing if a `clear` has aborted `cleared`. */
  put(entry: TranscriptEntry, cleared: AbortSignal): Promise<void> {
    return this.serial.run(async () => {
      if (cleared.aborted) return;
      const before = await this.read();
      const at = before.findIndex(({ id }) => id === entry.id);
      const entries = (at < 0 ? [...before, entry] : before.with(at, entry)).slice(-MAX_EXCHANGES);
      while (entries.length > 1 && JSON.stringify(entries).length > MAX_CONVERSATION_CHARS) entries.shift();
      await this.store.set(KEY, JSON.stringify(entries));
      this.revision++;
      this.changed.emit();
    });
  }

  /**
   * Erases all of it. Forgetting a task needs no less, since any later sentence, the user's or the model's, may repeat
   * what an earlier one said of that task.
   */
  clear(): Promise<void> {
    this.cleared.abort();
    this.cleared = new AbortController();
    return this.serial.run(async () => {
      if ((await this.store.get(KEY)) === undefined) return;
      await this.store.set(KEY, "[]");
      // Blanking, even of no rows, is what rids the database file of overwritten text.
      await this.store.blank(KEY, []);
      this.revision++;
      this.changed.emit();
    });
  }

  private async read(): Promise<TranscriptEntry[]> {
    return z.array(TranscriptEntry).parse(JSON.parse((await this.store.get(KEY)) ?? "[]"));
  }
}
