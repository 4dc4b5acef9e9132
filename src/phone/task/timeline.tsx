/** Draws the items of a task's timeline: the goal, replies, steps, past asks and events. */

import { useState } from "preact/hooks";
import { changesOf } from "../../task/changes";
import { isQuietHook } from "../../task/hooks";
import { oneLine, plain, visible } from "../../task/plain";
import { isDecidedPlan, isPlan } from "../../task/plan";
import type { Rec } from "../../task/records";
import { speakerOf } from "../../task/records";
import {
  type Ask,
  attachmentsOf,
  folderOf,
  type Item,
  runOf,
  type Step,
  screenshotsOf,
  titleOf,
} from "../../task/state";
import { traitsOf } from "../../task/step-traits";
import { showCard } from "../../task/view/card";
import { listed } from "../../task/view/environment-change";
import { fallbackLine } from "../../task/view/model-lines";
import { constraintsOf, nameOf, outcomeLine, relayLine, runLine } from "../../task/view/status-lines";
import { WORDING } from "../../task/wording";
import { Code } from "../components/code";
import { StoredFile } from "../components/files";
import { usePhone } from "../components/hooks";
import { Icon, type IconName } from "../components/icon";
import { RouteLink } from "../components/layout";
import { Markdown } from "../components/markdown";
import { inWorkspace, labels, timeOf } from "../wording";
import { phoneEventLine } from "./advice";
import { CardBody } from "./ask";
import { Message } from "./inputs";
import { PastPlan } from "./planning";
import type { TaskProps } from "./props";
import { Reasoning } from "./reasoning";

const OUTCOME_ICONS: Record<Step["outcome"], IconName> = {
  ok: "check",
  running: "working",
  failed: "close",
  denied: "barred",
  cancelled: "barred",
  unknown: "alert",
};

export function Goal({ state, presence }: TaskProps) {
  const { root } = state;
  const limits = constraintsOf(state, root.ctl);
  const relayed = relayLine(state, root, presence);
  return (
    <>
      <p class="event">
        {plain(labels.startedOn(nameOf(presence, speakerOf(root)), root.body?.user ?? ""))}{" "}
        <time>{timeOf(root.at)}</time>
      </p>
      <div class={relayed ? "message relayed" : "message"}>
        <div class="bubble">{plain(root.body?.goal ?? WORDING[state.language].deleted)}</div>
        {attachmentsOf(root).map((file) => (
          <StoredFile key={file.hash} task={state.id} file={file} look="chip" />
        ))}
        {relayed && <p class="meta">{plain(relayed)}</p>}
        {root.body?.expect && <p class="meta">{`${labels.expected}: ${plain(root.body.expect)}`}</p>}
        {limits.length > 0 && <p class="meta">{plain(limits.join(" · "))}</p>}
      </div>
    </>
  );
}

/** A sub-agent's items are indented, and labelled with its prompt wherever the item before is another run's. */
export function TimelineItem({ index, state, presence }: TaskProps & { index: number }) {
  const item = state.timeline[index];
  const run = item && runOf(state, item);
  const content = <Content item={item} state={state} presence={presence} />;
  if (!run?.opened || !item || !isShown(item)) return content;
  let before = index - 1;
  while (!isShown(state.timeline[before])) before--;
  const previous = state.timeline[before];
  const isNamed = item.kind === "run" || !previous || runOf(state, previous) !== run;
  return (
    <div class="delegated" style={{ "--depth": run.depth }}>
      {isNamed && <p class="meta">{plain(`↳ ${oneLine(run.opened.body?.prompt ?? run.id, 60)}`)}</p>}
      {content}
    </div>
  );
}

/** An open ask is in the dock, and a reply with no words or reasoning shows only as its steps. */
const isShown = (item: Item | undefined): boolean =>
  item?.kind === "reply"
    ? !!(item.record.body?.text || item.record.body?.reasoning)
    : item?.kind === "step"
      ? !isQuietHook(item.step) && !isDecidedPlan(item.step)
      : item?.kind !== "ask" || item.ask.state !== "open";

