/** What a manifest has beyond an earlier one, in one answer, which spares a small change two round trips. */
import type { Content } from "../../../agent/history/version";
import { CALL_BYTES, CALL_PIECES, COMPARED_BYTES } from "../../../agent/transfer/calls";
import { parseRoot, partsOf, type Root } from "../../../agent/transfer/manifest";
import type { Storage } from "../../history/store/storage";
import { contentsBeyond } from "../manifests";

/** The root, its new parts and the small files that only those name, as far as they fit. The rest is asked for as usual. */
export function newsSince(storage: Storage, task: string, manifest: Content, root: Root, since: string): Content[] {
  const isOwn = storage.log.pinned(task, "sent").lists.some(({ hash }) => hash === since);
  const bytes = isOwn ? storage.store.read({ hash: since }) : undefined;
  const old = bytes && parseRoot(bytes);
  const had = new Set(old && partsOf(old).map(({ hash }) => hash));
  const parts = old ? partsOf(root).filter(({ hash }) => !had.has(hash)) : [];
  let room = CALL_BYTES;
  const fits = ({ size }: Content) => {
    const isRoom = size <= room;
    if (isRoom) room -= size;
    return isRoom;
  };
  const lists = [manifest, ...parts].filter(fits);
  if (!old || lists.length <= parts.length) return lists.slice(0, CALL_PIECES);
  const replaced = new Set(contentsBeyond(storage, old, root).map(({ hash }) => hash));
  const files = new Map(contentsBeyond(storage, root, old).map((file) => [file.hash, file]));
  const small = [...files.values()].filter(({ hash, size }) => size < COMPARED_BYTES && !replaced.has(hash));
  return [...lists, ...small.filter(fits)].slice(0, CALL_PIECES);
}
