/** A task's details screen: its facts, grants and artifacts, handoff and deletion. */

import { useState } from "preact/hooks";
import type { Task } from "../../agent/device/loaded-task";
import { type Command, handoffAgain, parseLine } from "../../task/commands";
import { plain } from "../../task/plain";
import { Erasable } from "../../task/records";
import { isCommand, isForgotten, runningSteps } from "../../task/state";
import { modelFacts } from "../../task/view/model-lines";
import { constraintsOf, nameOf } from "../../task/view/status-lines";
import { viewOf } from "../../task/view/view";
import { WORDING } from "../../task/wording";
import { REVERTED_WORDING } from "../../task/wording/reverted";
import { SANDBOX_WORDING } from "../../task/wording/sandbox";
import { StoredFile } from "../components/files";
import { useAction, usePhone } from "../components/hooks";
import { ConfirmedAction, Fact, Group, RouteLink, Screen, Segments, TextDialog } from "../components/layout";
import { useSaved } from "../components/saved";
import { draftKey } from "../platform/database";
import { Declined } from "../task/declined";
import { HandoffAction } from "../task/handoff-dialog";
import { Deletions, Notices } from "../task/notices";
import type { TaskProps } from "../task/props";
import { usePickers } from "../use-pickers";
import { labels, language, shownState, timeOf } from "../wording";
import { MODES, modeText } from "./new-task";

const PAGE_ARTIFACTS = 20;

