/** The choices after a handoff that stopped because both sides had changed a file. */
import { ConflictChoice } from "../../task/records";
import type { TaskState } from "../../task/state";
import { usePhone } from "../hooks";
import { Confirmed } from "../parts/frame";
import { say } from "../wording";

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
        <Confirmed
          key={choice}
          safe={choice !== "take"}
          label={say.conflicts[choice](phone.device.roster.name(ctl.to))}
          text={say.conflictsText(conflicts.join(", "))}
          yes={say.confirm}
          action={() => phone.send(state.id, { kind: "handoff", ...body, to: ctl.to, conflicts: choice })}
        />
      ))}
    </>
  );
}
