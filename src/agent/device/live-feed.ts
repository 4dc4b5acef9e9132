/** Live output on its way to one watcher. Under backpressure it is sent only the tail, and stalls nobody. */
import type { Clock } from "../../../sync/ports";
import type { Live, LivePiece } from "../../task/messages/live";

const WINDOW_MS = 100;

export interface Watcher {
  charsPerSecond: number;
  /** Whether its send buffer is over the limit. */
  isBehind(): boolean;
  send(piece: LivePiece): void;
}

export class LiveFeed {
  private room = 0;
  private since = -Infinity;
  /** The tasks of which something was left out. */
  private readonly skipped = new Set<string>();
  private cancel = () => {};

  constructor(
    private readonly clock: Clock,
    /** The tail of each task's current stream, by task id. */
    private readonly live: ReadonlyMap<string, Live>,
    private readonly watcher: Watcher,
  ) {}

  push(piece: LivePiece): void {
    const { clock } = this;
    if (Math.abs(clock.now() - this.since) >= WINDOW_MS)
      [this.since, this.room] = [clock.now(), (this.watcher.charsPerSecond * WINDOW_MS) / 1000];
    if (this.room > 0 && !this.skipped.has(piece.task) && !this.watcher.isBehind()) {
      this.room -= piece.text.length;
      this.watcher.send(piece);
      return;
    }
    if (this.skipped.size === 0) this.cancel = clock.after(WINDOW_MS, () => this.catchUp());
    this.skipped.add(piece.task);
  }

  close(): void {
    this.cancel();
  }

  /** A stream that has ended meanwhile needs nothing: its record has the text. */
  private catchUp(): void {
    const latest = [...this.skipped].flatMap((task) => this.live.get(task) ?? []);
    this.skipped.clear();
    this.since = -Infinity;
    for (const live of latest) this.push(live);
  }
}
