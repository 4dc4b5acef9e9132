/** Picking files to attach, and looking at stored ones. */
import { useEffect, useMemo, useState } from "preact/hooks";
import { text as decode } from "../../../sync/bytes";
import type { Bytes } from "../../../sync/ports";
import { plain, visible } from "../../task/plain";
import type { Artifact } from "../../task/records";
import { useAction, useLoaded, usePhone } from "../hooks";
import { type Picked, pick } from "../phone";
import { say, sizeOf } from "../wording";
import { Code } from "./code";
import { Sheet } from "./frame";
import { Icon, IconButton } from "./icon";

/** More than this is left to the download. */
const PREVIEW_BYTES = 200_000;

export function Attach({ add }: { add(files: Picked[]): void }) {
  const [, act] = useAction();
  const take = async (input: HTMLInputElement) => {
    const files = [...(input.files ?? [])];
    input.value = "";
    add(await Promise.all(files.map(pick)));
  };
  return (
    <label class="round attach">
      <Icon name="clip" />
      <input
        type="file"
        multiple
        aria-label={say.attach}
        onChange={({ currentTarget }) => act(() => take(currentTarget))}
      />
    </label>
  );
}

export function PickedFiles({ files, set }: { files: Picked[]; set(files: Picked[]): void }) {
  if (files.length === 0) return null;
  return (
    <div class="chips">
      {files.map((file) => (
        <span key={file} class="chip">
          <span>{visible(file.attachment.name)}</span>
          <IconButton
            icon="close"
            label={say.remove(file.attachment.name)}
            onClick={() => set(files.filter((other) => other !== file))}
          />
        </span>
      ))}
    </div>
  );
}

export function StoredFile({ task, file, look }: { task: string; file: Artifact; look: "row" | "chip" }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={`${look} file`} onClick={() => setOpen(true)}>
        <Icon name="file" />
        <span>{visible(file.name)}</span>
        <small>{sizeOf(file.size)}</small>
      </button>
      {open && (
        <Sheet title={file.name} close={() => setOpen(false)}>
          <Fetched task={task} file={file} />
        </Sheet>
      )}
    </>
  );
}

function Fetched({ task, file }: { task: string; file: Artifact }) {
  const phone = usePhone();
  const { value, error } = useLoaded(() => phone.read(task, file), [file.hash]);
  if (error) return <p role="alert">{error}</p>;
  return value ? <Preview name={file.name} bytes={value} /> : <Icon name="working" />;
}

function Preview({ name, bytes }: { name: string; bytes: Bytes }) {
  // With its real type, an HTML or SVG file could open as a page of this origin, which holds the key.
  const url = useMemo(() => URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" })), [bytes]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  const start = bytes.subarray(0, PREVIEW_BYTES);
  return (
    <>
      <div class="preview">
        {/\.(png|jpe?g|gif|webp|heic)$/i.test(name) ? (
          <img src={url} alt={name} />
        ) : (
          !start.includes(0) && <Code text={plain(decode(start))} diff={/\.(diff|patch)$/.test(name)} />
        )}
      </div>
      {bytes.length > PREVIEW_BYTES && <p class="note">{say.downloadForAll}</p>}
      <a class="button" href={url} download={name.split("/").at(-1)}>
        {say.download}
      </a>
    </>
  );
}
