/** The calls of a transfer, and who may make them. */
import * as z from "zod/mini";
import type { Link } from "../../../sync/link";
import { Count, Hash, TaskId } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import { progressBar } from "../../task/messages/live";
import { holds } from "../../task/ownership";
import type { TaskState } from "../../task/state";
import type { Device } from "../device/device";
import { MAX_FILES } from "../history/version";
import { ObjectId } from "./checkout";

export const CALL_BYTES = 1024 * 1024;
export const CALL_PIECES = 256;
/** A smaller file costs less to send than to compare with its earlier version. */
export const COMPARED_BYTES = 256 * 1024;
export const MAX_LEVEL = 9;
const PROGRESS_MS = 100;

/** `held` is a fingerprint of what the caller has at that place in an earlier version. A piece that matches is not sent. */
const Piece = z.object({ hash: Hash, offset: Count, length: Count, held: z.optional(Hash) });
export type Piece = z.infer<typeof Piece>;

export const OfList = z.object({ task: TaskId, manifest: Hash });
export type OfList = z.infer<typeof OfList>;

/** The level of zstd that the answer may have. It has been compressed if it is shorter than what was asked for. */
const Level = z.optional(z.int().check(z.gte(1), z.lte(MAX_LEVEL)));

export const Read = z.extend(OfList, {
  pieces: z.array(Piece).check(z.maxLength(CALL_PIECES)),
  done: Count,
  total: Count,
  zstd: Level,
});
/** `since` is an earlier manifest that the caller has. The answer gives the sizes of the contents that follow it. */
export const News = z.extend(OfList, { since: Hash, zstd: Level });
/** `module` is the path of a submodule. Unset: the workspace's own repository. */
export const Commits = z.extend(OfList, {
  haves: z.array(ObjectId).check(z.maxLength(MAX_FILES)),
  module: z.optional(z.string()),
});

export const notOnOffer = () => new Refusal("Those files are not on offer to this device.");
export const noPartOfOffer = () => new Refusal("That file is no part of the offer.");

export interface Admission {
  workspace: string;
  /** The open offer that the call is made under, if it is. */
  offer?: string;
}

/** A phone takes only some files, and the computer that it had the task from lends it the others while it has it. */
function lentFrom({ handoffs, terms, term, handoff }: TaskState, lender: string, { peer }: Link, manifest: string) {
  const isUnclaimed = handoff?.phase === "released" && term.owner === lender;
  const loan = isUnclaimed ? handoff : handoffs.findLast(({ phase }) => phase === "claimed");
  const left = terms.at(isUnclaimed ? -1 : -2);
  const isLoan = peer.kind === "phone" && left?.owner === lender && loan?.request.ctl.term === left.opened.hash;
  return isLoan && loan.request.ctl.to === peer.key && loan.offer?.body?.manifest.hash === manifest ? left : undefined;
}

/** Lets in the target of an open offer, the task's standby and a phone that borrows. Throws for anyone else. */
export function admit(device: Device, link: Link, { task, manifest }: OfList): Promise<Admission> {
  if (!device.taskCache.summaries.has(task)) throw notOnOffer();
  return device.taskCache.with(task, ({ state }) => {
    const open = state.handoff?.phase === "offered" ? state.handoff.offer : undefined;
    const offer = open?.ctl.to === link.peer.key && open.body?.manifest.hash === manifest ? open.hash : undefined;
    const mayRead = holds(state, device.key) && (offer || state.standby === link.peer.key);
    const term = mayRead ? state.term : lentFrom(state, device.key, link, manifest);
    const workspace = term?.environment?.body?.workspace;
    if (!workspace) throw notOnOffer();
    return { workspace, offer };
  });
}

/** Returns what admits a call for pieces of files, and shows how far a handoff has come. */
export function readAdmitter(device: Device): (link: Link, read: z.infer<typeof Read>) => Promise<Admission> {
  let shownAt = 0;
  return async (link, { pieces, done, total, ...of }) => {
    const admission = await admit(device, link, of);
    if (pieces.reduce((sum, { length }) => sum + length, 0) > CALL_BYTES)
      throw new Refusal(`A call may ask for at most ${CALL_BYTES} bytes.`);
    if (admission.offer && done > 0 && performance.now() - shownAt > PROGRESS_MS) {
      shownAt = performance.now();
      const text = progressBar(done, total);
      void device.stream({ task: of.task, after: admission.offer, source: "progress", offset: 0, text });
    }
    return admission;
  };
}
