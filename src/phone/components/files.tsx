/** Picking files to attach, and looking at stored ones. */
import { useEffect, useMemo, useState } from "preact/hooks";
import { text as decode } from "../../../sync/bytes";
import type { Bytes } from "../../../sync/ports";
import { plain, visible } from "../../task/plain";
import type { Artifact } from "../../task/records";
import { isScreenshot } from "../../task/state";
import { type PickedFile, pick } from "../phone";
import { labels, sizeOf } from "../wording";
import { Code } from "./code";
import { useAction, useLoaded, usePhone } from "./hooks";
import { Icon, IconButton } from "./icon";
import { Dialog } from "./layout";

/** More than this is left to the download. */
const PREVIEW_BYTES = 200_000;

export function Attach({ add }: { add(files: PickedFile[]): void }) {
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
        aria-label={labels.attach}
        onChange={({ currentTarget }) => act(() => take(currentTarget))}
      />
    </label>
  );
}

/** Attaches what a computer's screen shows now. */
export function AttachScreen({ computer, add }: { computer: string; add(files: PickedFile[]): void }) {
  const phone = usePhone();
  const [, act] = useAction();
  const take = async () => {
    const { name, type, base64 } = await phone.call(computer, "screen");
    add([await pick(new File([Uint8Array.fromBase64(base64)], name, { type }))]);
  };
  return <IconButton icon="computer" label={labels.attachScreen} onClick={() => act(take)} />;
}

export function PickedFiles({ files, set }: { files: PickedFile[]; set(files: PickedFile[]): void }) {
  if (files.length === 0) return null;
  return (
    <div class="chips">
      {files.map((file) => (
        <span key={file} class="chip">
          <span>{visible(file.attachment.name)}</span>
          <IconButton
            icon="close"
            label={labels.remove(file.attachment.name)}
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
      <button
        type="button"
        class={`${look} file${isScreenshot(file) ? " pictured" : ""}`}
        onClick={() => setOpen(true)}
      >
        {isScreenshot(file) ? <Thumbnail task={task} file={file} /> : <Icon name="file" />}
        <span>{visible(file.name)}</span>
        <small>{sizeOf(file.size)}</small>
      </button>
      {open && (
        <Dialog title={file.name} close={() => setOpen(false)}>
          <Fetched task={task} file={file} />
        </Dialog>
      )}
    </>
  );
}

function Thumbnail({ task, file }: { task: string; file: Artifact }) {
  const phone = usePhone();
  const { value } = useLoaded(() => phone.read(task, file), [file.hash]);
  const url = useUrl(value);
  // The box keeps its size while it loads, so the timeline does not jump.
  return <span class="thumbnail">{url ? <img src={url} alt="" /> : <Icon name="computer" />}</span>;
}

export function useUrl(bytes: Bytes | Blob | undefined): string {
  // With its real type, an HTML or SVG file could open as a page of this origin, which holds the key.
  const blob = () => (bytes ? URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" })) : "");
  const url = useMemo(blob, [bytes]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return url;
}

function Fetched({ task, file }: { task: string; file: Artifact }) {
  const phone = usePhone();
  const { value, error } = useLoaded(() => phone.read(task, file), [file.hash]);
  if (error) return <p role="alert">{error}</p>;
  return value ? <Preview name={file.name} bytes={value} /> : <Icon name="working" />;
}

function Preview({ name, bytes }: { name: string; bytes: Bytes }) {
  const url = useUrl(bytes);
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
      {bytes.length > PREVIEW_BYTES && <p class="note">{labels.downloadForAll}</p>}
      <a class="button" href={url} download={name.split("/").at(-1)}>
        {labels.download}
      </a>
    </>
  );
}
