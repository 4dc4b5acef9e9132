/** Notices a run whose work does not fit its window: after each compaction it reads again what it has just lost. */
import type { Call } from "../state";
import type { Turn } from "./passage";
import { gistOf } from "./repetition";

/** After this many compactions in a row with no new result between them, the run is paused. */
export const PAUSING_COMPACTIONS = 3;

/** FNV-1a, so that a long run keeps a number for each result and not its text. */
function fingerprint(texts: string[]): number {
  let hash = 0x811c9dc5;
  for (const text of texts)
    for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}

export class Progress {
  idleCompactions = 0;
  private readonly seen = new Set<number>();
  /** The calls since the last compaction. They are hashed only at the next, so a run that never fills up pays nothing. */
  private recent: string[][] = [];

  add(turn: Turn, calls: Call[]): void {
    this.recent.push(...gistOf(turn, calls));
  }

  compacted(): void {
    const known = this.seen.size;
    for (const gist of this.recent) this.seen.add(fingerprint(gist));
    this.recent = [];
    this.idleCompactions = this.seen.size > known ? 0 : this.idleCompactions + 1;
  }

  reset(): void {
    this.idleCompactions = 0;
    this.seen.clear();
    this.recent = [];
  }
}
