/** A task's row in the list. It is stored, so that listing loads no history. */

import { type Progress, progressOf } from "../checklist";
import { mayFollow } from "../lease";
import { oneLine } from "../plain";
import { isPlan } from "../plan";
import { includedFor } from "../policy/in-advance";
import { isReadOnly } from "../policy/policy";
import type { Language } from "../records";
import { modelOf, routeOf } from "../route";
import { isReminder, listedGoal } from "../scheduled-run";
import {
  branchOf,
  type Handoff,
  hasEnded,
  isBusy,
  isCommand,
  isForgotten,
  openAsks,
  runningSteps,
  type Status,
  statusOf,
  type TaskState,
  titleOf,
  unknownSteps,
} from "../state";
import { mayHaveWritten } from "./takeover";

export interface Summary {
  id: string;
  goal: string;
  status: Status;
  language: Language;
  owner: string;
  /** The devices that made, own, owned, were offered or may be followed by the task. Only they pass it on. */
  parties: string[];
  private: boolean;
  forgotten: boolean;
  /** The open asks' ids. */
  asks: string[];
  needsUser: boolean;
  /** The request for a handoff that has just failed. */
  failedHandoff?: string;
  /** The author of each request that the owner has not taken yet. */
  pending?: string[];
  /** What it is doing or asking now. */
  step?: string;
  /** How far its checklist has got. */
  progress?: Progress;
  workspace?: string;
  /** The repository that its folder is only a part of. */
  enclosing?: string;
  /** The folder that it was started in. */
  folder?: string;
  /** Set for a typed command, which has no conversation. */
  typed?: boolean;
  readOnly?: boolean;
  /** Set for a reminder, or a notice about a schedule: a task that only shows its goal. */
  reminder?: boolean;
  branch?: string;
  /** Who may be sent its content, if it has a route. */
  hosts?: string[];
  /** Null if it has none, or an outside agent does the work. Unset in a summary that an earlier version stored. */
  model?: string | null;
  /** `files` changes with each step that may write. They are still while no step runs and no handoff is under way. */
  standby?: { device: string; files: string; isStill: boolean };
  /** Set while the standby would go on with it if its owner were lost. */
  follows?: boolean;
  /** Some device still has work to do on it, so it is loaded at start. */
  busy: boolean;
  updatedAt: number;
  /** How many records this row reflects. */
  records: number;
}

/** The last handoff, if it failed and the user has sent the task nothing since. One that they called off did not fail. */
export function failedHandoff({ handoffs, term, timeline, pending }: TaskState): Handoff | undefined {
  const last = handoffs.at(-1);
  if (!last?.withdrawal || last.isCalledOff || last.request.ctl.term !== term.opened.hash) return undefined;
  const latest = timeline.findLast(
    (item) => item.kind === "input" || (item.kind === "event" && item.record === last.withdrawal),
  );
  const isAnswered = latest?.kind === "input" && latest.input.source.at > last.request.at;
  return isAnswered || [...pending.values()].some(({ kind }) => kind === "handoff") ? undefined : last;
}

export function summarize(state: TaskState, records: number): Summary {
  const { root, phase } = state;
  const asks = openAsks(state);
  const [running] = runningSteps(state);
  const card = asks[0]?.record.body?.card;
  // A question is Markdown, whose marks one line has no use for.
  const action =
    asks[0]?.record.ctl.boundary === null
      ? card?.action.replace(/(\*\*|`)([^*`\s/][^*`\n]{0,200})\1/g, "$2")
      : card?.action;
  const asked = asks[0] && isPlan(asks[0]) ? card?.title : card?.format === "diff" ? card.target : action;
  const step = running ? titleOf(running) : asked;
  const environment = state.term.environment?.body;
  const route = routeOf(state);
  const status = statusOf(state);
  /** It takes the standby's copy too, which is made anew only for a task that goes on. */
  const erasure = state.redactions.findLast(({ ctl }) => ctl.what === "artifacts");
  // A copy is made again when the user names more files for it, or fewer.
  const including = state.standby && includedFor(state, state.standby).length > 0 ? state.standbyNaming : undefined;
  /** Each lease begins with a new copy, since the user may have changed the files since the last. */
  const leases = state.leases + Number(mayFollow(state) && !state.lease);
  return {
    id: state.id,
    goal: oneLine(listedGoal(state), 200),
    status,
    language: state.language,
    owner: state.term.owner,
    parties: state.parties,
    private: root.ctl.private,
    forgotten: isForgotten(state),
    asks: asks.map(({ id }) => id),
    needsUser: asks.length + unknownSteps(state).length > 0 || phase === "paused" || state.frozen,
    failedHandoff: failedHandoff(state)?.request.hash,
    pending: state.pending.size > 0 ? [...state.pending.values()].map(({ author }) => author) : undefined,
    step: step && oneLine(step, 120),
    progress: progressOf(state),
    workspace: environment?.workspace,
    enclosing: environment?.enclosing,
    folder: root.body?.folder,
    typed: isCommand(state) || undefined,
    readOnly: isReadOnly(state.trust) || undefined,
    reminder: isReminder(state) || undefined,
    branch: branchOf(state),
    hosts: route && Object.values(route.hosts),
    model: (!root.body?.agent && modelOf(state)) || null,
    standby:
      state.standby && !(erasure && state.halt && erasure.at >= state.halt.at && hasEnded({ status }))
        ? {
            device: state.standby,
            files: `${state.term.opened.hash} ${state.steps.findLast(mayHaveWritten)?.id}${[erasure, state.reverts.at(-1), including].map((record) => (record ? ` ${record.hash}` : "")).join("")}${leases ? ` ${leases}` : ""}`,
            isStill: !!environment && !running && !state.handoff && !state.frozen,
          }
        : undefined,
    follows: state.lease?.phase === "begun" || undefined,
    busy: isBusy(state),
    updatedAt: state.updatedAt,
    records,
  };
}

/** Those that need the user first, then the newest. */
export const byUrgency = (a: Summary, b: Summary): number =>
  Number(b.needsUser) - Number(a.needsUser) || b.updatedAt - a.updatedAt;
