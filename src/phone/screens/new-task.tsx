/** Starts a task on a computer, in a folder that it has offered. */

import { useEffect } from "preact/hooks";
import * as z from "zod/mini";
import { messageOf } from "../../../sync/refusal";
import { PEER_CALLS } from "../../task/messages/peer-calls";
import { oneLine, visible } from "../../task/plain";
import type { Mode } from "../../task/policy/policy";
import { Limit } from "../../task/records";
import { rivalIn } from "../../task/shared-folder";
import type { TaskState } from "../../task/state";
import { worktreeIn } from "../../task/view/worktree";
import { PLAN_WORDING } from "../../task/wording/plan";
import { WORKTREE_WORDING } from "../../task/wording/worktree";
import { CommandMenu } from "../command-menu";
import { Attach, PickedFiles } from "../components/files";
import { useAction, usePhone, useTask } from "../components/hooks";
import { Group, Screen, Segments, Switch } from "../components/layout";
import { useSaved, useSavedFiles, useSavedValue } from "../components/saved";
import { toast } from "../components/toast";
import { draftKey } from "../platform/database";
import { go } from "../route";
import { labels, language, sharedWording } from "../wording";

export const MODES = ["safe", "ask", "auto", "plan"] as const satisfies Mode[];

export const modeText = (mode: Mode): string =>
  mode === "plan" ? PLAN_WORDING[language].modeText : labels.modeText[mode];

export function NewTask({ from }: { from?: string }) {
  const known = usePhone().device.taskCache.summaries.get(from ?? "");
  const earlier = useTask(known?.id);
  return (
    <Screen title={labels.newTask} parent={{ screen: "list" }}>
      {(!known || earlier) && <Form earlier={earlier?.state} />}
    </Screen>
  );
}

/** The last list is kept, so that a task can be started while the computer is out of reach. */
function useFolders(owner: string): string[] | undefined {
  const phone = usePhone();
  const [json, save] = useSaved(`folders ${owner}`);
  const linked = phone.isLinked(owner);
  useEffect(() => {
    if (!linked) return;
    phone.call(owner, "folders").then(
      (folders) => save(JSON.stringify(folders)),
      (error) => toast(messageOf(error)),
    );
  }, [owner, linked]);
  return json ? PEER_CALLS.folders.result.parse(JSON.parse(json)) : undefined;
}

/** What the user has set in the form. The rest is as the form first shows it. */
const Choices = z.catch(
  z.partial(
    z.object({
      goal: z.string(),
      expect: z.string(),
      owner: z.string(),
      folder: z.string(),
      mode: z.enum(MODES),
      readOnly: z.boolean(),
      worktree: z.boolean(),
      forbid: z.array(Limit),
    }),
  ),
  {},
);

