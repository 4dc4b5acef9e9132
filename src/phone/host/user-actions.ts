/** What a running step needs the person who holds the phone to do. A browser opens no camera or share sheet unasked. */
import { Signal } from "../../../sync/signal";
import type { Result } from "../../agent/ports";

export type Job =
  | { kind: "photo"; take(photo: File): Promise<Result> }
  | { kind: "share"; file: File }
  | { kind: "location"; retry(): void };

export interface Errand {
  task: string;
  job: Job;
  /** Set while the browser refuses the permission. The step stays open, so that granting it goes on from here. */
  refusal?: string;
  finish(result: Result): void;
}

export class Errands {
  readonly changed = new Signal();
  readonly open = new Set<Errand>();

  /** The errand ends with the step, if that is stopped first. */
  begin(task: string, job: Job, signal: AbortSignal): { errand: Errand; result: Promise<Result> } {
    const { promise, resolve } = Promise.withResolvers<Result>();
    const stop = () => errand.finish({ ok: false });
    const errand: Errand = {
      task,
      job,
      finish: (result) => {
        signal.removeEventListener("abort", stop);
        this.open.delete(errand);
        this.changed.emit();
        resolve(result);
      },
    };
    this.open.add(errand);
    this.changed.emit();
    if (signal.aborted) stop();
    else signal.addEventListener("abort", stop);
    return { errand, result: promise };
  }

  refuse(errand: Errand, refusal: string | undefined): void {
    errand.refusal = refusal;
    this.changed.emit();
  }
}
