/** The texts that are being typed for a task: its next message, and corrections and instructions. */

import type { RefObject } from "preact";
import { useEffect, useLayoutEffect } from "preact/hooks";
import * as z from "zod/mini";
import { DRAFT } from "../../agent/device/stored-texts";
import type { TaskState } from "../../task/state";
import { PLAN_WORDING } from "../../task/wording/plan";
import { usePhone } from "../components/hooks";
import { useSaved, useSavedValue } from "../components/saved";
import { useSharedText } from "../components/shared-text";
import { toast } from "../components/toast";
import type { Phone } from "../phone";
import { draftKey } from "../platform/database";
import { labels } from "../wording";

const joined = (...texts: string[]): string => texts.filter(Boolean).join("\n\n");

/** Adds a paragraph to the task's message, whether or not its field is on the screen. */
export async function addToDraft({ saved }: Phone, task: string, text: string): Promise<void> {
  saved.save(draftKey(task), joined(await saved.load(draftKey(task)), text));
}

/**
 * The task's next message, which its other devices share. Text waits on this phone until the shared draft has been
 * read: what was typed before then, what `addToDraft` adds, and what version 0.2.0 stored.
 */
export function useMessageDraft(task: string, field: RefObject<HTMLTextAreaElement | null>) {
  const shared = useSharedText(task, DRAFT, field);
  const [waiting = "", setWaiting] = useSaved(draftKey(task));
  useLayoutEffect(() => {
    if (!shared || !waiting) return;
    shared.write(joined(shared.read(), waiting));
    setWaiting("");
  }, [shared, waiting]);
  return {
    text: joined(shared?.read() ?? "", waiting),
    set: shared?.write ?? setWaiting,
    /** The text as it is now, and what removes just that: whatever is typed meanwhile, on any device, stays. */
    take() {
      const seen = shared?.checkout();
      return seen && { text: seen.text, remove: () => seen.commit([{ delete: seen.text.length }]) };
    },
    isRead: shared !== undefined,
  };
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
export function useLateReplies(state: TaskState): void {
  const phone = usePhone();
  const [texts, save] = useReplies(state.id);
  const isOpen = (id: string) =>
    ["open", "queued", "received"].includes((state.asks.get(id) ?? state.inputs.get(id))?.state ?? "");
  const [late] = Object.entries(texts).filter(([id]) => !isOpen(id));
  useEffect(() => {
    if (!late) return;
    const [id, text] = late;
    if (text.trim() === "") return save(id);
    toast(labels.movedToField);
    void addToDraft(phone, state.id, text).then(() => save(id));
  }, [late?.[0]]);
}

/** Says so when the draft holds edits that came too late for their plan. */
export function useMissedEditsNotice({ language }: TaskState, draft: string): void {
  const hasSome = draft.includes(PLAN_WORDING[language].missedEdits);
  useEffect(() => {
    if (hasSome) toast(labels.movedToField);
  }, [hasSome]);
}
