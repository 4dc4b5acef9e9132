/** Banners for requests that the owner has not confirmed or has refused, and the progress of deletions. */
import type { Task } from "../../agent/device/loaded-task";
import type { Refused } from "../../task/records";
import type { Request, TaskState } from "../../task/state";
import { serverLine, stillHeldBy } from "../../task/view/status-lines";
import { WORDING } from "../../task/wording";
import { usePhone, useSaved } from "../components/hooks";
import { IconButton } from "../components/icon";
import { labels } from "../wording";
import type { TaskProps } from "./props";

/** The kinds of request that no other part of the task's screen shows as waiting. */
const UNSHOWN: Request["kind"][] = [
  "resume",
  "mode",
  "restrict",
  "grant",
  "ungrant",
  "resolve",
  "handoff",
  "stay",
  "forget",
  "revert",
  "reorder",
  "yield",
];

const TRANSIENT: Refused[] = ["synthetic", "stale", "lapsed", "outdated", "unsettled", "moving", "unreachable", "busy"];

export const requestNames = (requests: Request[]): string =>
  [...new Set(requests.map(({ kind }) => labels.request[kind]))].join(", ");

export const isPending = (state: TaskState, kind: Request["kind"]): boolean =>
  [...state.pending.values()].some((request) => request.kind === kind);

export function Notices({ task }: { task: Task }) {
  const { device } = usePhone();
  const { state } = task;
  const [dismissed, dismiss] = useSaved(`dismissed ${task.id} ${device.key}`);
  const own = task.replica.lanes.get(device.key) ?? [];
  const recent = own.slice(Number(dismissed ?? own.length));
  // A refusal that only says "not now" is stale once this phone has got a request of the same kind through.
  const lastTaken = new Map(
    recent.flatMap(({ hash, kind }, at) => (state.answers.get(hash) === "taken" ? [[kind, at]] : [])),
  );
  const reasons = recent.flatMap(({ hash, kind }, at) => {
    const answer = state.answers.get(hash);
    if (TRANSIENT.some((code) => code === answer) && at < (lastTaken.get(kind) ?? 0)) return [];
    const matters = answer && answer !== "taken" && answer !== "erased" && kind !== "renew" && kind !== "create";
    return matters ? [WORDING[state.language].refused[answer]] : [];
  });
  const waiting = [...state.pending.values()].filter(({ kind }) => UNSHOWN.includes(kind));
  const firstOpen = own.findIndex(({ hash }) => state.pending.has(hash));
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
      {reasons.length > 0 && (
        <div class="strip warning" role="alert">
          <p>{[...new Set(reasons)].join(" ")}</p>
          <IconButton
            icon="close"
            label={labels.dismiss}
            onClick={() => dismiss(String(firstOpen < 0 ? own.length : firstOpen))}
          />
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
