/**
 * The times when commands ran whose changes are known only by the system's word. It does not tell of a write through a
 * hard link or a memory map, so a file that is found later, and last changed in such a time, is the task's.
 */
import type { Stats } from "node:fs";
import { type Edit, statsIn } from "../workspace/version";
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
  unheard({ workspace }: Baseline, { path, before, after }: Edit): Stats | undefined {
    const isRewritten = before?.kind === "file" && after?.kind === "file";
    const stats = isRewritten && this.isUnaudited ? statsIn(workspace, path) : undefined;
    const at = stats?.ctimeMs ?? 0;
    return this.spans.some(({ start, end }) => start <= at && at < end) ? stats : undefined;
  }

  /**
   * Brings the working copy up to date between steps, and returns the task's share of what differed. With `isThorough`
   * every file is looked at, which leaves nothing to hearsay. Undefined: there are too many files.
   */
  async catchUp(baseline: Baseline, isThorough: boolean): Promise<Edit[] | undefined> {
    const span = this.spans[0] && { start: this.spans[0].start, end: Infinity };
    const found = await (isThorough ? baseline.audit(span) : baseline.refresh(undefined, span)).catch((error) => {
      // What the system had told of is lost, so the next look must be a walk.
      baseline.close();
      throw error;
    });
    const ours = found?.filter((edit) => this.unheard(baseline, edit));
    if (isThorough) this.spans = [];
    return ours;
  }
}
