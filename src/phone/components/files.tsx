/** Picking files to attach, and looking at stored ones. */
import { useEffect, useMemo, useState } from "preact/hooks";
import { text as decode } from "../../../sync/bytes";
import type { Bytes } from "../../../sync/ports";
import { plain, visible } from "../../task/plain";
import type { Artifact } from "../../task/records";
import { pick } from "../phone";
import type { PickedFile } from "../saved-input";
import { labels, sizeOf } from "../wording";
import { Code } from "./code";
import { useAction, useLoaded, usePhone } from "./hooks";
import { Icon, IconButton } from "./icon";
import { Dialog } from "./layout";
import type { SavedFiles } from "./saved";

/** More than this is left to the download. */
const PREVIEW_BYTES = 200_000;

const isPicture = (name: string): boolean => /\.(png|jpe?g|gif|webp|heic)$/i.test(name);

export function Attach({ add }: { add(files: PickedFile[]): unknown }) {
  const [, act] = useAction();
  const take = async (input: HTMLInputElement) => {
    const files = [...(input.files ?? [])];
    input.value = "";
    // One file that is too large must not cost the others.
    const picked = await Promise.allSettled(files.map(pick));
    await add(picked.flatMap((one) => (one.status === "fulfilled" ? one.value : [])));
    for (const one of picked) if (one.status === "rejected") throw one.reason;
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
export function AttachScreen({ computer, add }: { computer: string; add(files: PickedFile[]): unknown }) {
  const phone = usePhone();
  const [, act] = useAction();
  const take = async () => {
    const { name, type, base64 } = await phone.call(computer, "screen");
    await add([await pick(new File([Uint8Array.fromBase64(base64)], name, { type }))]);
  };
  return <IconButton icon="computer" label={labels.attachScreen} onClick={() => act(take)} />;
}

export function PickedFiles({ files }: { files: SavedFiles }) {
  const [, act] = useAction();
  if (files.all.length === 0) return null;
  return (
    <div class="chips">
      {files.all.map((file) => (
        <span key={file} class="chip">
          {isPicture(file.attachment.name) && <Thumbnail bytes={file.bytes} />}
          <span>{visible(file.attachment.name)}</span>
          <IconButton
            icon="close"
            label={labels.remove(file.attachment.name)}
            onClick={() => act(() => files.remove([file]))}
          />
        </span>
      ))}
    </div>
  );
}

export function StoredFile({ task, file, look }: { task: string; file: Artifact; look: "row" | "chip" }) {
  const [open, setOpen] = useState(false);
  const isPictured = look === "chip" && isPicture(file.name);
  return (
    <>
      <button type="button" class={`${look} file${isPictured ? " pictured" : ""}`} onClick={() => setOpen(true)}>
        {isPictured ? <StoredThumbnail task={task} file={file} /> : <Icon name="file" />}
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

function StoredThumbnail({ task, file }: { task: string; file: Artifact }) {
  const phone = usePhone();
  const { value } = useLoaded(() => phone.read(task, file), [file.hash]);
  return <Thumbnail bytes={value} />;
}

function Thumbnail({ bytes }: { bytes: Bytes | undefined }) {
  const url = useUrl(bytes);
  // The box keeps its size while it loads, so the timeline does not jump.
  return <span class="thumbnail">{url ? <img src={url} alt="" /> : <Icon name="file" />}</span>;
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
        {isPicture(name) ? (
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
