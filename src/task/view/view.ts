/** A task as plain data: what `baton show --json` prints. */

import { checklistOf } from "../checklist";
import { answerCommand } from "../commands";
import { lineageOf } from "../fold/runs";
import { liveGrants, modeOf, suspendedGrants } from "../policy/policy";
import { speakerOf } from "../records";
import { effortOf, modelOf, routeOf } from "../route";
import { giverOf, isReminder, scheduleOf } from "../scheduled-run";
import {
  type Ask,
  artifactsOf,
  attachmentsOf,
  branchOf,
  isCommand,
  lastReply,
  openAsks,
  type Run,
  runningSteps,
  type Step,
  statusOf,
  type TaskState,
  textOf,
  titleOf,
} from "../state";
import { turnsOf } from "../turns";
import { usageOf } from "../usage";
import { WORDING } from "../wording";
import { grantLabel } from "./card";
import { arrivalLines, leftBehindIn } from "./environment-change";
import {
  banner,
  headline,
  isReachable,
  modelWaitOf,
  nameOf,
  outcomeLine,
  type Presence,
  relayLine,
  rowOf,
  serversOf,
  stillHeldBy,
} from "./status-lines";
import { abandonedSteps } from "./takeover";
import { commandHome, wayHome } from "./way-home";

const iso = (at: number): string => new Date(at).toISOString();

export function viewOf(state: TaskState, presence: Presence, now: number, steps = state.steps) {
  const { root, trust, term } = state;
  const words = WORDING[state.language];
  const name = (key: string) => nameOf(presence, key);
  const environment = term.environment?.body;
  const read = state.fileReceipts.flatMap(({ body }) => body?.read ?? []);
  const [running] = runningSteps(state);
  const answer = state.main.modelsTurn ? undefined : lastReply(state.main)?.record.body;
  const home = wayHome(state, presence);
  return {
    id: state.id,
    goal: root.body?.goal ?? words.deleted,
    expect: root.body?.expect ?? null,
    status: statusOf(state),
    headline: headline(state, presence),
    notice: banner(state) ?? null,
    language: state.language,
    user: root.body?.user ?? null,
    agent:
      isCommand(state) || isReminder(state)
        ? null
        : { name: root.body?.agent ?? "baton", model: modelOf(state) ?? null },
    route: routeView(state),
    modelWait: modelWaitOf(rowOf(state), presence) ?? null,
    usage: isCommand(state) || isReminder(state) || root.body?.agent ? null : usageOf(state),
    schedule: scheduleOf(root)?.id ?? null,
    startedOn: name(speakerOf(root)),
    relayed: relayLine(state, root, presence) ?? null,
    owner: name(term.owner),
    reachable: isReachable(presence, term.owner),
    workspace: environment?.workspace ?? root.body?.folder ?? null,
    worktree: environment?.worktree ?? null,
    repository: environment?.repository ?? null,
    branch: branchOf(state) ?? null,
    environment: environment
      ? { system: environment.system, account: environment.account, sandbox: environment.sandbox }
      : null,
    temporary: environment?.temporary ?? null,
    servers: serversOf(state, presence),
    tools: environment?.tools ?? [],
    missingTools: environment?.faults ?? [],
    mode: modeOf(trust, now),
    readOnly: trust.readOnly,
    forbid: trust.forbid,
    private: root.ctl.private,
    grants: liveGrants(trust, now).map(({ boundary, from }) => {
      return {
        boundary,
        covers: grantLabel(boundary, state.language),
        device: name(giverOf(from)),
        at: iso(from.at),
        standing: from.kind === "standing",
      };
    }),
    currentStep: running ? titleOf(running) : null,
    checklist: checklistOf(state),
    asks: openAsks(state).map((ask) => askView(state, ask, name)),
    runs: [...state.runs.values()].map(runView),
    steps: steps.map((step) => stepView(state, step, name)),
    inputs: [...state.inputs.values()]
      .filter(({ source }) => source.body !== null)
      .map((input) => ({
        id: input.id,
        text: textOf(input),
        state: input.state,
        device: name(speakerOf(input.source)),
        relayed: relayLine(state, input.latest, presence) ?? null,
        attachments: attachmentsOf(input.source),
      })),
    turns: turnsOf(state).map((turn, at) => ({ number: at + 1, ...turn })),
    files: [...new Map(read.map((file) => [file.path, file])).values()],
    artifacts: artifactsOf(state),
    answer: answer?.text ?? null,
    reasoning: answer?.reasoning ?? null,
    terms: state.terms.map(({ opened, owner }) => ({ owner: name(owner), by: opened.kind, at: iso(opened.at) })),
    compacting: !!state.compacting,
    forkOf: root.body?.fork?.task ?? null,
    forks: state.timeline.flatMap((item) =>
      item.kind === "event" && item.record.kind === "forked" ? item.record.ctl : [],
    ),
    leftBehind: leftBehindIn(state),
    arrival: arrivalLines(state),
    standby: state.standby ? name(state.standby) : null,
    follows: state.lease?.phase === "begun",
    followed: home?.line ?? null,
    bringBack: home?.back ? commandHome(state.id, home.back) : null,
    suspended: suspendedGrants(trust).map(({ boundary }) => boundary),
    frozen: state.frozen,
    abandoned: abandonedSteps(state).map((step) => ({ ...step, device: name(step.device) })),
    deleted: state.redactions.map((redact) => ({
      what: redact.ctl.what,
      afterDays: redact.ctl.days,
      heldBy: stillHeldBy(state, redact, presence),
    })),
    createdAt: iso(root.at),
    updatedAt: iso(state.updatedAt),
  };
}
export type TaskView = ReturnType<typeof viewOf>;

