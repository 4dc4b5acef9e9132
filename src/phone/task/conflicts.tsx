/** The choices after a handoff that stopped because both sides had changed a file. */
import { ConflictChoice } from "../../task/records";
import type { TaskState } from "../../task/state";
import { usePhone } from "../components/hooks";
import { ConfirmedAction } from "../components/layout";
import { labels } from "../wording";

export function Conflicts({ state }: { state: TaskState }) {
  const phone = usePhone();
  const last = state.handoffs.at(-1);
  const conflicts = last?.answer?.kind === "decline" && last.answer.body?.conflicts;
  if (!conflicts || last.request.ctl.term !== state.term.opened.hash) return null;
  const { body, ctl } = last.request;
  // A phone merges nothing.
  const choices = ConflictChoice.options.slice(0, ctl.to === phone.device.key ? 2 : undefined);
  return (
    <>
      {choices.map((choice) => (
        <ConfirmedAction
          key={choice}
          safe={choice !== "take"}
          label={labels.conflicts[choice](phone.device.roster.name(ctl.to))}
          text={labels.conflictsText(conflicts.join(", "))}
          yes={labels.confirm}
          action={() => phone.send(state.id, { kind: "handoff", ...body, to: ctl.to, conflicts: choice })}
        />
      ))}
    </>
  );
}
