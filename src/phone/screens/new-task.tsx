/** Starts a task on a computer, in a folder that it has offered. */
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../sync/refusal";
import { PEER_CALLS } from "../../task/messages/peer-calls";
import type { Mode } from "../../task/policy/policy";
import type { TaskState } from "../../task/state";
import { CommandMenu } from "../command-menu";
import { Attach, PickedFiles } from "../components/files";
import { useAction, usePhone, useSaved, useTask } from "../components/hooks";
import { Group, Screen, Segments } from "../components/layout";
import { toast } from "../components/toast";
import type { PickedFile } from "../phone";
import { go } from "../route";
import { labels, sharedWording } from "../wording";

export const MODES: Mode[] = ["safe", "ask", "auto"];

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
  }, [linked]);
  return json ? PEER_CALLS.folders.result.parse(JSON.parse(json)) : undefined;
}

/** A restart keeps the earlier task's goal and constraints, and none of its grants. */
function Form({ earlier }: { earlier?: TaskState }) {
  const phone = usePhone();
  const owners = phone.computers.filter((key) => phone.maySteer(key) && !phone.passes.lockout(key));
  const [owner = "", setOwner] = useState(owners.find((key) => key === earlier?.term.owner) ?? owners[0]);
  const [folder, setFolder] = useState<string>();
  const [draft = "", saveDraft] = useSaved("new task");
  const [again, setAgain] = useState(earlier?.root.body?.goal);
  const [goal, setGoal] = again === undefined ? [draft, saveDraft] : [again, setAgain];
  const [expect, setExpect] = useState(earlier?.root.body?.expect ?? "");
  const [mode, setMode] = useState<Mode>(earlier?.trust.safe ? "safe" : "ask");
  const [readOnly, setReadOnly] = useState(earlier?.trust.readOnly ?? false);
  const [forbid, setForbid] = useState(earlier?.trust.forbid ?? []);
  const [files, setFiles] = useState<PickedFile[]>([]);
  const [busy, act] = useAction();
  const limits = [...new Set(["network" as const, ...(earlier?.trust.forbid ?? [])])];

  const start = async (folder: string) => {
    const trust = {
      safe: mode === "safe",
      asks: mode === "ask",
      allow: mode === "auto" ? ["run" as const] : [],
      readOnly,
      forbid,
    };
    const task = await phone.start({ goal, owner, folder, expect: expect.trim() || undefined, ...trust }, files);
    setGoal("");
    go({ screen: "task", task }, "replace");
  };
  return (
    <div class="page">
      <Group>
        <textarea
          class="row"
          rows={4}
          aria-label={labels.goal}
          placeholder={labels.goalHint}
          value={goal}
          onInput={({ currentTarget }) => setGoal(currentTarget.value)}
        />
        <CommandMenu {...{ owner, folder }} text={goal} setText={setGoal} />
        <div class="row tight">
          <input
            aria-label={labels.expected}
            placeholder={labels.expectedHint}
            value={expect}
            onInput={({ currentTarget }) => setExpect(currentTarget.value)}
          />
          <Attach add={(more) => setFiles((all) => [...all, ...more])} />
        </div>
        <PickedFiles files={files} set={setFiles} />
      </Group>
      <Group>
        <label class="row fact">
          <span>{labels.device}</span>
          <select value={owner} onChange={({ currentTarget }) => setOwner(currentTarget.value)}>
            {owners.map((key) => (
              <option key={key} value={key}>
                {phone.device.roster.name(key)}
              </option>
            ))}
          </select>
        </label>
        <FolderChoice
          key={owner}
          owner={owner}
          preferred={earlier?.term.environment?.body?.workspace}
          choose={setFolder}
        />
      </Group>
      <Group note={labels.modeText[mode]}>
        <Switch label={sharedWording.readOnly} on={readOnly} set={setReadOnly} />
        {limits.map((limit) => (
          <Switch
            key={limit}
            label={limit === "network" ? labels.noNetwork : sharedWording.event.forbidden(limit)}
            on={forbid.includes(limit)}
            set={(on) => setForbid(on ? [...forbid, limit] : forbid.filter((other) => other !== limit))}
          />
        ))}
        <Segments<Mode>
          label={labels.mode}
          options={MODES.map((one) => [one, sharedWording.mode[one]])}
          value={mode}
          choose={setMode}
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

function FolderChoice(props: { owner: string; preferred?: string; choose(folder: string | undefined): void }) {
  const phone = usePhone();
  const folders = useFolders(props.owner);
  const [wanted, setWanted] = useState(props.preferred);
  // A restart never lands in another folder unless the user picks one.
  const folder = wanted === undefined ? folders?.[0] : folders?.find((one) => one === wanted);
  useEffect(() => props.choose(folder), [folder]);
  const name = phone.device.roster.name(props.owner);
  if (!folders) return phone.isLinked(props.owner) ? null : <p class="row muted">{labels.outOfReach(name)}</p>;
  if (folders.length === 0) return <p class="row muted">{labels.noFolders(name)}</p>;
  return (
    <label class="row fact">
      <span>{labels.folder}</span>
      <select value={folder ?? ""} onChange={({ currentTarget }) => setWanted(currentTarget.value)}>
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

function Switch({ label, on, set }: { label: string; on: boolean; set(on: boolean): void }) {
  return (
    <label class="row switch">
      <span>{label}</span>
      <input type="checkbox" checked={on} onChange={({ currentTarget }) => set(currentTarget.checked)} />
    </label>
  );
}
