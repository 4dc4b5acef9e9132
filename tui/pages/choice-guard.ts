/**
 * Which choice on a panel the user has picked. Deciding takes two keys, a pick and then Enter, and a pick counts only
 * once the panel has been on screen, and the user has not typed, for a moment. So keys meant for the input line, or for
 * the last panel, decide nothing.
 */
export const SETTLING_MS = 400;

export class ChoiceGuard {
  chosen: number | undefined;
  /** The key that made the pick, if it was a digit: it may turn out to be the start of a message. */
  digit = "";
  /** The pick is confirmed, and waits for the user's text. */
  instructing = false;
  private panel: { id: string; shownAt: number } | undefined;
  private typedAt = -Infinity;

  /** Call on each frame. Returns whether this is another panel than before. */
  show(id: string | undefined, now: number): boolean {
    if (id === this.panel?.id) return false;
    this.panel = id === undefined ? undefined : { id, shownAt: now };
    this.cancel();
    return true;
  }

  isSettled(now: number): boolean {
    return this.panel !== undefined && now - this.panel.shownAt >= SETTLING_MS;
  }

  typed(now: number): void {
    this.typedAt = now;
  }

  pick(index: number, now: number, digit = ""): boolean {
    if (!this.isSettled(now) || now - this.typedAt < SETTLING_MS) return false;
    this.chosen = index;
    this.digit = digit;
    return true;
  }

  cancel(): void {
    this.chosen = undefined;
    this.digit = "";
    this.instructing = false;
  }
}
