/** Preact hooks that connect components to the phone: its signals, tasks, stored text and async actions. */
import { createContext } from "preact";
import { useContext, useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../sync/refusal";
import type { Task } from "../../agent/device/loaded-task";
import type { Phone } from "../phone";
import { toast } from "./toast";

export const PhoneContext = createContext<Phone | undefined>(undefined);

export function usePhone(): Phone {
  const phone = useContext(PhoneContext);
  if (!phone) throw new Error("a screen was drawn outside the app");
  return phone;
}

/** Draws the component again after the signal fires, at most once a frame. */
export function useSignal(signal: { on(listener: () => unknown): () => void } | undefined): void {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  useLayoutEffect(() => {
    let frame = 0;
    const stop = signal?.on(() => {
      frame ||= requestAnimationFrame(() => {
        frame = 0;
        redraw();
      });
    });
    return () => {
      cancelAnimationFrame(frame);
      stop?.();
    };
  }, [signal]);
}

/** Keeps a task in memory, and follows it. Undefined while it loads. */
export function useTask(id: string | undefined): Task | undefined {
  const { taskCache } = usePhone().device;
  const [task, setTask] = useState<Task>();
  useLayoutEffect(() => {
    if (!id) return;
    const holding = taskCache.hold(id);
    holding.then((held) => setTask(held.task)).catch((error) => toast(messageOf(error)));
    return () => void holding.then((held) => held.release());
  }, [taskCache, id]);
  useSignal(task?.changed);
  return task?.exists && task.id === id ? task : undefined;
}

/** Runs a user's action, one at a time, and shows why if it fails. */
export function useAction(): [busy: boolean, act: (action: () => unknown) => Promise<void>] {
  const [busy, setBusy] = useState(false);
  const act = async (action: () => unknown) => {
    if (busy) return;
    setBusy(true);
    try {
      await action();
    } catch (error) {
      toast(messageOf(error));
    } finally {
      setBusy(false);
    }
  };
  return [busy, act];
}

/** The outcome of `load`, which runs again when `inputs` change. Both fields are unset while it runs. */
export function useLoaded<T>(load: () => Promise<T>, inputs: unknown[]): { value?: T; error?: string } {
  const [outcome, setOutcome] = useState<{ value?: T; error?: string }>({});
  useLayoutEffect(() => {
    let wanted = true;
    setOutcome({});
    load().then(
      (value) => wanted && setOutcome({ value }),
      (error) => wanted && setOutcome({ error: messageOf(error) }),
    );
    return () => {
      wanted = false;
    };
  }, inputs);
  return outcome;
}

/** The last value that was set, so that what is being read stays on the screen while it loads anew, or fails to. */
export function useLatest<T>(value: T | undefined): T | undefined {
  const last = useRef(value);
  last.current = value ?? last.current;
  return last.current;
}
