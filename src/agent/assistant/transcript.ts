/** The assistant's stored conversation. It is no task: it stays on this computer, and is neither signed nor synced. */
import * as z from "zod/mini";
import type { Store } from "../../../sync/ports";
import { Signal } from "../../../sync/signal";
import { Turns } from "../../../sync/turns";
import { Exchange } from "../../task/messages/assistant";

export const MAX_EXCHANGES = 40;
export const MAX_CONVERSATION_CHARS = 100_000;
const KEY = "assistant";

const Entry = z.extend(Exchange, {
  /** Whether its speaker had the right to act. */
  steers: z.boolean(),
  /** It may tell of a task that other devices must not hear of. */
  confined: z.boolean(),
  /** The private tasks whose content the model read. */
  secrets: z.array(z.string()),
});
export type Entry = z.infer<typeof Entry>;

export class Transcript {
  readonly changed = new Signal();
  /** Counts changes, so that a reader can tell whether one came while it was reading. */
  revision = 0;
  private readonly turns = new Turns();
  private life = new AbortController();

  constructor(private readonly store: Store) {}

  /** Aborts at the next `clear`. Take it before reading anything that may later be put. */
  get untilCleared(): AbortSignal {
    return this.life.signal;
  }

  entries(): Promise<Entry[]> {
    return this.turns.take(() => this.read());
  }

  /** Adds or replaces an entry, and lets the oldest go. Does nothing after a `clear` that `life` has heard of. */
  put(entry: Entry, life: AbortSignal): Promise<void> {
    return this.turns.take(async () => {
      if (life.aborted) return;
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
    this.life.abort();
    this.life = new AbortController();
    return this.turns.take(async () => {
      if ((await this.store.get(KEY)) === undefined) return;
      await this.store.set(KEY, "[]");
      // Blanking, even of no rows, is what rids the database file of overwritten text.
      await this.store.blank(KEY, []);
      this.revision++;
      this.changed.emit();
    });
  }

  private async read(): Promise<Entry[]> {
    return z.array(Entry).parse(JSON.parse((await this.store.get(KEY)) ?? "[]"));
  }
}
