/** A task's draft and plan in this process, kept in step with the daemon's. It loads Yjs, so import it on demand. */
import { base64, unbase64 } from "../../sync/bytes";
import { type Delta, MAX_SHARED_BYTES, TextDoc } from "../../sync/yjs/text-doc";
import type { Connection } from "./connection";

/** Keys typed within this time share one write to the disk. */
const EDIT_MS = 100;

export interface WatchedTexts {
  doc: TextDoc;
  /** Sends the edits now. Resolves to whether they are stored, which too much text or a secret prevents. */
  flush(): Promise<boolean>;
  close(): void;
}

let watches = 0;

export async function watchTexts(connection: Connection, task: string): Promise<WatchedTexts> {
  const doc = new TextDoc("");
  const name = `texts ${++watches}`;
  const take = ({ epoch, state }: { epoch: string; state: string }) => {
    if (epoch !== doc.epoch) doc.reset(epoch);
    doc.load(unbase64(state));
  };
  const stop = connection.events.on((notice) => notice.event === "texts" && notice.task === task && take(notice));
  take(await connection.call("watchTexts", { task, name }));

  let timer: Timer | undefined;
  let stored = Promise.resolve(true);
  const flush = () => {
    if (!timer) return stored;
    clearTimeout(timer);
    timer = undefined;
    const state = doc.state();
    const edit = () => connection.call("editTexts", { task, epoch: doc.epoch, state: base64(state) });
    stored = state.length > MAX_SHARED_BYTES ? Promise.resolve(false) : edit().catch(() => false);
    return stored;
  };
  doc.edited.on(() => {
    timer ??= setTimeout(flush, EDIT_MS);
  });
  const close = () => {
    stop();
    // If the daemon is gone there is nothing left to unwatch.
    void Promise.allSettled([flush().then(() => connection.call("unwatch", { task: name }))]);
  };
  return { doc, flush, close };
}

/** For a text that comes back from an editor: word by word, so that another device's edits in between keep their places. */
export async function deltaByWords(before: string, after: string): Promise<Delta> {
  const { diffWordsWithSpace } = await import("diff");
  const parts = diffWordsWithSpace(before, after, { timeout: 1000 });
  if (!parts) return [{ delete: before.length }, { insert: after }];
  return parts.map(({ added, removed, value }) =>
    added ? { insert: value } : removed ? { delete: value.length } : { retain: value.length },
  );
}
