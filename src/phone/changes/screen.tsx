/** A task's changes to files, in all or by turn or step, and what to do about them: comment, revert, rewind or commit. */
import { useRef, useState } from "preact/hooks";
import { askFiles } from "../../agent/device/file-calls";
import type { Task } from "../../agent/device/loaded-task";
import { type Change, changesOf } from "../../task/changes";
import type { DiffScope, FileDiff } from "../../task/messages/files";
import { oneLine, visible } from "../../task/plain";
import type { Revert } from "../../task/records";
import { isAtRest, isCommand, titleOf } from "../../task/state";
import { turnsOf } from "../../task/turns";
import { listed } from "../../task/view/environment-change";
import { authorLine } from "../../task/view/revert";
import { netChanges } from "../../task/view/review";
import { FILES_WORDING } from "../../task/wording/files";
import { REVERTED_WORDING } from "../../task/wording/reverted";
import { Code } from "../components/code";
import { useAction, useLatest, useLoaded, usePhone } from "../components/hooks";
import { Icon } from "../components/icon";
import { Group, Screen, TextDialog } from "../components/layout";
import { useSaved } from "../components/saved";
import { draftKey } from "../platform/database";
import { returnTo } from "../route";
import { labels, shownState, timeOf } from "../wording";
import { Apply } from "./apply";
import { commentsMessage, type Place, useComments } from "./comments";
import { FileList } from "./file-list";
import { RevertDialog } from "./revert-dialog";
import { CHANGES_WORDING, words } from "./wording";

const MAX_ROWS = 100;
const LONG_FROM_FILES = 20;
/** The page decrypts in JavaScript, so patches past this much come only when their file is opened. */
const FIRST_CHARS = 48_000;

const byName = ({ path, how }: Change): FileDiff => ({ path, change: how === "changed" ? "modified" : how, patch: "" });

