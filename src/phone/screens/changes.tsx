/** A task's changes to files, in all or by turn or step, and the ways to take them back. */
import { useState } from "preact/hooks";
import { awaitOwner } from "../../agent/device/await-owner";
import { askFiles } from "../../agent/device/file-calls";
import type { Task } from "../../agent/device/loaded-task";
import { changesOf } from "../../task/changes";
import type { DiffScope, FileDiff } from "../../task/messages/files";
import { oneLine, visible } from "../../task/plain";
import type { Revert } from "../../task/records";
import { isAtRest, isCommand, titleOf } from "../../task/state";
import { turnsOf } from "../../task/turns";
import { listed } from "../../task/view/environment-change";
import { authorLine, doubtedIn, previewLines } from "../../task/view/revert";
import { FILES_WORDING } from "../../task/wording/files";
import { REVERTED_WORDING } from "../../task/wording/reverted";
import { REVIEW_WORDING } from "../../task/wording/review";
import { Code } from "../components/code";
import { useAction, useLoaded, usePhone } from "../components/hooks";
import { Dialog, Group, Screen } from "../components/layout";
import { labels, timeOf } from "../wording";

const MAX_ROWS = 100;

function FileRow({ diff: { path, change, patch, note }, task }: { diff: FileDiff; task: Task }) {
  const [isOpen, setOpen] = useState(false);
  const { how } = REVIEW_WORDING[task.state.language];
  const hunks = patch.slice(patch.indexOf("\n@@") + 1);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary class="row">
        <span class="stacked">
          <span>{visible(how[change === "modified" ? "changed" : change](path))}</span>
          {note && <small>{note}</small>}
        </span>
      </summary>
      {isOpen && hunks.startsWith("@@") && (
        <div class="inside">
          <Code text={visible(hunks)} diff />
        </div>
      )}
    </details>
  );
}

/** Shows what a revert will do, and does it on a second tap. */
function RevertDialog({ task, title, revert, close }: { task: Task; title: string; revert: Revert; close(): void }) {
  const { device } = usePhone();
  const [busy, act] = useAction();
  const { state } = task;
  const { language } = state;
  const [saw] = useState(state.steps.at(-1)?.id ?? null);
  const preview = () => askFiles(device, state, "preview-revert", { task: task.id, language, revert });
  const { value, error } = useLoaded(preview, [revert]);
  const doubted = value ? doubtedIn(value) : [];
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
      {value && <Code text={visible(previewLines(state, revert, value, language).join("\n"))} />}
      {value && button(labels.confirm)}
      {doubted.length > 0 && button(FILES_WORDING[language].label.undoOwn, doubted)}
    </Dialog>
  );
}

export function Changes({ task }: { task: Task }) {
  const phone = usePhone();
  const { device } = phone;
  const { state } = task;
  const { language } = state;
  const { label } = FILES_WORDING[language];
  const title = REVERTED_WORDING[language].changes;
  const [chosen, choose] = useState("");
  const [reverting, setReverting] = useState<{ title: string; revert: Revert }>();
  const turns = turnsOf(state);
  const turn = turns.findIndex(({ id }) => id === chosen) + 1;
  const steps = state.steps.filter((step) => changesOf(step).length > 0);
  const scope: DiffScope = turn ? { turn } : { step: steps.find(({ id }) => id === chosen)?.id };
  const news = [
    state.steps.findLast(({ receipt }) => receipt)?.id,
    state.reverts.length,
    phone.network.mesh.links.size,
  ];
  const diff = useLoaded(
    () => askFiles(device, state, "diff", { task: task.id, language, ...scope }),
    [chosen, ...news],
  );
  const replaced = useLoaded(() => askFiles(device, state, "replaced", { task: task.id, language }), news);
  const steers = phone.maySteer(state.term.owner) && !state.frozen && isAtRest(state) && !diff.error;
  const revertRow = (title: string, revert: Revert, detail?: string) => (
    <button
      key={revert.entry ?? title}
      type="button"
      class="row action"
      onClick={() => setReverting({ title, revert })}
    >
      <span class="stacked">
        <span>{title}</span>
        {detail && <small>{detail}</small>}
      </span>
    </button>
  );
  return (
    <Screen title={title} parent={{ screen: "task", task: task.id }}>
      <div class="page">
        <select
          class="field"
          aria-label={title}
          value={turn || scope.step ? chosen : ""}
          onChange={({ currentTarget }) => choose(currentTarget.value)}
        >
          <option value="">{label.wholeTask}</option>
          {turns.map(({ id, text }, at) => (
            <option key={id} value={id}>
              {label.turn(at + 1, oneLine(text, 40))}
            </option>
          ))}
          {steps.slice(-MAX_ROWS).map((step) => (
            <option key={step.id} value={step.id}>{`${step.tool} ${oneLine(titleOf(step), 40)}`}</option>
          ))}
        </select>
        <Group>
          {diff.error && (
            <p class="row" role="alert">
              {diff.error}
            </p>
          )}
          {diff.value?.length === 0 && <p class="row muted">{labels.none}</p>}
          {diff.value?.map((one, at) => (
            <FileRow key={`${chosen} ${at} ${one.path}`} diff={one} task={task} />
          ))}
        </Group>
        {steers && turn > 0 && !isCommand(state) && (
          <Group title={label.rewind}>
            {(["both", "files", "conversation"] as const).map((what) =>
              revertRow(label[what], { turn: chosen, files: what !== "conversation", conversation: what !== "files" }),
            )}
          </Group>
        )}
        {steers && !turn && !scope.step && !!diff.value?.length && (
          <Group>{revertRow(label.undo, { files: true, conversation: false })}</Group>
        )}
        {steers && !turn && !scope.step && !!replaced.value?.length && (
          <Group title={label.replaced}>
            {replaced.value
              .slice(0, MAX_ROWS)
              .map((row) =>
                revertRow(
                  visible(listed(row.paths)),
                  { entry: row.id, files: true, conversation: false },
                  `${visible(authorLine(row, state, language))} · ${timeOf(row.at)}`,
                ),
              )}
          </Group>
        )}
      </div>
      {reverting && <RevertDialog task={task} {...reverting} close={() => setReverting(undefined)} />}
    </Screen>
  );
}
