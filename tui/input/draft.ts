/** Binds the input line to a task's shared draft, so that a message begun here can be finished on another device. */
import { DRAFT } from "../../src/agent/device/stored-texts";
import type { WatchedTexts } from "../../src/client/shared-texts";
import type { Editor } from "./editor";

/** A command means something only in this terminal, and may hold a pairing link. */
const isCommand = (line: string): boolean => /^[/!]/.test(line);

/** Returns the function that unbinds it. The draft then stays with its task, and leaves the line. */
export function bindDraft(editor: Editor, { doc, flush }: WatchedTexts, redraw: () => void): () => void {
  const draft = doc.text(DRAFT);
  /** The draft holds text that the line does not show yet. */
  let isBehind = true;
  let isWriting = false;
  const onEdit = () => {
    const { text } = editor;
    if (isBehind && isCommand(text)) return;
    const line = isBehind ? [draft.read(), text].filter(Boolean).join(" ") : text;
    if (line !== text) editor.replace(line, line.length - text.length + editor.before.length);
    isWriting = true;
    draft.write(isBehind || !isCommand(line) ? line : "");
    [isBehind, isWriting] = [false, false];
  };
  const stops = [
    editor.edited.on(onEdit),
    doc.changed.on(({ name, moved }) => {
      if (name !== DRAFT || isWriting) return;
      isBehind = editor.isTyped && isCommand(editor.text);
      if (!isBehind) editor.replace(draft.read(), editor.text === "" ? Infinity : moved(editor.before.length));
      redraw();
    }),
  ];
  onEdit();
  redraw();
  return () => {
    for (const stop of stops) stop();
    const { text } = editor;
    if (text !== draft.read()) return;
    editor.replace("", 0);
    void flush().then((isStored) => {
      if (!isStored && editor.text === "") editor.set(text);
      redraw();
    });
  };
}
