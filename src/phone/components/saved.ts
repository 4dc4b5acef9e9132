/** Hooks for input that survives leaving the screen and closing the browser. Every field of the app uses one. */
import { useLayoutEffect, useMemo, useReducer } from "preact/hooks";
import type * as z from "zod/mini";
import type { PickedFile, SavedInput } from "../saved-input";
import { usePhone } from "./hooks";

/** Redraws at once, and not at the next frame, so that a field never shows an older value than was typed. */
function useKey(key: string, load: (saved: SavedInput) => Promise<unknown>): SavedInput {
  const { saved, device } = usePhone();
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  useLayoutEffect(() => {
    load(saved).catch((error) => device.platform.report("reading saved input", error));
    return saved.changed.on((changed) => void (changed === key && redraw()));
  }, [saved, key]);
  return saved;
}

/** Undefined until it has been read. */
export function useSaved(key: string): [text: string | undefined, save: (text: string) => void] {
  const saved = useKey(key, (all) => all.load(key));
  return [saved.text(key), (text) => saved.save(key, text)];
}

/** `schema` must turn `undefined` into the first value, as `z.catch` does. `change` may be called after a wait. */
export function useSavedValue<T>(
  key: string,
  schema: z.ZodMiniType<T>,
): [value: T, change: (next: (now: T) => T) => void, isRead: boolean] {
  const saved = useKey(key, (all) => all.load(key));
  const parse = (json: string | undefined) => schema.parse(json ? JSON.parse(json) : undefined);
  const json = saved.text(key);
  const change = (next: (now: T) => T): void => {
    const now = saved.text(key);
    if (now === undefined) void saved.load(key).then(() => change(next));
    else saved.save(key, JSON.stringify(next(parse(now))));
  };
  return [useMemo(() => parse(json), [json]), change, json !== undefined];
}

export interface SavedFiles {
  all: PickedFile[];
  add(files: PickedFile[]): Promise<void>;
  remove(files: PickedFile[]): Promise<void>;
}

export function useSavedFiles(key: string): SavedFiles {
  const saved = useKey(key, (all) => all.changeFiles(key, (files) => files));
  return {
    all: saved.files(key),
    add: (more) => saved.changeFiles(key, (files) => [...files, ...more]),
    remove: (gone) => saved.changeFiles(key, (files) => files.filter((file) => !gone.includes(file))),
  };
}
