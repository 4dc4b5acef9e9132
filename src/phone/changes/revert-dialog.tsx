/** Shows what a revert will do, and does it on a second tap. */
import { useState } from "preact/hooks";
import { awaitOwner } from "../../agent/device/await-owner";
import { askFiles } from "../../agent/device/file-calls";
import type { Task } from "../../agent/device/loaded-task";
import { visible } from "../../task/plain";
import type { Revert } from "../../task/records";
import { doubtedIn, previewLines } from "../../task/view/revert";
import { FILES_WORDING } from "../../task/wording/files";
import { Code } from "../components/code";
import { useAction, useLoaded, usePhone } from "../components/hooks";
import { Dialog } from "../components/layout";
import { withoutOptions } from "../task/advice";
import { labels, shownState } from "../wording";

export function RevertDialog({
  task,
  title,
  revert,
  close,
}: {
  task: Task;
  title: string;
  revert: Revert;
  close(): void;
}) {
  const { device } = usePhone();
  const [busy, act] = useAction();
  const state = shownState(task);
  const { language } = state;
  const [saw] = useState(state.steps.at(-1)?.id ?? null);
  const preview = () => askFiles(device, state, "preview-revert", { task: task.id, language, revert });
  const { value, error } = useLoaded(preview, [revert]);
  const doubted = value ? doubtedIn(value) : [];
  const doesMore = revert.conversation || doubted.length < (value?.files.length ?? 0);
  const kept = value?.kept.map((left) => ({ ...left, reason: withoutOptions(left.reason) })) ?? [];
  const button = (label: string, except?: string[]) => {
    const send = async () => {
      await awaitOwner(
        device,
        task,
        await device.request(task.id, { kind: "revert", revert: { ...revert, except }, saw }),
      );
      close();
    };
    return (
      <button type="button" class="button solid danger" disabled={busy} onClick={() => act(send)}>
        {label}
      </button>
    );
  };
  return (
    <Dialog title={title} close={close}>
      {error && <p role="alert">{error}</p>}
      {value && <Code text={visible(previewLines(state, revert, { ...value, kept }, language).join("\n"))} />}
      {value && (
        <div class="buttons">
          {button(labels.confirm)}
          {doubted.length > 0 && doesMore && button(FILES_WORDING[language].label.undoOwn, doubted)}
        </div>
      )}
    </Dialog>
  );
}