function routeView(state: TaskState) {
  const { hosts, fallback = [], summary = null } = routeOf(state) ?? {};
  return hosts ? { hosts, fallback, summary, effort: effortOf(state) ?? null } : null;
}

export function askView(state: TaskState, ask: Ask, name: (key: string) => string) {
  const { ctl, author, body } = ask.record;
  return {
    id: ask.id,
    run: ask.call.run.id,
    chain: lineageOf(ask.call.run).map((run) => run.id),
    tool: ctl.tool,
    device: name(author),
    boundary: ctl.boundary,
    also: ctl.also ?? [],
    grantable: ctl.grantable,
    expires: ctl.expires === null ? null : iso(ctl.expires),
    card: body?.card ?? null,
    answer: answerCommand(state, ask),
  };
}

export function runView({ id, parent, opened, closed }: Run) {
  return {
    id,
    parent: parent?.id ?? null,
    prompt: opened?.body?.prompt ?? null,
    scope: opened?.ctl.scope ?? null,
    profile: opened?.body?.profile ?? null,
    agent: opened?.body?.agent ?? null,
    outcome: closed?.ctl.outcome ?? (opened ? "running" : null),
  };
}

function stepView(state: TaskState, step: Step, name: (key: string) => string) {
  const { intent, receipt, call } = step;
  const decision = step.outcome === "denied" || intent?.ctl.warrant.by === "ask" ? call.ask?.decision : undefined;
  return {
    id: step.id,
    run: call.run.id,
    tool: step.tool,
    device: name(step.device),
    outcome: step.outcome,
    outcomeText: outcomeLine(state, step),
    title: titleOf(step),
    ran: intent !== undefined,
    reported: !!intent?.ctl.reported,
    unfinished: !!receipt?.ctl.unfinished,
    allowedBy: intent?.ctl.warrant.by ?? null,
    decidedOn: decision ? name(speakerOf(decision)) : null,
    exit: receipt?.ctl.exit ?? null,
    output: (receipt ?? step.interrupted)?.body?.output ?? null,
  };
}
