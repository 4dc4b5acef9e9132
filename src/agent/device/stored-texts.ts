/** How a task's shared texts are stored, and erased. It loads no Yjs, so erasing costs a start-up nothing. */
import type { Store } from "../../../sync/ports";
import type { TaskState } from "../../task/state";

export interface StoredTexts {
  epoch: string;
  /** The hash of the document's version. */
  digest: string;
  /** The document, in base64. */
  state: string;
  /** The plans that were edited on this device. They are never sent. */
  edits?: Record<string, string>;
}

/** The name of a task's unsent message among its shared texts. */
export const DRAFT = "draft";

const keyOf = (task: string): string => `texts ${task}`;

/** Shared texts are unsent input, so each deletion of input or of the history starts them afresh. */
export const epochOf = ({ redactions }: TaskState): string =>
  redactions.findLast(({ ctl }) => ctl.what !== "artifacts")?.hash ?? "";

export async function readTexts(store: Store, task: string): Promise<StoredTexts | undefined> {
  const json = await store.get(keyOf(task));
  return json ? JSON.parse(json) : undefined;
}

export const writeTexts = (store: Store, task: string, texts: StoredTexts): Promise<void> =>
  store.set(keyOf(task), JSON.stringify(texts));

export async function eraseOldTexts(store: Store, state: TaskState): Promise<void> {
  const stored = await readTexts(store, state.id);
  if (!stored || stored.epoch === epochOf(state)) return;
  await store.set(keyOf(state.id), "");
  // With no rows, this only removes the copies that overwritten values leave behind.
  await store.blank(state.id, []);
}
