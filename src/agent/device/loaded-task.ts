/** A task that is in memory: its replica, and the fold that follows it. */
import type { Replica } from "../../../sync/replica";
import { Signal } from "../../../sync/signal";
import { Fold } from "../../task/fold/fold";
import type { TaskState } from "../../task/state";

export class Task {
  /** Fires after each committed batch has been folded. */
  readonly changed = new Signal();
  private readonly fold = new Fold();
  private frozen = false;

  constructor(readonly replica: Replica) {
    this.fold.add(replica.entries);
    replica.written.on((entries) => this.fold.add(entries));
    replica.added.on(() => this.changed.emit());
    replica.blanked.on(() => this.changed.emit());
  }

  get id(): string {
    return this.replica.task;
  }

  /** False until the task's first record has arrived. */
  get exists(): boolean {
    return this.fold.state !== undefined;
  }

  /** Read it afresh after every wait: a takeover replaces the object. */
  get state(): TaskState {
    if (!this.fold.state) throw new Error(`task ${this.id} has no first record`);
    return this.fold.state;
  }

  /** Returns whether that is news. */
  freeze(): boolean {
    if (this.frozen) return false;
    this.frozen = true;
    this.fold.freeze();
    this.changed.emit();
    return true;
  }
}
