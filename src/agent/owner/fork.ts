/** Starts a new task from another's conversation. Its owner does it, so the fork cannot shed a constraint. */
import { copyBlobs } from "../../../sync/blobs";
import { Context } from "../../task/context/context";
import type { Passage } from "../../task/context/passage";
import type { Rec } from "../../task/records";
import { effortOf, modelOf, routeOf } from "../../task/route";
import { usageOf } from "../../task/usage";
import type { OwnedTerm } from "../term";

/** The conversation goes in the fork's first record, where escaping may double it. */
const MAX_PAST_CHARS = 3_000_000;

/** Screenshots and other outputs stay with the task that made them. */
const withoutImages = (passage: Passage): Passage =>
  passage.is === "turn"
    ? { ...passage, results: passage.results.map(({ text, failed }) => ({ text, failed })) }
    : passage;

/** Returns the new task's id, or undefined if the conversation is too long. A second call makes no second task. */
export async function fork(
  { device, host, state }: Pick<OwnedTerm, "device" | "host" | "state">,
  request: Rec<"fork">,
): Promise<string | undefined> {
  const { root, term, trust } = state;
  const nonce = request.hash.slice(0, 16);
  const id = device.taskCache.idOf(device.key, nonce);
  if (await device.taskCache.with(id, ({ exists }) => exists)) return id;
  const { passages } = new Context(state, state.main).catchUp();
  const past = JSON.stringify(passages.map(withoutImages));
  if (past.length > MAX_PAST_CHARS) return undefined;
  const text = request.body?.text?.trim();
  const spec = {
    goal: text || (root.body?.goal ?? ""),
    expect: text ? undefined : root.body?.expect,
    user: root.body?.user ?? "",
    folder: term.environment?.body?.workspace ?? root.body?.folder ?? "",
    model: modelOf(state),
    route: routeOf(state),
    effort: effortOf(state),
    safe: trust.safe,
    readOnly: trust.readOnly,
    plan: trust.planning,
    forbid: trust.forbid,
    private: root.ctl.private,
    budget: usageOf(state).budget,
    fork: { task: state.id, past, waits: !text },
    nonce,
  };
  const { blobs } = device.platform;
  return device.start(spec, async () => {
    host.shareEnvironment?.(state, id);
    const attached = passages.flatMap((passage) => (passage.is === "words" && passage.attachments) || []);
    await copyBlobs(blobs, state.id, id, attached);
  });
}
