/** The choices after a handoff that was declined because both sides had changed a file, or for the task's model. */
import { plain } from "../../task/plain";
import { ConflictChoice } from "../../task/records";
import type { TaskState } from "../../task/state";
import { AGENT_WORDING } from "../../task/wording/model";
import { usePhone } from "../components/hooks";
import { ConfirmedAction } from "../components/layout";
import { labels, language } from "../wording";

export function Declined({ state }: { state: TaskState }) {
  const phone = usePhone();
  const last = state.handoffs.at(-1);
  if (last?.answer?.kind !== "decline" || last.request.ctl.term !== state.term.opened.hash) return null;
  const { conflicts, model, shown = "" } = last.answer.body ?? {};
  const { body, ctl } = last.request;
  const target = phone.device.roster.name(ctl.to);
  if (model)
    return (
      <ConfirmedAction
        safe
        label={plain(AGENT_WORDING[language].useOwnModel(model, target))}
        text={plain(shown)}
        yes={labels.confirm}
        action={() => phone.send(state.id, { kind: "handoff", ...body, to: ctl.to, model })}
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
          action={() => phone.send(state.id, { kind: "handoff", ...body, to: ctl.to, conflicts: choice })}
        />
      ))}
    </>
  );
}
