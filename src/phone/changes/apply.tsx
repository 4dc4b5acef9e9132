/** Merges a task's worktree into its project: shows what that will do, has conflicts settled, and does it on a second tap. */
import { useMemo, useState } from "preact/hooks";
import { awaitOwner } from "../../agent/device/await-owner";
import { askFiles } from "../../agent/device/file-calls";
import type { Task } from "../../agent/device/loaded-task";
import { settledWith } from "../../task/conflicts";
import { visible } from "../../task/plain";
import { type ApplyChoices, ConflictChoice } from "../../task/records";
import { previewLines } from "../../task/view/revert";
import { worktreeIn } from "../../task/view/worktree";
import { WORKTREE_WORDING } from "../../task/wording/worktree";
import { Code } from "../components/code";
import { useAction, useLoaded, usePhone } from "../components/hooks";
import { Dialog, Group } from "../components/layout";
import { labels, languageFor, shownState } from "../wording";

function ApplyDialog({ task, close }: { task: Task; close(): void }) {
  const { device } = usePhone();
  const [busy, act] = useAction();
  const state = shownState(task);
  const { language } = state;
  const words = WORKTREE_WORDING[language];
  const [saw] = useState(state.steps.at(-1)?.id ?? null);
  const [apply, setChoices] = useState<ApplyChoices>({});
  const revert = useMemo(() => ({ files: true, conversation: false, apply }), [apply]);
  const preview = () => askFiles(device, state, "preview-revert", { task: task.id, language, revert });
  const { value, error } = useLoaded(preview, [revert]);
  const conflicts = value?.conflicts ?? [];
  const isEmpty = value && value.files.length + value.kept.length + conflicts.length === 0;
  const send = async () => {
    const request = await device.request(task.id, { kind: "revert", revert, saw });
    await awaitOwner(device, task, request);
    // The folder has changed since the preview, which is shown again.
    if (task.state.reverts.find(({ ctl }) => ctl.request === request)?.body?.conflicts) setChoices({ ...apply });
    else close();
  };
  return (
    <Dialog title={words.apply} close={close}>
      {error && <p role="alert">{error}</p>}
      {isEmpty && <p>{words.nothing}</p>}
      {value && !isEmpty && <Code text={visible(previewLines(state, revert, value, language).join("\n"))} />}
      {conflicts.map((conflict) => (
        <label key={`${conflict.path} ${conflict.versions}`} class="row fact">
          <span>{visible(conflict.path)}</span>
          <select
            value=""
            onChange={({ currentTarget }) =>
              setChoices(settledWith(apply, [conflict], ConflictChoice.parse(currentTarget.value)))
            }
          >
            <option value="" disabled>
              {labels.choose}
            </option>
            {ConflictChoice.options.map((choice) => (
              <option key={choice} value={choice}>
                {words.choice[choice]}
              </option>
            ))}
          </select>
        </label>
      ))}
      {value && conflicts.length === 0 && value.files.length > 0 && (
        <button type="button" class="button primary" disabled={busy} onClick={() => act(send)}>
          {labels.confirm}
        </button>
      )}
    </Dialog>
  );
}

/** Nothing, for a task that has no worktree. */
export function Apply({ task }: { task: Task }) {
  const [isOpen, setOpen] = useState(false);
  if (!worktreeIn(task.state)) return null;
  return (
    <>
      <Group>
        <button type="button" class="row action" onClick={() => setOpen(true)}>
          {WORKTREE_WORDING[languageFor(task.state)].apply}
        </button>
      </Group>
      {isOpen && <ApplyDialog task={task} close={() => setOpen(false)} />}
    </>
  );
}
