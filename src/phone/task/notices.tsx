/** Banners for requests that the owner has not confirmed or has refused, and the progress of deletions. */

import * as z from "zod/mini";
import type { Entry } from "../../../sync/record";
import type { Task } from "../../agent/device/loaded-task";
import { plain } from "../../task/plain";
import type { Refused } from "../../task/records";
import { isAtRest, type Request, type TaskState, unknownSteps } from "../../task/state";
import { serverLine, stillHeldBy } from "../../task/view/status-lines";
import { WORDING } from "../../task/wording";
import { PLAN_WORDING } from "../../task/wording/plan";
import { usePhone } from "../components/hooks";
import { IconButton } from "../components/icon";
import { useSaved, useSavedValue } from "../components/saved";
import { labels, language, shownState } from "../wording";
import { refusalOf } from "./advice";
import { addToDraft } from "./drafts";
import type { TaskProps } from "./props";

/** The kinds of request that no other part of the task's screen shows as waiting. */
const UNSHOWN: Request["kind"][] = [
  "resume",
  "mode",
  "restrict",
  "grant",
  "ungrant",
  "interrupt",
  "resolve",
  "handoff",
  "stay",
  "forget",
  "revert",
  "reorder",
  "yield",
];

/** For the refusals that have a passing cause: whether it still holds. */
const CAUSES: Partial<Record<Refused, (state: TaskState) => boolean>> = {
  unsettled: (state) => unknownSteps(state).length > 0,
  moving: (state) => state.handoff !== undefined,
  busy: (state) => !isAtRest(state),
  running: (state) => !isAtRest(state),
  finished: isAtRest,
};

/** This phone's requests that the owner refused, less those that are of no more concern. */
function refusedAmong(state: TaskState, own: Entry[]) {
  const lastTaken = new Map(
    own.flatMap(({ hash, kind }, at) => (state.answers.get(hash) === "taken" ? [[kind, at]] : [])),
  );
  return own.flatMap((request, at) => {
    const { hash, kind } = request;
    const code = state.answers.get(hash);
    if (!code || code === "taken" || code === "erased" || kind === "renew" || kind === "create") return [];
    // What the user wrote stays until they have taken it back or dismissed it.
    const text = Worded.safeParse(request.body).data?.text;
    const isOver =
      at < (lastTaken.get(kind) ?? 0) || request.at < state.term.opened.at || CAUSES[code]?.(state) === false;
    return isOver && !text ? [] : { hash, code, text };
  });
}

const Worded = z.object({ text: z.string() });
const Dismissed = z.catch(z.array(z.string()), []);

/** The hashes of the warnings that the user has closed. It is one list, because the list of tasks needs them all. */
export function useDismissed(): [isDismissed: (hash: string) => boolean, dismiss: (hashes: string[]) => void] {
  const [hashes, change, isRead] = useSavedValue("dismissed", Dismissed);
  return [(hash) => !isRead || hashes.includes(hash), (more) => change((all) => [...all, ...more])];
}

export const requestNames = (requests: Request[]): string =>
  [
    ...new Set(
      requests.map(({ kind }) => (kind === "interrupt" ? PLAN_WORDING[language].interrupt : labels.request[kind])),
    ),
  ].join(", ");

export const isPending = (state: TaskState, kind: Request["kind"]): boolean =>
  [...state.pending.values()].some((request) => request.kind === kind);

export function Notices({ task }: { task: Task }) {
  const phone = usePhone();
  const { device } = phone;
  const state = shownState(task);
  const [isDismissed, dismiss] = useDismissed();
  // Version 0.2.0 stored how many of a task's requests had been dismissed.
  const [earlier] = useSaved(`dismissed ${task.id} ${device.key}`);
  const own = task.replica.lanes.get(device.key) ?? [];
  const refused = refusedAmong(state, own.slice(Number(earlier ?? own.length))).filter(
    ({ hash }) => !isDismissed(hash),
  );
  const texts = refused.flatMap(({ text }) => text || []);
  const close = () => dismiss(refused.map(({ hash }) => hash));
  const waiting = [...state.pending.values()].filter(({ kind }) => UNSHOWN.includes(kind));
  const servers = serverLine(state, device.presence());
  return (
    <>
      {servers && (
        <p class="strip" role="status">
          {servers}
        </p>
      )}
      {waiting.length > 0 && (
        <p class="strip" role="status">
          {labels.notConfirmed(device.roster.name(state.term.owner), requestNames(waiting))}
        </p>
      )}
      {refused.length > 0 && (
        <div class="strip warning" role="alert">
          <div class="stacked">
            <p>{[...new Set(refused.map(({ code }) => refusalOf(state, code)))].join(" ")}</p>
            {texts.map((text, at) => (
              <q key={at}>{plain(text)}</q>
            ))}
            {texts.length > 0 && (
              <button
                type="button"
                class="button small"
                onClick={() => addToDraft(phone, task.id, texts.join("\n\n")).then(close)}
              >
                {labels.putInField}
              </button>
            )}
          </div>
          <IconButton icon="close" label={labels.dismiss} onClick={close} />
        </div>
      )}
    </>
  );
}

/** Each kind of content that was deleted, and the devices that have not yet erased their copy. */
export function Deletions({ state, presence }: TaskProps) {
  const words = WORDING[state.language];
  const latest = new Map(state.redactions.map((redact) => [redact.ctl.what, redact]));
  return (
    <>
      {[...latest].map(([what, redact]) => {
        const holders = stillHeldBy(state, redact, presence);
        return (
          <div key={what} class="row stacked" role="status">
            <span>{words.event.redact(words.erasable[what], redact.ctl.days)}</span>
            <small>{holders.length > 0 ? words.stillHeld(holders.join(", ")) : labels.goneEverywhere}</small>
          </div>
        );
      })}
    </>
  );
}
