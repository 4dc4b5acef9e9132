/** The texts that are being typed for a task: its next message, and corrections and instructions. */
import { useEffect } from "preact/hooks";
import * as z from "zod/mini";
import type { TaskState } from "../../task/state";
import { usePhone } from "../components/hooks";
import { useSaved, useSavedValue } from "../components/saved";
import { toast } from "../components/toast";
import { draftKey } from "../platform/database";
import { labels } from "../wording";

export interface MessageDraft {
  text: string;
  set(text: string): void;
  /** Adds a paragraph. */
  append(text: string): Promise<void>;
}

export function useMessageDraft(task: string): MessageDraft {
  const { saved } = usePhone();
  const [text = "", set] = useSaved(draftKey(task));
  const append = async (more: string) => set([await saved.load(draftKey(task)), more].filter(Boolean).join("\n\n"));
  return { text, set, append };
}

const Replies = z.catch(z.record(z.string(), z.string()), {});

/** The unsent corrections and instructions, by the id of their input or ask. Saving `undefined` drops one. */
export function useReplies(task: string): [texts: Record<string, string>, save: (id: string, text?: string) => void] {
  const [texts, change] = useSavedValue(`${draftKey(task)} replies`, Replies);
  return [
    texts,
    (id, text) => change(({ [id]: _, ...others }) => (text === undefined ? others : { ...others, [id]: text })),
  ];
}

/** Moves a correction whose input has been used, or an instruction whose ask has closed, into the message field. */
export function useLateReplies(state: TaskState, draft: MessageDraft): void {
  const [texts, save] = useReplies(state.id);
  const isOpen = (id: string) =>
    ["open", "queued", "received"].includes((state.asks.get(id) ?? state.inputs.get(id))?.state ?? "");
  const [late] = Object.entries(texts).filter(([id]) => !isOpen(id));
  useEffect(() => {
    if (!late) return;
    const [id, text] = late;
    if (text.trim() === "") return save(id);
    toast(labels.movedToField);
    void draft.append(text).then(() => save(id));
  }, [late?.[0]]);
}
