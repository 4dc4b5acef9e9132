/** A handoff that did not happen: why, and the choices that would get past that. */
import { useState } from "preact/hooks";
import { handoffAgain } from "../../task/commands";
import { plain, visible } from "../../task/plain";
import { ConflictChoice } from "../../task/records";
import type { TaskState } from "../../task/state";
import { failedHandoff } from "../../task/view/summary";
import { AGENT_WORDING } from "../../task/wording/model";
import { REVERTED_WORDING } from "../../task/wording/reverted";
import { usePhone } from "../components/hooks";
import { IconButton } from "../components/icon";
import { ConfirmedAction } from "../components/layout";
import { labels, language } from "../wording";
import { failureOf } from "./advice";
import { useDismissed } from "./notices";

/** Stays on the task's screen until the user has tried again, gone on with the task, or dismissed it. */
export function FailedHandoff({ state }: { state: TaskState }) {
  const phone = usePhone();
  const [isDismissed, dismiss] = useDismissed();
  const failed = failedHandoff(state);
  if (!failed || isDismissed(failed.request.hash)) return null;
  const conflicts = failed.answer?.kind === "decline" ? failed.answer.body?.conflicts : undefined;
  return (
    <>
      <div class="strip warning" role="alert">
        <div class="stacked">
          <strong>{labels.notMoved(phone.device.roster.name(failed.request.ctl.to))}</strong>
          <p>{conflicts ? visible(labels.bothChanged(conflicts.join(", "))) : plain(failureOf(failed))}</p>
        </div>
        <IconButton icon="close" label={labels.dismiss} onClick={() => dismiss([failed.request.hash])} />
      </div>
      {phone.maySteer(state.term.owner) && (
        <div class="rows settling">
          <Declined state={state} />
        </div>
      )}
    </>
  );
}

export function Declined({ state }: { state: TaskState }) {
  const phone = usePhone();
  const [each, setEach] = useState<Record<string, ConflictChoice>>({});
  const last = state.handoffs.at(-1);
  if (last?.answer?.kind !== "decline" || last.request.ctl.term !== state.term.opened.hash) return null;
  const { conflicts, model, overridable, shown = "" } = last.answer.body ?? {};
  const { ctl } = last.request;
  const target = phone.device.roster.name(ctl.to);
  if (model)
    return (
      <ConfirmedAction
        safe
        label={plain(AGENT_WORDING[language].useOwnModel(model, target))}
        text={plain(shown)}
        yes={labels.confirm}
        action={() => phone.send(state.id, handoffAgain(last, { model }))}
      />
    );
  if (overridable)
    return (
      <ConfirmedAction
        label={labels.handOffAnyway(target)}
        text={plain(failureOf(last))}
        yes={labels.confirm}
        action={() => phone.send(state.id, handoffAgain(last, { anyway: true }))}
      />
    );
  if (!conflicts) return null;
  // A phone merges nothing.
  const choices = ConflictChoice.options.slice(0, ctl.to === phone.device.key ? 2 : undefined);
  return (
    <>
      {choices.map((choice) => (
        <ConfirmedAction
          key={choice}
          safe={choice !== "take"}
          label={labels.conflicts[choice](target)}
          text={labels.conflictsText(conflicts.join(", "))}
          yes={labels.confirm}
          action={() => phone.send(state.id, handoffAgain(last, { conflicts: choice }))}
        />
      ))}
      {conflicts.length > 1 && (
        <ConfirmedAction
          label={REVERTED_WORDING[language].eachFile}
          text={labels.conflictsText(conflicts.join(", "))}
          yes={labels.confirm}
          action={() => {
            const chosen = Object.fromEntries(conflicts.map((path) => [path, each[path] ?? "keep"]));
            return phone.send(state.id, handoffAgain(last, { choices: chosen }));
          }}
        >
          {conflicts.map((path) => (
            <label key={path} class="stacked">
              {visible(path)}
              <select
                class="field"
                value={each[path] ?? "keep"}
                onChange={({ currentTarget }) =>
                  setEach({ ...each, [path]: ConflictChoice.parse(currentTarget.value) })
                }
              >
                {choices.map((choice) => (
                  <option key={choice} value={choice}>
                    {labels.conflicts[choice](target)}
                  </option>
                ))}
              </select>
            </label>
          ))}
        </ConfirmedAction>
      )}
    </>
  );
}