/** `first` is the id of the step to show first. */
export function Changes({ task, first = "" }: { task: Task; first?: string }) {
  const phone = usePhone();
  const { device } = phone;
  const state = shownState(task);
  const { language } = state;
  const { owner } = state.term;
  const { label } = FILES_WORDING[language];
  const title = REVERTED_WORDING[language].changes;
  const [chosen, choose] = useState(first);
  const [filter, setFilter] = useState("");
  const [reverting, setReverting] = useState<{ title: string; revert: Revert }>();
  const [commenting, setCommenting] = useState<Place>();
  const comments = useComments(task.id);
  const [busy, act] = useAction();
  const turns = turnsOf(state);
  const turn = turns.findIndex(({ id }) => id === chosen) + 1;
  const steps = state.steps.filter((step) => changesOf(step).length > 0);
  const step = steps.find(({ id }) => id === chosen);
  const scope: DiffScope = turn ? { turn } : { step: step?.id };
  const news = [state.steps.findLast(({ receipt }) => receipt)?.id, state.reverts.length, phone.isLinked(owner)];
  const ask = (part: { maxChars: number } | { path: string }) =>
    askFiles(device, state, "diff", { task: task.id, language, ...scope, ...part });
  const diff = useLoaded(async () => ({ chosen, files: await ask({ maxChars: FIRST_CHARS }) }), [chosen, ...news]);
  const fetchPatch = async ({ path, doubted }: FileDiff) =>
    (await ask({ path })).find((one) => one.doubted === doubted)?.patch ?? "";
  const last = useLatest(diff.value);
  const loaded = last?.chosen === chosen ? last.files : undefined;
  const isAway = !!diff.error && !phone.isLinked(owner);
  const files = loaded ?? (isAway && !turn ? (step ? changesOf(step) : netChanges(state)).map(byName) : undefined);
  const found = (files ?? [])
    .filter(({ path }) => path.toLowerCase().includes(filter.trim().toLowerCase()))
    .sort((a, b) => Number(b.change === "deleted") - Number(a.change === "deleted"));
  const replaced = useLoaded(
    async () => diff.value && askFiles(device, state, "replaced", { task: task.id, language }),
    [diff.value],
  );

  const steers = phone.maySteer(owner) && !state.frozen;
  const talks = steers && !isCommand(state);
  const reverts = steers && isAtRest(state) && !diff.error;
  const isWhole = !turn && !step;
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
  const undo = { files: true, conversation: false };
  const say = async (text: string, onStored: () => void) => {
    await phone.send(task.id, { kind: "send", text, queue: true });
    onStored();
    returnTo({ screen: "task", task: task.id });
  };
  const revertFile = ({ path, doubted }: FileDiff) =>
    reverts &&
    !step &&
    revertRow(turn ? words.revertFileSince : words.revertFile, {
      ...undo,
      turn: turn ? chosen : undefined,
      only: [path.replace(/\/$/, "")],
      all: doubted,
    });
  /** A long list gets a filter, and a button that skips to what can be done with all of it. */
  const isLong = (files?.length ?? 0) >= LONG_FROM_FILES;
  const actions = useRef<HTMLDivElement>(null);
  return (
    <Screen
      title={title}
      subtitle={files && <p>{words.files(files.length)}</p>}
      parent={{ screen: "task", task: task.id }}
      actions={
        isLong &&
        steers && (
          <button type="button" class="button small" onClick={() => actions.current?.scrollIntoView()}>
            {words.toActions}
          </button>
        )
      }
    >
      <div class="page changes">
        <select
          class="field"
          aria-label={title}
          value={isWhole ? "" : chosen}
          onChange={({ currentTarget }) => choose(currentTarget.value)}
        >
          <option value="">{label.wholeTask}</option>
          {turns.map(({ id, text }, at) => (
            <option key={id} value={id}>
              {label.turn(at + 1, oneLine(text, 40))}
            </option>
          ))}
          {steps
            .filter((one, at) => one === step || at >= steps.length - MAX_ROWS)
            .map((one) => (
              <option key={one.id} value={one.id}>{`${one.tool} ${oneLine(titleOf(one), 40)}`}</option>
            ))}
        </select>
        {(isLong || filter) && (
          <input
            class="field"
            type="search"
            aria-label={words.filter}
            placeholder={words.filter}
            value={filter}
            onInput={({ currentTarget }) => setFilter(currentTarget.value)}
          />
        )}
        {diff.error && !(isAway && loaded) && (
          <p class="callout" role="alert">
            {isAway ? words.onlyNames(device.roster.name(owner)) : diff.error}
          </p>
        )}
        {!files && !diff.error && <Icon name="working" />}
        {files && found.length === 0 && <p class="event">{labels.none}</p>}
        {talks && !!loaded?.length && <p class="note">{words.hint}</p>}
        <FileList
          key={chosen}
          files={found}
          {...{ fetchPatch, comments }}
          comment={talks ? setCommenting : undefined}
          actionOf={revertFile}
        />
        <div ref={actions} />
        {isWhole && reverts && <Apply task={task} />}

        {isWhole && !!files?.length && steers && (
          <Group note={isAtRest(state) ? undefined : words.stopFirst}>
            {talks && state.term.environment?.body?.branch && <CommitRequest task={task} say={say} />}
            {reverts && revertRow(label.undo, undo)}
            {reverts && files.some(({ doubted }) => doubted) && revertRow(words.undoAll, { ...undo, all: true })}
          </Group>
        )}
        {reverts && turn > 0 && !isCommand(state) && (
          <Group title={label.rewind}>
            {(["both", "files", "conversation"] as const).map((what) =>
              revertRow(label[what], { turn: chosen, files: what !== "conversation", conversation: what !== "files" }),
            )}
          </Group>
        )}
        {reverts && isWhole && !!replaced.value?.length && (
          <Group title={label.replaced}>
            {replaced.value
              .slice(0, MAX_ROWS)
              .map((row) =>
                revertRow(
                  visible(listed(row.paths)),
                  { ...undo, entry: row.id },
                  `${visible(authorLine(row, state, language))} · ${timeOf(row.at)}`,
                ),
              )}
          </Group>
        )}
      </div>
      {talks && comments.written.length > 0 && (
        <div class="strip">
          <p>{visible(listed(comments.written.map(({ path, number }) => `${path}:${number}`)))}</p>
          <button
            type="button"
            class="button small primary"
            disabled={busy}
            onClick={() => act(() => say(commentsMessage(comments.written, task.state.language), comments.clear))}
          >
            {words.sendComments(comments.written.length)}
          </button>
        </div>
      )}
      {commenting && (
        <TextDialog
          title={words.commentOn(`${commenting.path}:${commenting.number}`)}
          text={comments.at(commenting)}
          setText={(text) => comments.set(commenting, text)}
          yes={words.keepComment}
          close={() => setCommenting(undefined)}
        >
          <Code text={visible(oneLine(commenting.quoted, 200))} />
        </TextDialog>
      )}
      {reverting && <RevertDialog task={task} {...reverting} close={() => setReverting(undefined)} />}
    </Screen>
  );
}

/** The agent commits, as a step like any other, so that the user's hooks, signing and approvals apply. */
function CommitRequest({ task, say }: { task: Task; say(text: string, onStored: () => void): Promise<void> }) {
  const [isOpen, setOpen] = useState(false);
  const [edited, save] = useSaved(`${draftKey(task.id)} commit`);
  const [isTouched, setTouched] = useState(false);
  const setText = (text: string) => {
    setTouched(true);
    save(text);
  };
  return (
    <>
      <button type="button" class="row action" onClick={() => setOpen(true)}>
        {words.commit}
      </button>
      {isOpen && (
        <TextDialog
          title={words.commit}
          text={edited || (isTouched ? "" : CHANGES_WORDING[task.state.language].commitRequest)}
          setText={setText}
          yes={labels.send}
          submit={(text) => say(text, () => save(""))}
          close={() => setOpen(false)}
        />
      )}
    </>
  );
}
