/** The assistant's stored conversation. It is no task: it stays on this computer, and is neither signed nor synced. */
import * as z from "zod/mini";
import type { Store } from "../../../sync/ports";
import { SerialQueue } from "../../../sync/serial-queue";
import { Signal } from "../../../sync/signal";
import { shortId } from "../../task/commands";
import { Exchange } from "../../task/messages/assistant";
import { WORDING } from "../../task/wording";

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
  /** The short ids of the tasks that the model was shown in a list, and those that it read. Unset in what version 0.2.0 stored. */
  listed: z.optional(z.array(z.string())),
  read: z.optional(z.array(z.string())),
  /** The inputs that it sent to tasks. */
  inputs: z.optional(z.array(z.string())),
});
export type TranscriptEntry = z.infer<typeof TranscriptEntry>;

/** What is being erased: a task's history, or with `inputs` only those. */
export interface Forgotten {
  task: string;
  inputs?: string[];
}

/**
 * An exchange that read the task or acted on it goes, but for its acts on other tasks. One that only had the task in a
 * list loses its reply, which may repeat the goal.
 */
function without({ task, inputs }: Forgotten, entry: TranscriptEntry): TranscriptEntry[] {
  const { deleted } = WORDING[entry.language];
  const acts = entry.acts.filter((act) => act.task !== task);
  const isAbout = inputs
    ? entry.inputs?.some((input) => inputs.includes(input))
    : acts.length < entry.acts.length || entry.read?.includes(task) || entry.said.includes(shortId(task));
  if (isAbout) return acts.length > 0 ? [{ ...entry, acts, said: deleted, reply: "" }] : [];
  const mayTell = !inputs && entry.reply !== "" && (entry.listed?.includes(shortId(task)) ?? true);
  return [mayTell ? { ...entry, reply: deleted } : entry];
}

export class Transcript {
  readonly changed = new Signal();
  /** Counts changes, so that a reader can tell whether one came while it was reading. */
  revision = 0;
  private readonly serial = new SerialQueue();
  private cleared = new AbortController();

  constructor(private readonly store: Store) {}

  /** Aborts at the next `clear` or `forget`. Take it before reading anything that may later be put. */
  get untilCleared(): AbortSignal {
    return this.cleared.signal;
  }

  entries(): Promise<TranscriptEntry[]> {
    return this.serial.run(() => this.read());
  }

  /** Adds or replaces an entry, and drops the oldest. Does nothing once `cleared` has aborted. */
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

  clear(): Promise<void> {
    this.cutOff();
    return this.rewrite(() => []);
  }

  /** It cuts off a message that is being answered, whose model may have been shown what is erased. */
  forget(forgotten: Forgotten): Promise<void> {
    if (forgotten.inputs?.length !== 0) this.cutOff();
    return this.rewrite((entry) => without(forgotten, entry));
  }

  private cutOff(): void {
    this.cleared.abort();
    this.cleared = new AbortController();
  }

  private rewrite(change: (entry: TranscriptEntry) => TranscriptEntry[]): Promise<void> {
    return this.serial.run(async () => {
      const before = await this.read();
      const json = JSON.stringify(before.flatMap(change));
      if (json === JSON.stringify(before)) return;
      await this.store.set(KEY, json);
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
