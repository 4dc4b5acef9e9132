/** A task's main screen: its timeline, live output, open card and message field. */

import { useRef, useState } from "preact/hooks";
import type { Task } from "../../agent/device/loaded-task";
import { reasoningOf } from "../../task/messages/live";
import { oneLine, plain } from "../../task/plain";
import { isPlan } from "../../task/plan";
import { isReminder } from "../../task/scheduled-run";
import { isCommand, isForgotten, openAsks, runningSteps, statusOf, unknownSteps } from "../../task/state";
import {
  briefStatus,
  headline,
  isReachable,
  modelWaitLine,
  modelWaitNotes,
  modelWaitOf,
  nameOf,
  rowOf,
} from "../../task/view/status-lines";
import { WORDING } from "../../task/wording";
import { Code } from "../components/code";
import { useAction, usePhone, useSignal } from "../components/hooks";
import { Icon, IconButton } from "../components/icon";
import { Group, RouteLink, Screen } from "../components/layout";
import { Markdown } from "../components/markdown";
import { Scrollable } from "../components/scrollable";
import { Status } from "../components/status";
import { VirtualList } from "../components/virtual-list";
import { labels, shownState, timeOf } from "../wording";
import { phoneBanner } from "./advice";
import { AskCard } from "./ask";
import { Composer } from "./composer";
import { ContinueHere } from "./continue-here";
import { FailedHandoff } from "./declined";
import { Followed } from "./followed";
import { UnusedInputs } from "./inputs";
import { Deletions, isPending, Notices } from "./notices";
import { OwnerPanel } from "./owner-panel";
import { Interrupt, PlanDock, Progress } from "./planning";
import type { TaskProps } from "./props";
import { Reasoning } from "./reasoning";
import { Review } from "./review";
import { Goal, TimelineItem } from "./timeline";

const LIVE_LINES = 40;
/** How far from the end the user must be for the button that goes back to it. */
const FAR_PX = 600;

export function Conversation({ task }: { task: Task }) {
  const phone = usePhone();
  const scroller = useRef<HTMLDivElement>(null);
  const [isFar, setFar] = useState(false);
  const [chosen, choose] = useState<string>();
  const state = shownState(task);
  const presence = phone.device.presence();
  const taskProps = { state, presence };
  const { owner } = state.term;
  const asks = openAsks(state);
  const ask = asks.find(({ id }) => id === chosen) ?? asks[0];
  const place = ask ? asks.indexOf(ask) : 0;
  const runtime = owner === phone.device.key && !state.frozen ? phone.hostLoader.runtime : undefined;
  const toEnd = () => scroller.current?.scrollTo({ top: 0 });
  const title = oneLine(state.root.body?.goal ?? WORDING[state.language].deleted, 200);

  if (isForgotten(state))
    return (
      <Screen title={title} parent={{ screen: "list" }}>
        <div class="page">
          <Group>
            <Deletions {...taskProps} />
          </Group>
        </div>
      </Screen>
    );

  const row = rowOf(state);
  const isWaiting = state.phase === "active" && modelWaitOf(row, presence);
  const line = isWaiting ? briefStatus(row, presence) : headline(state, presence);
  const name = nameOf(presence, owner);
  const subtitle = (
    <p role="status">
      <Status task={row} presence={presence} line={line} />
      {!line.includes(name) && <span> · {name}</span>}
    </p>
  );
  return (
    <Screen title={title} subtitle={subtitle} parent={{ screen: "list" }} actions={<Controls {...taskProps} />}>
      <Progress state={state} />
      <div class="story">
        <div
          class="scroller"
          ref={scroller}
          onScroll={({ currentTarget }) => setFar(currentTarget.scrollTop < -FAR_PX)}
        >
          <div class="timeline">
            <Goal {...taskProps} />
            <VirtualList
              count={state.timeline.length}
              draw={(index) => <TimelineItem key={index} index={index} {...taskProps} />}
            />
            <LiveReasoning {...taskProps} />
            <LiveOutput {...taskProps} />
            <Review state={state} />
            <UnusedInputs {...taskProps} />
            <Interrupt state={state} />
            {!ask && <ContinueHere {...taskProps} />}
          </div>
        </div>
        {isFar && <IconButton icon="down" class="to-end" label={labels.toLatest} onClick={toEnd} />}
      </div>
      <Scrollable class="notices">
        <ModelWait {...taskProps} />
        <Stalled {...taskProps} />
        <Followed {...taskProps} />
        <Notices task={task} />
        <FailedHandoff state={state} />
      </Scrollable>
      {runtime && <OwnerPanel state={state} runtime={runtime} />}
      {ask && !state.frozen && isPlan(ask) && <PlanDock key={ask.id} state={state} ask={ask} />}
      {ask && !state.frozen && !isPlan(ask) && (
        <AskCard key={ask.id} task={task} ask={ask} footer={<ContinueHere {...taskProps} />}>
          {asks.length > 1 && (
            <div class="pager">
              {labels.askOf(place + 1, asks.length)}
              <button type="button" class="button small" onClick={() => choose(asks[(place + 1) % asks.length]?.id)}>
                {labels.nextAsk}
              </button>
            </div>
          )}
        </AskCard>
      )}
      {!phone.maySteer(owner) ? (
        <p class="strip">{labels.viewOnly}</p>
      ) : (
        !isCommand(state) &&
        !isReminder(state) &&
        !state.frozen && <Composer state={state} shown={ask} onSent={toEnd} />
      )}
    </Screen>
  );
}