export function Details({ task }: { task: Task }) {
  const phone = usePhone();
  const [, act] = useAction();
  const [most, setMost] = useState(PAGE_ARTIFACTS);
  const { pickers, open, close } = usePickers();
  const runtime = phone.hostLoader.runtime;
  const state = shownState(task);
  const presence = phone.device.presence();
  const words = WORDING[state.language];
  const sandboxWords = SANDBOX_WORDING[state.language];
  const [isGranting, setGranting] = useState(false);
  const [grant = "", saveGrant] = useSaved(`${draftKey(task.id)} grant`);
  // The steps are not shown here, and wording ten thousand of them takes time.
  const view = viewOf({ ...state, steps: [] }, presence, Date.now());
  const exists = !isForgotten(state);
  const steers = exists && phone.maySteer(state.term.owner) && !state.frozen;
  const send = (command: Command) => phone.send(task.id, command);
  return (
    <Screen title={labels.details} parent={{ screen: "task", task: task.id }}>
      <div class="page">
        {exists && (
          <Group>
            <p class="row goal">{plain(view.goal)}</p>
            <Fact label={labels.expected} value={view.expect} />
            <Fact label={labels.constraints} value={constraintsOf(state).join(", ")} />
            <Fact label={labels.status} value={view.headline} />
            <Fact label={labels.currentStep} value={view.currentStep} />
            <Fact label={words.label.device} value={view.owner} />
            <Fact label={labels.folder} value={view.workspace} />
            <Fact label={labels.repository} value={view.repository} />
            <Fact label={labels.branch} value={view.branch} />
            <Fact
              label={labels.agent}
              value={view.agent && [view.agent.name, view.agent.model].filter(Boolean).join(" · ")}
            />
            {modelFacts(view, language).map(([label, value]) => (
              <Fact key={label} label={label} value={value} />
            ))}
            <Fact label={labels.sandbox} value={view.environment && (view.environment.sandbox ?? labels.none)} />
            <Fact
              label={sandboxWords.temporary}
              value={view.temporary && sandboxWords.keptFor(view.temporary.folder, view.temporary.days)}
            />
            <Fact label={words.move.standby} value={view.standby} />
            <Fact label={labels.began} value={`${view.startedOn} · ${view.user} · ${timeOf(state.root.at)}`} />
            <Fact label={labels.lastUpdate} value={timeOf(state.updatedAt)} />
          </Group>
        )}
        {exists && (
          <Group title={labels.trust} note={modeText(view.mode)}>
            {steers ? (
              <Segments
                label={labels.mode}
                options={MODES.map((mode) => [mode, words.mode[mode]])}
                value={view.mode}
                choose={(mode) => act(() => send({ kind: "mode", mode }))}
              />
            ) : (
              <Fact label={labels.mode} value={words.mode[view.mode]} />
            )}
            {view.grants.map(({ boundary, covers, device, standing }) => (
              <div key={boundary} class="row">
                <div class="stacked">
                  <span>{plain(words.grants(covers))}</span>
                  <small>{standing ? sandboxWords.standing(device, boundary) : words.event.task(device)}</small>
                </div>
                {steers && (
                  <button
                    type="button"
                    class="button small"
                    onClick={() => act(() => send({ kind: "ungrant", boundary }))}
                  >
                    {labels.withdraw}
                  </button>
                )}
              </div>
            ))}
            {steers && (
              <button type="button" class="row action" onClick={() => setGranting(true)}>
                {labels.addGrant}
              </button>
            )}
            {isGranting && (
              <TextDialog
                title={labels.addGrant}
                text={grant}
                setText={saveGrant}
                yes={labels.confirm}
                submit={(text) => send(parseLine(`/allow ${text}`)).then(() => saveGrant(""))}
                close={() => setGranting(false)}
              >
                <code>network:HOST, secret:.env, env:NAME, push:BRANCH, write:FOLDER</code>
              </TextDialog>
            )}
            {steers && view.servers.length > 0 && view.status === "done" && (
              <button type="button" class="row action" onClick={() => act(() => send({ kind: "stop" }))}>
                {sandboxWords.stopServers}
              </button>
            )}
            {steers && !view.readOnly && (
              <ConfirmedAction
                safe
                label={labels.makeReadOnly}
                text={labels.makeReadOnlyText}
                yes={labels.confirm}
                action={() => send({ kind: "restrict", readOnly: true, forbid: [] })}
              />
            )}
          </Group>
        )}
        {view.artifacts.length > 0 && (
          <Group title={labels.artifacts}>
            {view.artifacts.slice(-most).map((file) => (
              <StoredFile key={file.name} task={task.id} file={file} look="row" />
            ))}
            {view.artifacts.length > most && (
              <button type="button" class="row action" onClick={() => setMost(most * 4)}>
                {labels.showMore}
              </button>
            )}
          </Group>
        )}
        {view.abandoned.length > 0 && (
          <Group title={labels.abandoned}>
            {view.abandoned.map(({ device, title, outcome }, index) => (
              <Fact key={index} label={device} value={`${title} (${words.outcome[outcome]})`} />
            ))}
          </Group>
        )}
        {exists && (
          <Group>
            {state.term.owner === phone.device.key && runtime && (
              <button type="button" class="row action" onClick={open}>
                {labels.filesHere}
              </button>
            )}
            {steers && !isCommand(state) && <Handoff state={state} presence={presence} />}
            <RouteLink to={{ screen: "changes", task: task.id }} class="row action">
              {REVERTED_WORDING[state.language].changes}
            </RouteLink>
            <RouteLink to={{ screen: "recovery", task: task.id }} class="row action">
              {labels.recovery}
            </RouteLink>
          </Group>
        )}
        {(steers || state.redactions.length > 0) && (
          <Group>
            <Deletions state={state} presence={presence} />
            {steers &&
              Erasable.options.map((what) => (
                <ConfirmedAction
                  key={what}
                  label={labels.forget[what]}
                  text={labels.forgetText[what]}
                  yes={labels.delete}
                  action={() => send({ kind: "forget", what })}
                />
              ))}
          </Group>
        )}
      </div>
      {pickers && runtime && <pickers.FilesHere state={state} runtime={runtime} close={close} />}
      <Notices task={task} />
    </Screen>
  );
}

function Handoff({ state, presence }: TaskProps) {
  const phone = usePhone();
  const [, act] = useAction();
  const row = (label: string, command: Command) => (
    <button type="button" class="row action" onClick={() => act(() => phone.send(state.id, command))}>
      {label}
    </button>
  );
  if (state.handoff) {
    return (
      <>
        {runningSteps(state).length > 0 && row(labels.moveNow, handoffAgain(state.handoff, { now: true }))}
        {state.handoff.phase !== "released" && row(labels.stay(nameOf(presence, state.term.owner)), { kind: "stay" })}
      </>
    );
  }
  const targets = presence.devices.filter(
    ({ key, kind, standing }) => kind === "computer" && key !== state.term.owner && standing !== "revoked",
  );
  return (
    <>
      <Declined state={state} />
      {targets.map(({ key, name }) => (
        <HandoffAction key={key} state={state} to={key} name={name} />
      ))}
    </>
  );
}
