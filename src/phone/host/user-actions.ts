/** Tracks running steps that wait for a tap, since a browser opens the camera or the share menu only on a gesture. */
import { Signal } from "../../../sync/signal";
import type { Result } from "../../agent/ports";

export type UserActionRequest =
  | { kind: "photo"; take(photo: File): Promise<Result> }
  | { kind: "share"; file: File }
  | { kind: "location"; retry(): void };

export interface UserAction {
  task: string;
  request: UserActionRequest;
  /** Set while the browser refuses the permission. The step stays open, so that granting it goes on from here. */
  refusal?: string;
  finish(result: Result): void;
}

export class UserActions {
  readonly changed = new Signal();
  readonly open = new Set<UserAction>();

  /** The action also ends when `signal` aborts, because the step was stopped. */
  begin(
    task: string,
    request: UserActionRequest,
    signal: AbortSignal,
  ): { userAction: UserAction; result: Promise<Result> } {
    const { promise, resolve } = Promise.withResolvers<Result>();
    const stop = () => userAction.finish({ ok: false });
    const userAction: UserAction = {
      task,
      request,
      finish: (result) => {
        signal.removeEventListener("abort", stop);
        this.open.delete(userAction);
        this.changed.emit();
        resolve(result);
      },
    };
    this.open.add(userAction);
    this.changed.emit();
    if (signal.aborted) stop();
    else signal.addEventListener("abort", stop);
    return { userAction, result: promise };
  }

  refuse(userAction: UserAction, refusal: string | undefined): void {
    userAction.refusal = refusal;
    this.changed.emit();
  }
}