/** A restart keeps the earlier task's goal and constraints, and none of its grants. */
function Form({ earlier }: { earlier?: TaskState }) {
  const phone = usePhone();
  const key = earlier ? `${draftKey(earlier.id)} restart` : "new task form";
  const [chosen, change, isRead] = useSavedValue(key, Choices);
  // Version 0.2.0 kept only the goal.
  const [oldGoal, saveOldGoal] = useSaved("new task");
  const files = useSavedFiles(key);
  const owners = phone.computers.filter((key) => phone.maySteer(key) && !phone.passes.lockout(key));
  const {
    goal = earlier?.root.body?.goal ?? oldGoal ?? "",
    expect = earlier?.root.body?.expect ?? "",
    mode = earlier?.trust.planning ? "plan" : earlier?.trust.safe ? "safe" : "ask",
    readOnly = earlier?.trust.readOnly ?? false,
    forbid = earlier?.trust.forbid ?? [],
    folder: wanted = earlier && (worktreeIn(earlier)?.folder ?? earlier.term.environment?.body?.workspace),
  } = chosen;
  const owner = owners.find((key) => key === (chosen.owner ?? earlier?.term.owner)) ?? owners[0] ?? "";
  const folders = useFolders(owner);
  // A task never starts in another folder than the form has shown, unless the user picks one.
  const folder = wanted === undefined ? folders?.[0] : folders?.find((one) => one === wanted);
  const set = (next: typeof chosen) => change((now) => ({ ...now, ...(folder && { owner, folder }), ...next }));
  const apart = WORKTREE_WORDING[language];
  const rival = folder && !readOnly ? rivalIn(phone.device.list(), owner, folder) : undefined;
  const { worktree = !!rival || !!earlier?.root.body?.worktree } = chosen;
  const [busy, act] = useAction();
  const limits = [...new Set(["network" as const, ...(earlier?.trust.forbid ?? [])])];

  const start = async (folder: string) => {
    const trust = {
      safe: mode === "safe",
      asks: mode === "ask",
      allow: mode === "auto" ? ["run" as const] : [],
      plan: mode === "plan",
      readOnly,
      worktree: worktree ? {} : undefined,
      forbid,
    };
    const task = await phone.start({ goal, owner, folder, expect: expect.trim() || undefined, ...trust }, files.all);
    change(() => ({}));
    if (!earlier && oldGoal) saveOldGoal("");
    await files.remove(files.all);
    go({ screen: "task", task }, "replace");
  };
  if (!isRead) return null;
  return (
    <div class="page">
      <Group>
        <textarea
          class="row"
          rows={4}
          aria-label={labels.goal}
          placeholder={labels.goalHint}
          value={goal}
          onInput={({ currentTarget }) => set({ goal: currentTarget.value })}
        />
        <CommandMenu {...{ owner, folder }} text={goal} setText={(text) => set({ goal: text })} />
        <div class="row tight">
          <input
            aria-label={labels.expected}
            placeholder={labels.expectedHint}
            value={expect}
            onInput={({ currentTarget }) => set({ expect: currentTarget.value })}
          />
          <Attach add={files.add} />
        </div>
        <PickedFiles files={files} />
      </Group>
      <Group>
        <label class="row fact">
          <span>{labels.device}</span>
          <select
            value={owner}
            onChange={({ currentTarget }) => set({ owner: currentTarget.value, folder: undefined })}
          >
            {owners.map((key) => (
              <option key={key} value={key}>
                {phone.device.roster.name(key)}
              </option>
            ))}
          </select>
        </label>
        <FolderChoice {...{ owner, folders, folder }} choose={(next) => set({ owner, folder: next })} />
      </Group>
      <Group
        note={
          rival
            ? `${apart.rival(visible(oneLine(rival.goal, 60)))}. ${apart.fromCommit}`
            : worktree
              ? apart.fromCommit
              : undefined
        }
      >
        <Switch label={apart.own} on={worktree} set={(on) => set({ worktree: on })} />
      </Group>
      <Group note={modeText(mode)}>
        <Switch label={sharedWording.readOnly} on={readOnly} set={(on) => set({ readOnly: on })} />
        {limits.map((limit) => (
          <Switch
            key={limit}
            label={limit === "network" ? labels.noNetwork : sharedWording.event.forbidden(limit)}
            on={forbid.includes(limit)}
            set={(on) => set({ forbid: on ? [...forbid, limit] : forbid.filter((other) => other !== limit) })}
          />
        ))}
        <Segments<Mode>
          label={labels.mode}
          options={MODES.map((one) => [one, sharedWording.mode[one]])}
          value={mode}
          choose={(next) => set({ mode: next })}
        />
      </Group>
      <button
        type="button"
        class="button primary"
        disabled={busy || !folder || goal.trim() === ""}
        onClick={() => folder && act(() => start(folder))}
      >
        {labels.start}
      </button>
    </div>
  );
}

function FolderChoice(props: { owner: string; folders?: string[]; folder?: string; choose(folder: string): void }) {
  const phone = usePhone();
  const { folders, folder } = props;
  const name = phone.device.roster.name(props.owner);
  if (!folders) return phone.isLinked(props.owner) ? null : <p class="row muted">{labels.outOfReach(name)}</p>;
  if (folders.length === 0) return <p class="row muted">{labels.noFolders(name)}</p>;
  return (
    <label class="row fact">
      <span>{labels.folder}</span>
      <select value={folder ?? ""} onChange={({ currentTarget }) => props.choose(currentTarget.value)}>
        {!folder && <option value="">{labels.choose}</option>}
        {folders.map((one) => (
          <option key={one} value={one}>
            {one.replace(/^(.*)[\\/]([^\\/]+)$/, "$2 ($1)")}
          </option>
        ))}
      </select>
    </label>
  );
}
