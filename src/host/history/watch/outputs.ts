/** The ignored paths that each task's own commands made. Removing those again needs no copy, and is no change. */
import { covers } from "../../os/file-names";
import { CLOCK_LAG_MS } from "./copies";

export class Outputs {
  readonly makers = new Map<string, string>();
  private readonly steps = new Map<string, { start: number; end: number }[]>();

  /** One of a task's steps has just ended. */
  noteStep({ task, start }: { task: string; start: number }): void {
    this.steps.getOrInsert(task, []).push({ start, end: Date.now() });
  }

  covers(task: string, path: string): boolean {
    return covers({ has: (each) => this.makers.get(each) === task }, path);
  }

  /** A file that changed between the task's steps is the user's, wherever it lies. */
  hasFile(task: string, path: string, stats: { ctimeMs: number } | undefined): boolean {
    if (!stats || !this.covers(task, path)) return false;
    const step = this.steps.get(task)?.findLast(({ start }) => start - CLOCK_LAG_MS <= stats.ctimeMs);
    return !!step && stats.ctimeMs < step.end;
  }
}
