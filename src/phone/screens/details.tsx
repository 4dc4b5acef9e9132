/** All that is known about a task, and the controls that are needed less often. */
import { useState } from "preact/hooks";
import type { Task } from "../../agent/device/loaded-task";
import type { Command } from "../../task/commands";
import { plain } from "../../task/plain";
import { Erasable } from "../../task/records";
import { isCommand, isForgotten, runningSteps } from "../../task/state";
import { constraintsOf, nameOf } from "../../task/view/status-lines";
import { viewOf } from "../../task/view/view";
import { WORDING } from "../../task/wording";
import { useAction, usePhone } from "../hooks";
import { StoredFile } from "../parts/files";
import { Confirmed, Fact, Go, Group, Screen, Segments } from "../parts/frame";
import { Conflicts } from "../task/conflicts";
import { Deletions, Notices } from "../task/notices";
import type { Scene } from "../task/timeline";
import { say, timeOf } from "../wording";
import { MODES } from "./new-task";

const PAGE_ARTIFACTS = 20;

export function Details({ task }: { task: Task }) {
  const phone = usePhone();
  const [, act] = useAction();
  const [most, setMost] = useState(PAGE_ARTIFACTS);
  const [isPicking, setPicking] = useState(false);
  const own = phone.owning.loaded;
  const { state } = task;
  const presence = phone.device.presence();
  const words = WORDING[state.language];
  // The steps are not shown here, and wording ten thousand of them takes time.
  const view = viewOf({ ...state, steps: [] }, presence, Date.now());
  const exists = !isForgotten(state);
  const steers = exists && phone.maySteer(state.term.owner) && !state.frozen;
  const send = (command: Command) => phone.send(task.id, command);
  return (
    <Screen title={say.details} parent={{ screen: "task", task: task.id }}>
      <div class="page">
        {exists && (
          <Group>
            <p class="row goal">{plain(view.goal)}</p>
            <Fact label={say.expected} value={view.expect} />
            <Fact label={say.constraints} value={constraintsOf(state).join(", ")} />
            <Fact label={say.status} value={view.headline} />
            <Fact label={say.currentStep} value={view.currentStep} />
            <Fact label={words.label.device} value={view.owner} />
            <Fact label={say.folder} value={view.workspace} />
            <Fact label={say.repository} value={view.repository} />
            <Fact label={say.branch} value={view.branch} />
            <Fact
              label={say.agent}
              value={view.agent && [view.agent.name, view.agent.model].filter(Boolean).join(" · ")}
            />
            <Fact label={say.sandbox} value={view.environment && (view.environment.sandbox ?? say.none)} />
            <Fact label={words.move.standby} value={view.standby} />
            <Fact label={say.began} value={`${view.startedOn} · ${view.user} · ${timeOf(state.root.at)}`} />
            <Fact label={say.lastUpdate} value={timeOf(state.updatedAt)} />
          </Group>
        )}
        {exists && (
          <Group title={say.trust} note={say.modeText[view.mode]}>
            {steers ? (
              <Segments
                label={say.mode}
                options={MODES.map((mode) => [mode, words.mode[mode]])}
                value={view.mode}
                choose={(mode) => act(() => send({ kind: "mode", mode }))}
              />
            ) : (
              <Fact label={say.mode} value={words.mode[view.mode]} />
            )}
            {view.grants.map(({ boundary, covers, device }) => (
              <div key={boundary} class="row">
                <div class="stacked">
                  <span>{plain(words.grants(covers))}</span>
                  <small>{words.event.task(device)}</small>
                </div>
                {steers && (
                  <button
                    type="button"
                    class="button small"
                    onClick={() => act(() => send({ kind: "ungrant", boundary }))}
                  >
                    {say.withdraw}
                  </button>
                )}
              </div>
            ))}
            {steers && !view.readOnly && (
              <Confirmed
                safe
                label={say.makeReadOnly}
                text={say.makeReadOnlyText}
                yes={say.confirm}
                action={() => send({ kind: "restrict", readOnly: true, forbid: [] })}
              />
            )}
          </Group>
        )}
        {view.artifacts.length > 0 && (
          <Group title={say.artifacts}>
            {view.artifacts.slice(-most).map((file) => (
              <StoredFile key={file.name} task={task.id} file={file} look="row" />
            ))}
            {view.artifacts.length > most && (
              <button type="button" class="row action" onClick={() => setMost(most * 4)}>
                {say.showMore}
              </button>
            )}
          </Group>
        )}
        {view.abandoned.length > 0 && (
          <Group title={say.abandoned}>
            {view.abandoned.map(({ device, title, outcome }, index) => (
              <Fact key={index} label={device} value={`${title} (${words.outcome[outcome]})`} />
            ))}
          </Group>
        )}
        {exists && (
          <Group>
            {state.term.owner === phone.device.key && own && (
              <button type="button" class="row action" onClick={() => setPicking(true)}>
                {say.filesHere}
              </button>
            )}
            {steers && !isCommand(state) && <Handoff state={state} presence={presence} />}
            <Go to={{ screen: "recovery", task: task.id }} class="row action">
              {say.recovery}
            </Go>
          </Group>
        )}
        {(steers || state.redactions.length > 0) && (
          <Group>
            <Deletions state={state} presence={presence} />
            {steers &&
              Erasable.options.map((what) => (
                <Confirmed
                  key={what}
                  label={say.forget[what]}
                  text={say.forgetText[what]}
                  yes={say.delete}
                  action={() => send({ kind: "forget", what })}
                />
              ))}
          </Group>
        )}
      </div>
      {isPicking && own && <own.FilesHere state={state} runner={own.runner} close={() => setPicking(false)} />}
      <Notices task={task} />
    </Screen>
  );
}

function Handoff({ state, presence }: Scene) {
  const phone = usePhone();
  const [, act] = useAction();
  const row = (label: string, command: Command) => (
    <button type="button" class="row action" onClick={() => act(() => phone.send(state.id, command))}>
      {label}
    </button>
  );
  if (state.handoff) {
    const { ctl, body } = state.handoff.request;
    return (
      <>
        {runningSteps(state).length > 0 && row(say.moveNow, { kind: "handoff", ...body, to: ctl.to, now: true })}
        {state.handoff.phase !== "released" && row(say.stay(nameOf(presence, state.term.owner)), { kind: "stay" })}
      </>
    );
  }
  const targets = presence.devices.filter(
    ({ key, kind, standing }) => kind === "computer" && key !== state.term.owner && standing !== "revoked",
  );
  return (
    <>
      <Conflicts state={state} />
      {targets.map(({ key, name }) => (
        <Confirmed
          key={key}
          safe
          label={say.handOff(name)}
          text={say.handOffText(name)}
          yes={say.confirm}
          action={() => phone.send(state.id, { kind: "handoff", to: key })}
        />
      ))}
    </>
  );
}