function Content({ item, state, presence }: TaskProps & { item: Item | undefined }) {
  switch (item?.kind) {
    case "input":
      return <Message state={state} presence={presence} input={item.input} />;
    case "reply":
      return <Reply state={state} record={item.record} />;
    case "ask":
      if (isPlan(item.ask)) return <PastPlan ask={item.ask} />;
      return item.ask.state === "open" ? null : <PastAsk state={state} ask={item.ask} />;
    case "step":
      return isShown(item) ? <StepRow state={state} presence={presence} step={item.step} /> : null;
    case "run":
      return <p class="event">{plain(runLine(state, item.run))}</p>;
    case "event": {
      const line = phoneEventLine(state, item.record, presence);
      return line ? (
        <p class={line.includes("\n") ? "event long" : "event"}>
          {plain(line)} <time>{timeOf(item.record.at)}</time>
        </p>
      ) : null;
    }
    default:
      return null;
  }
}

function Reply({ state, record }: Pick<TaskProps, "state"> & { record: Rec<"reply"> }) {
  const { text, reasoning } = record.body ?? {};
  const fallback = fallbackLine(state, record);
  return (
    <>
      {fallback && <p class="event">{plain(fallback)}</p>}
      <Reasoning text={reasoning} />
      {text && <Markdown text={text} />}
    </>
  );
}

/** What was shown when the user decided. */
function PastAsk({ state, ask }: Pick<TaskProps, "state"> & { ask: Ask }) {
  const [open, setOpen] = useState(false);
  const card = ask.record.body?.card;
  if (!card) return null;
  if (ask.record.ctl.boundary === null) return <Markdown text={card.action} />;
  const shown = showCard(card);
  const subject = inWorkspace((card.format === "diff" && card.target) || card.action, folderOf(state));
  return (
    <div class="step past">
      <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
        <span class="stacked">
          <span class="title">{shown.title}</span>
          {!open && <code class="title">{visible(oneLine(subject, 120))}</code>}
        </span>
        {ask.state === "void" && <small>{labels.voided}</small>}
        <Icon name="down" />
      </button>
      {open && <CardBody card={shown} />}
    </div>
  );
}

export function StepRow({ step, state, presence, opened = false }: TaskProps & { step: Step; opened?: boolean }) {
  const [open, setOpen] = useState(opened);
  const { outcome, receipt, intent } = step;
  const brief = inWorkspace(titleOf(step), state.term.environment?.body?.workspace);
  const title = `${traitsOf(step).runsCommand ? "" : `${step.tool} `}${open ? titleOf(step) : oneLine(brief, 120)}`;
  // While its device is offline, it is not known whether the step still runs.
  const unseen = outcome === "running" && !presence.devices.some(({ key, online }) => key === step.device && online);
  const line = unseen ? labels.unconfirmed : outcomeLine(state, step);
  const streamed = usePhone().device.live.get(state.id);
  const lastPrinted = unseen && streamed?.after === step.id ? streamed.text : step.interrupted?.body?.output;
  const facts = () => [
    nameOf(presence, step.device),
    timeOf((intent ?? receipt ?? step.call.reply).at),
    ...(receipt?.ctl.exit === undefined ? [] : [labels.exit(receipt.ctl.exit)]),
    ...(intent ? [labels.warrant[intent.ctl.warrant.by]] : []),
  ];
  return (
    <div class={`step ${unseen ? "unknown" : outcome}`}>
      <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={unseen ? "alert" : OUTCOME_ICONS[outcome]} />
        <code class="title">{visible(title)}</code>
        <small>{line}</small>
      </button>
      {screenshotsOf(receipt).map((file) => (
        <StoredFile key={file.hash} task={state.id} file={file} look="chip" />
      ))}
      {open && (
        <div class="inside">
          {receipt?.body?.output && <Code text={plain(receipt.body.output)} diff={step.tool === "edit"} />}
          {lastPrinted && (
            <>
              <p class="meta">{labels.lastPrinted}</p>
              <Code text={plain(lastPrinted)} />
            </>
          )}
          <StepChanges task={state.id} step={step} />
          <p class="meta">{plain(facts().join(" · "))}</p>
        </div>
      )}
    </div>
  );
}

function StepChanges({ task, step }: { task: string; step: Step }) {
  const paths = changesOf(step).map(({ path }) => path);
  if (paths.length === 0) return null;
  return (
    <RouteLink to={{ screen: "changes", task, step: step.id }} class="stacked review-changes">
      <strong>{labels.seeChanges(paths.length)}</strong>
      <small>{visible(listed(paths))}</small>
    </RouteLink>
  );
}
