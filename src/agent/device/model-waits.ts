/** The runs on this device that are waiting for a model which is silent or failing. */
import { Signal } from "../../../sync/signal";
import type { ModelWait, ModelWaits } from "../../task/messages/model-wait";

export class WaitingRuns {
  readonly changed = new Signal();
  private readonly byRun = new Map<string, { task: string; wait: ModelWait }>();

  /** Undefined ends the wait. */
  set(task: string, run: string, wait: ModelWait | undefined): void {
    if (JSON.stringify(this.byRun.get(run)?.wait) === JSON.stringify(wait)) return;
    if (wait) this.byRun.set(run, { task, wait });
    else this.byRun.delete(run);
    this.changed.emit();
  }

  /** Of a task's runs, the one that began to wait last. */
  byTask(): ModelWaits {
    return Object.fromEntries([...this.byRun.values()].map(({ task, wait }) => [task, wait]));
  }
}
