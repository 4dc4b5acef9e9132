/** Picks the files to bring to the phone: from the owner's list before a handoff, and from the manifest after it. */
import { useMemo, useState } from "preact/hooks";
import { parentOf } from "../../agent/history/names";
import { filesIn } from "../../agent/transfer/manifest";
import { isPicked, MAX_PHONE_FILE_BYTES, phoneFilesOf, type Sized } from "../../agent/transfer/phone-files";
import { visible } from "../../task/plain";
import type { TaskState } from "../../task/state";
import { useAction, useLoaded, usePhone } from "../components/hooks";
import { Icon } from "../components/icon";
import { Dialog } from "../components/layout";
import type { PhoneRuntime } from "../host/runtime";
import { pickedFor, savePicked } from "../preferences";
import { labels, language, sizeOf } from "../wording";
import { OWNER_LABELS } from "../wording/owner";

const PAGE_ROWS = 100;

const words = OWNER_LABELS[language];

interface Choice {
  files: Sized[];
  /** The files that come, or are here, whatever is picked. */
  fixed: Set<string>;
  picked: string[];
  yes: string;
  submit(picked: string[]): Promise<unknown>;
}

/** The entries of a folder, each with all the files under it. */
function rowsOf(files: Sized[], folder: string) {
  const prefix = folder && `${folder}/`;
  const inside = files.filter(({ name }) => name.startsWith(prefix));
  const groups = Map.groupBy(inside, ({ name }) => name.slice(prefix.length).split("/", 1)[0] ?? "");
  const rows = [...groups].map(([label, under]) => ({
    label,
    under,
    path: prefix + label,
    isFolder: under[0]?.name !== prefix + label,
    size: under.reduce((sum, { size }) => sum + size, 0),
  }));
  return rows.sort((a, b) => Number(b.isFolder) - Number(a.isFolder) || a.label.localeCompare(b.label));
}

function Picker({ files, fixed, yes, submit, picked: first }: Choice) {
  const [picked, setPicked] = useState(new Set(first));
  const [folder, setFolder] = useState("");
  const [most, setMost] = useState(PAGE_ROWS);
  const [busy, act] = useAction();
  const rows = useMemo(() => rowsOf(files, folder), [files, folder]);
  const comes = ({ name, size }: Sized) => fixed.has(name) || (size <= MAX_PHONE_FILE_BYTES && isPicked(picked, name));
  const coming = files.filter(comes);
  const toggle = (path: string, on: boolean) =>
    setPicked(
      new Set([...[...picked].filter((one) => one !== path && !one.startsWith(`${path}/`)), ...(on ? [path] : [])]),
    );
  return (
    <>
      <p class="note">
        {words.chosen(coming.length, files.length, sizeOf(coming.reduce((sum, { size }) => sum + size, 0)))}
      </p>
      <div class="picker">
        {folder && (
          <button type="button" class="row action" aria-label={words.up} onClick={() => setFolder(parentOf(folder))}>
            <Icon name="back" />
            {visible(folder)}
          </button>
        )}
        {rows.slice(0, most).map(({ label, path, under, isFolder, size }) => (
          <div key={path} class="row">
            <input
              type="checkbox"
              aria-label={visible(label)}
              checked={picked.has(path) ? isFolder || under.every(comes) : under.every(comes)}
              disabled={
                (folder !== "" && isPicked(picked, folder)) ||
                under.every((file) => fixed.has(file.name) || file.size > MAX_PHONE_FILE_BYTES)
              }
              onChange={({ currentTarget }) => toggle(path, currentTarget.checked)}
            />
            {isFolder ? (
              <button type="button" onClick={() => setFolder(path)}>{`${visible(label)}/`}</button>
            ) : (
              <span>{visible(label)}</span>
            )}
            <small>{sizeOf(size)}</small>
          </div>
        ))}
        {rows.length > most && (
          <button type="button" class="row action" onClick={() => setMost(most * 4)}>
            {labels.showMore}
          </button>
        )}
      </div>
      <button type="button" class="button primary" disabled={busy} onClick={() => act(() => submit([...picked]))}>
        {yes}
      </button>
    </>
  );
}

function PickerDialog({ load, close }: { load(): Promise<Choice>; close(): void }) {
  const { value, error } = useLoaded(load, []);
  return (
    <Dialog holdsChoices title={labels.filesHere} close={close}>
      {error && <p role="alert">{error}</p>}
      {value ? (
        <Picker {...value} submit={(picked) => value.submit(picked).then(close)} />
      ) : (
        !error && <Icon name="working" />
      )}
    </Dialog>
  );
}

export function FilesThere({ state, close }: { state: TaskState; close(): void }) {
  const phone = usePhone();
  const { store } = phone.device.platform;
  const load = async (): Promise<Choice> => {
    const { files = [], changed } = await phone.call(state.term.owner, "phone-files", { task: state.id, list: true });
    return {
      files,
      fixed: new Set(phoneFilesOf(state, files, [], changed).taken.map(({ name }) => name)),
      picked: await pickedFor(store, state.id),
      yes: labels.confirm,
      submit: (picked) => savePicked(store, state.id, picked),
    };
  };
  return <PickerDialog load={load} close={close} />;
}

export function FilesHere({
  state,
  runtime: { context },
  close,
}: {
  state: TaskState;
  runtime: PhoneRuntime;
  close(): void;
}) {
  const load = async (): Promise<Choice> => {
    const workspace = await context.workspace(state.id);
    const files = filesIn({ entries: [...workspace.entries].map(([path, version]) => ({ path, version })) });
    const submit = (paths: string[]) => {
      const picked = new Set(paths);
      return context.fetchMissing(
        workspace,
        files.filter(({ name, size }) => size <= MAX_PHONE_FILE_BYTES && isPicked(picked, name)),
      );
    };
    const fixed = new Set(files.flatMap(({ hash, name }) => (workspace.held.has(hash) ? name : [])));
    return { files, fixed, picked: [], yes: words.fetch, submit };
  };
  return <PickerDialog load={load} close={close} />;
}
