/** A task or the list, kept current in this process. The task is folded here, from the daemon's records. */
import { Entry } from "../../sync/record";
import { Signal } from "../../sync/signal";
import { Fold } from "../task/fold/fold";
import { extendLive, isStreamOver, type Live, type LivePiece } from "../task/messages/live";
import type { Presence } from "../task/view/status-lines";
import { byUrgency, type Summary } from "../task/view/summary";
import type { Connection, Watched, WatchedList } from "./connection";

const FIRST_TASKS = 200;

export async function watchTask(connection: Connection, prefix: string): Promise<Watched & { entries: Entry[] }> {
  const task = await connection.call("task", { task: prefix });
  const [changed, streamed] = [new Signal(), new Signal<LivePiece>()];
  let fold = new Fold();
  let entries: Entry[] = [];
  let live: Live | undefined;
  let presence: Presence | undefined;
  const stop = connection.events.on((notice) => {
    if (notice.event === "presence") presence = notice.presence;
    else if (notice.event === "live" && notice.piece.task === task) {
      live = extendLive(live, notice.piece, Date.now());
      streamed.emit(notice.piece);
    } else if (notice.event === "rows" && notice.task === task) {
      if (notice.reset) [fold, entries] = [new Fold(), []];
      const fresh = notice.rows.map((row) => new Entry(row));
      entries.push(...fresh);
      fold.add(fresh);
      if (notice.frozen) fold.freeze();
      if (live && fold.state && isStreamOver(fold.state, live)) live = undefined;
    } else return;
    if (fold.state) changed.emit();
  });
  const first = await connection.call("watch", { task });
  return {
    changed,
    streamed,
    get state() {
      if (!fold.state) throw new Error(`the daemon sent no first record for ${task}`);
      return fold.state;
    },
    get entries() {
      return entries;
    },
    get presence() {
      return presence ?? first;
    },
    get live() {
      return live;
    },
    close() {
      stop();
      // If the daemon is gone there is nothing left to unwatch.
      connection.call("unwatch", { task }).catch(() => undefined);
    },
  };
}

/** Resolves with the first screenfuls. The rest of a long list follows. */
export async function watchList(connection: Connection): Promise<WatchedList> {
  const changed = new Signal();
  const summaries = new Map<string, Summary>();
  let sorted: Summary[] | undefined;
  let presence: Presence | undefined;
  const add = (tasks: Summary[]) => {
    for (const summary of tasks) if (!summaries.has(summary.id)) summaries.set(summary.id, summary);
    sorted = undefined;
    changed.emit();
  };
  connection.events.on((notice) => {
    if (notice.event === "presence") presence = notice.presence;
    else if (notice.event === "summary") summaries.set(notice.summary.id, notice.summary);
    else return;
    if (notice.event === "summary") sorted = undefined;
    changed.emit();
  });
  const first = await connection.call("watchList", { most: FIRST_TASKS });
  add(first.tasks);
  // It can fail only if the daemon is gone, which `connection.lost` tells.
  if (first.tasks.length === FIRST_TASKS)
    connection.call("list", {}).then(
      ({ tasks }) => add(tasks),
      () => undefined,
    );
  return {
    changed,
    get tasks() {
      sorted ??= [...summaries.values()].filter(({ forgotten }) => !forgotten).sort(byUrgency);
      return sorted;
    },
    get presence() {
      return presence ?? first.presence;
    },
  };
}
