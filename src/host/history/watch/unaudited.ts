/** The commands that have ended since every file was last checked, and whose changes only inotify reported. */
import type { Author } from "./attribution";
import type { Refresh } from "./folder-index";
import type { Recorder, Recording } from "./recorder";
import { CLOCK_LAG_MS, isRegular } from "./seen";

/** A closure over plain data, which keeps no task in memory. */
const frozen = (position: ReturnType<Author["position"]>) => ({ position: () => position });

export class Unaudited {
  private steps: (Author & { end: number })[] = [];

  get isEmpty(): boolean {
    return this.steps.length === 0;
  }

  add({ position, onEdits, ...plain }: Recording): void {
    this.steps.push({ ...plain, ...frozen(position()), end: Date.now() });
  }

  clear(): void {
    this.steps = [];
  }

  /**
   * inotify misses a write through a hard link. One that is found later goes to the step that ran at its ctime, and
   * is taken out of `found`.
   */
  async record(recorder: Recorder, found: Refresh, mayBe: (stats: { nlink: number }) => boolean): Promise<void> {
    if (this.isEmpty) return;
    const groups = Map.groupBy(found.differences, ({ old, stats }) => {
      const at =
        stats &&
        isRegular(stats) &&
        old?.ino === stats.ino &&
        old.mtimeMs !== stats.mtimeMs &&
        mayBe(stats) &&
        stats.ctimeMs;
      return at ? this.steps.findLast(({ start, end }) => start - CLOCK_LAG_MS <= at && at < end) : undefined;
    });
    found.differences = groups.get(undefined) ?? [];
    for (const [author, differences] of groups)
      if (author) await recorder.record({ differences, before: recorder.index.outline }, [author], author);
  }
}