function Controls({ state }: TaskProps) {
  const phone = usePhone();
  const [busy, act] = useAction();
  const { phase } = state;
  const resumes = phase === "stopped" || phase === "paused" || (phase === "failed" && !isCommand(state));
  const kind = resumes ? "resume" : phase === "done" || phase === "failed" ? undefined : "stop";
  return (
    <>
      {kind && phone.maySteer(state.term.owner) && !state.frozen && (
        <button
          key={kind}
          type="button"
          class={`button small ${resumes ? "" : "danger"}`}
          disabled={busy || phase === "stopping" || isPending(state, kind)}
          onClick={() => act(() => phone.send(state.id, { kind }))}
        >
          {labels[kind]}
        </button>
      )}
      <RouteLink to={{ screen: "details", task: state.id }} class="round" aria-label={labels.details}>
        <Icon name="more" />
      </RouteLink>
    </>
  );
}

function LiveReasoning({ state }: TaskProps) {
  const { device } = usePhone();
  useSignal(device.streamed);
  const live = device.live.get(state.id);
  return <Reasoning text={reasoningOf(live)} isStreaming={live?.source === "reasoning"} />;
}

function LiveOutput({ state, presence }: TaskProps) {
  const { device } = usePhone();
  useSignal(device.streamed);
  const live = device.live.get(state.id);
  const running = runningSteps(state);
  const reachable = isReachable(presence, state.term.owner);
  if (live?.source === "progress") return <Code text={live.text} />;
  if (!live?.text || (live.source !== "model" && !running.some(({ id }) => id === live.after)))
    return reachable && running.length === 0 && statusOf(state) === "running" ? <div class="thinking" /> : null;
  return (
    <div class="live">
      {live.source === "model" ? (
        <Markdown text={live.text} />
      ) : (
        <Code text={plain(live.text).trimEnd().split("\n").slice(-LIVE_LINES).join("\n")} />
      )}
    </div>
  );
}

function ModelWait({ state, presence }: TaskProps) {
  const wait = modelWaitOf(rowOf(state), presence);
  if (!wait) return null;
  const lines = [modelWaitLine(wait, state.language), ...modelWaitNotes(wait, state.language)];
  return (
    <div class="strip warning model-wait" role="status">
      <p>{plain(lines.join("\n"))}</p>
    </div>
  );
}

/** Says why the task is not going on, and links to the recovery screen. */
function Stalled({ state, presence }: TaskProps) {
  const { device } = usePhone();
  const status = statusOf(state);
  const isOver = status === "done" || status === "stopped" || status === "failed";
  const isCutOff = !isOver && !isReachable(presence, state.term.owner);
  const isStuck = status === "paused" || status === "failed" || unknownSteps(state).length > 0;
  if (!isCutOff && !isStuck) return null;
  const { owner } = state.term;
  if (device.roster.standing(owner) === "unpaired")
    return (
      <p class="strip warning">
        {WORDING[state.language].move.allowThere(nameOf(presence, owner), device.key.slice(0, 8))}
      </p>
    );
  const heard = Math.max(device.live.get(state.id)?.at ?? 0, state.trust.activeAt);
  const reason = isStuck
    ? (phoneBanner(state) ?? WORDING[state.language].status[status])
    : labels.lastOutput(timeOf(heard));
  return (
    <div class={isStuck ? "strip warning" : "strip"}>
      <p>{plain(reason)}</p>
      <RouteLink to={{ screen: "recovery", task: state.id }} class="button small">
        {labels.recover}
      </RouteLink>
    </div>
  );
}
