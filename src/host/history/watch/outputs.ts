/** The ignored and large files that each task's own commands made. Removing those again needs no copy. */
import { covers } from "../../os/file-names";
import type { Seen } from "./seen";

export class Outputs {
  /** The task that made each ignored path that is not inside another. */
  readonly makers = new Map<string, string>();
  /** A file gets another `Seen` when it changes, so one that the user has saved since is not among these. */
  readonly versions = new WeakMap<Seen, string>();

  covers(task: string, path: string): boolean {
    return covers({ has: (each) => this.makers.get(each) === task }, path);
  }

  has(task: string, seen: Seen | undefined): boolean {
    return !!seen && this.versions.get(seen) === task;
  }
}
