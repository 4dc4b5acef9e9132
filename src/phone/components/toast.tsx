/** A short message over the top of the screen. */
import { useLayoutEffect, useState } from "preact/hooks";
import { Signal } from "../../../sync/signal";
import { plain } from "../../task/plain";
import { labels } from "../wording";
import { IconButton } from "./icon";

const TOAST_MS = 7000;

const changed = new Signal();
let message: string | undefined;
let timer: ReturnType<typeof setTimeout> | undefined;

export function toast(text: string | undefined, stay?: "lasting"): void {
  message = text;
  clearTimeout(timer);
  if (text && !stay) timer = setTimeout(() => toast(undefined), TOAST_MS);
  changed.emit();
}

export function Toasts() {
  const [text, setText] = useState(message);
  useLayoutEffect(() => changed.on(() => setText(message)), []);
  if (!text) return null;
  return (
    <div class="toast" role="alert">
      <p>{plain(text)}</p>
      <IconButton icon="close" label={labels.dismiss} onClick={() => toast(undefined)} />
    </div>
  );
}
