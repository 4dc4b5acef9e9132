/** What the daemon pushes to a terminal that watches a task or the list. */
import type { Entry } from "../../../sync/record";
import type { Device } from "../../agent/device/device";
import { LiveFeed } from "../../agent/device/live-feed";
import type { ClientSession } from "./method";

const ROWS_PER_NOTICE = 200;
/** A terminal further behind than this misses live output. The receipt still reaches it. */
const LIVE_BACKLOG_BYTES = 1024 * 1024;
const LIVE_CHARS_PER_SECOND = 8 * 1024 * 1024;
/** How often an ask that is on a screen is checked for expiry. */
const RENEW_MS = 5000;

export class Subscriptions {
  private readonly sessions = new WeakMap<ClientSession, Map<string, () => void>>();

  constructor(
    private readonly device: Pick<
      Device,
      "platform" | "taskCache" | "live" | "streamed" | "renewExpiredAsks" | "presence" | "presenceChanged"
    >,
  ) {}

  list(session: ClientSession): void {
    const { taskCache } = this.device;
    this.begin(session, "list", [
      taskCache.touched.on(({ id }) => {
        const summary = taskCache.summaries.get(id);
        if (summary) void session.notify({ event: "summary", summary });
      }),
    ]);
  }

  progress(session: ClientSession, id: string): void {
    this.begin(session, `progress ${id}`, [
      this.device.streamed.on((piece) => {
        if (piece.task === id && piece.source === "progress") void session.notify({ event: "live", piece });
      }),
    ]);
  }

  async task(session: ClientSession, id: string): Promise<void> {
    const { device } = this;
    const { task, replica, release } = await device.taskCache.hold(id);
    const notify = (entries: Entry[], reset: boolean) =>
      session.notify({
        event: "rows",
        task: id,
        rows: entries.map(({ row }) => row),
        frozen: task.state.frozen,
        reset,
      });
    const send = (entries: Entry[], reset: boolean) => {
      for (let start = 0; start === 0 || start < entries.length; start += ROWS_PER_NOTICE)
        void notify(entries.slice(start, start + ROWS_PER_NOTICE), reset && start === 0);
    };
    const renew = () =>
      device.renewExpiredAsks(task).catch((error) => device.platform.report("renewing an ask", error));
    // A long history goes at the terminal's pace, which folds each part while the next is made.
    let sent = 0;
    const stopCounting = replica.blanked.on(() => (sent = 0));
    while (replica.entries.length - sent > ROWS_PER_NOTICE) {
      sent += ROWS_PER_NOTICE;
      await notify(replica.entries.slice(sent - ROWS_PER_NOTICE, sent), sent === ROWS_PER_NOTICE);
    }
    stopCounting();
    send(replica.entries.slice(sent), sent === 0);
    const renewing = setInterval(renew, RENEW_MS);
    const feed = new LiveFeed(device.platform.clock, device.live, {
      charsPerSecond: LIVE_CHARS_PER_SECOND,
      isBehind: () => session.backlog() >= LIVE_BACKLOG_BYTES,
      send: (piece) => void session.notify({ event: "live", piece }),
    });
    const live = device.live.get(id);
    if (live) feed.push(live);
    this.begin(session, id, [
      release,
      () => clearInterval(renewing),
      replica.added.on(({ entries }) => send(entries, false)),
      replica.blanked.on(() => send(replica.entries, true)),
      task.changed.on(() => task.state.frozen && send([], false)),
      device.streamed.on((piece) => piece.task === id && feed.push(piece)),
      () => feed.close(),
    ]);
    void renew();
  }

  end(session: ClientSession, name: string): void {
    this.sessions.get(session)?.get(name)?.();
    this.sessions.get(session)?.delete(name);
  }

  /** `stops` run when the watch of this name ends, or the terminal goes. */
  begin(session: ClientSession, name: string, stops: (() => void)[]): void {
    this.end(session, name);
    const known = this.sessions.get(session);
    const watches = known ?? new Map<string, () => void>();
    watches.set(name, () => stops.map((stop) => stop()));
    if (known) return;
    const { device } = this;
    this.sessions.set(session, watches);
    watches.set(
      "presence",
      device.presenceChanged.on(() => void session.notify({ event: "presence", presence: device.presence() })),
    );
    session.onClose(() => {
      for (const stop of watches.values()) stop();
      this.sessions.delete(session);
    });
  }
}
