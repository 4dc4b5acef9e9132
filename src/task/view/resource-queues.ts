/** Who holds each exclusive resource of one device, and who waits. It is live state, apart from any task's history. */
import type { Language } from "../records";
import { WORDING } from "../wording";

export interface QueueEntry {
  /** Null for a task that this device may not see, or that another daemon runs. */
  task: string | null;
  since: number;
}

export interface Queue<S = QueueEntry> {
  name: string;
  holder: S | null;
  /** First come, first served. */
  waiters: S[];
}

/** A queue entry with what this device knows of its task. `stuck` means that it waits for the user. */
export type LabelledEntry = QueueEntry & { goal?: string; stuck: boolean };

export function entryLabel({ task, goal, stuck }: LabelledEntry, language: Language): string {
  const words = WORDING[language].resource;
  const name = task && goal ? `${task.slice(0, 8)} “${goal}”` : words.someone;
  return stuck ? words.stuck(name) : name;
}

/** What a task waits for and behind whom, if it is in one of these queues. */
export function queueLine(queues: Queue<LabelledEntry>[], task: string, language: Language): string | undefined {
  const queue = queues.find(({ waiters }) => waiters.some((entry) => entry.task === task));
  if (!queue) return undefined;
  const words = WORDING[language].resource;
  const place = queue.waiters.findIndex((entry) => entry.task === task) + 1;
  return words.queued(queue.name, place, queue.holder ? entryLabel(queue.holder, language) : words.someone);
}
