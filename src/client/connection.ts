/** The types of a connection to the daemon and of what is watched through it, for the CLI and the terminal UI. */
import type { Signal } from "../../sync/signal";
import type { Api } from "../host/api";
import type { Notice } from "../host/api/method";
import type { Live, LivePiece } from "../task/messages/live";
import type { TaskState } from "../task/state";
import type { Presence } from "../task/view/status-lines";
import type { Summary } from "../task/view/summary";

export type Params<M extends keyof Api> = Parameters<Api[M]["run"]>[0];
export type Returned<M extends keyof Api> = Awaited<ReturnType<Api[M]["run"]>>;

export interface Connection {
  /** Rejects with a `Refusal`: the daemon's, or one that says the daemon is gone. */
  call<M extends keyof Api>(method: M, params: Params<M>): Promise<Returned<M>>;
  readonly events: Signal<Notice>;
  /** Fires if the daemon goes away. */
  readonly lost: Signal;
  close(): void;
}

/** A task, folded in this process from the records that the daemon sends. Made by `watchTask` in ./watch. */
export interface Watched {
  readonly state: TaskState;
  readonly presence: Presence;
  readonly live: Live | undefined;
  /** Fires for any change to the three above. */
  readonly changed: Signal;
  readonly streamed: Signal<LivePiece>;
  close(): void;
}

/** The task list, kept current. Made by `watchList` in ./watch. */
export interface WatchedList {
  readonly tasks: Summary[];
  readonly presence: Presence;
  readonly changed: Signal;
}
