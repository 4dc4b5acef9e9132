/**
 * The time spans of commands whose changes only inotify reported. It misses a write through a hard link or mmap, so a
 * change that is found later, with a ctime in such a span, is the task's.
 */
import type { Stats } from "node:fs";
import { type Edit, lstatWithin } from "../workspace/version";
import type { Baseline, Span } from "./baseline";

export class UnverifiedSpans {
  private spans: Span[] = [];

  get isUnaudited(): boolean {
    return this.spans.length > 0;
  }

  add(span: Span): void {
    this.spans.push(span);
  }

  /** The stats of a file that was last written in one of these times. */
  unreported({ workspace }: Baseline, { path, before, after }: Edit): Stats | undefined {
    const isRewritten = before?.kind === "file" && after?.kind === "file";
    const stats = isRewritten && this.isUnaudited ? lstatWithin(workspace, path) : undefined;
    const at = stats?.ctimeMs ?? 0;
    return this.spans.some(({ start, end }) => start <= at && at < end) ? stats : undefined;
  }

  /**
   * Brings the working copy up to date between steps, and returns the task's share of what differed. With `isThorough`
   * every file is checked, which verifies all spans. Undefined: there are too many files.
   */
  async catchUp(baseline: Baseline, isThorough: boolean): Promise<Edit[] | undefined> {
    const span = this.spans[0] && { start: this.spans[0].start, end: Infinity };
    const found = await (isThorough ? baseline.audit(span) : baseline.refresh(undefined, span)).catch((error) => {
      // The inotify events that were read are lost, so the next refresh must be a walk.
      baseline.close();
      throw error;
    });
    const ours = found?.filter((edit) => this.unreported(baseline, edit));
    if (isThorough) this.spans = [];
    return ours;
  }
}
