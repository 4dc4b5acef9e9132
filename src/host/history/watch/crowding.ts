/** Remembers that a folder has too many files to watch, so that not every step counts them again. */
import { join } from "node:path";
import type { Edit } from "../../../agent/history/edits";
import { lstatIfPresent } from "../../os/fs";
import { stampOf, unkept } from "../../workspace/version";
import type { Recorder, Recording } from "./recorder";

const RETRY_MS = 10 * 60_000;

export class Crowding {
  private found: { until: number; rules: string } | undefined;

  constructor(private readonly workspace: string) {}

  get isCrowded(): boolean {
    if (this.found && (Date.now() > this.found.until || this.found.rules !== this.rulesStamp())) this.found = undefined;
    return this.found !== undefined;
  }

  note(): void {
    this.found ??= { until: Date.now() + RETRY_MS, rules: this.rulesStamp() };
  }

  private rulesStamp(): string {
    return stampOf(lstatIfPresent(join(this.workspace, ".gitignore")));
  }
}

/** One entry, with a fixed id, stands for whatever a task's commands changed unseen. */
export function logUnseen(recorder: Recorder, step: Recording): void {
  const edits: Edit[] = [{ path: ".", before: null, after: unkept("crowded") }];
  const entry = { id: "0".repeat(16), ...step.position(), at: Date.now(), edits, changes: edits };
  recorder.log(step.task, { ...entry, kind: "step" });
  step.onEdits?.(edits, false);
}
