/**
 * Drops a tap that was meant for another control: one on a button that has only just appeared or changed its label,
 * and the second of a double tap if something else has moved under the finger. It covers every screen.
 */

/** Faster than anyone reads a label and reacts to it. */
export const REACTION_MS = 400;
const DOUBLE_TAP_MS = 500;
const DOUBLE_TAP_PX = 40;

const CONTROLS = "button, a, summary, dialog, input[type=checkbox]";

export function guardTaps(): void {
  const changedAt = new WeakMap<Node, number>();
  new MutationObserver((changes) => {
    const now = performance.now();
    for (const { type, target, addedNodes } of changes) {
      const relabelled = type === "characterData" && target.parentElement?.closest("button");
      for (const node of relabelled ? [relabelled] : addedNodes) changedAt.set(node, now);
    }
  }).observe(document.body, { subtree: true, childList: true, characterData: true });
  const isNew = (node: Node | null, at: number): boolean =>
    !!node && (at - (changedAt.get(node) ?? -Infinity) < REACTION_MS || isNew(node.parentNode, at));

  // Safari reports every click's pointer as a mouse, so the type is taken from the press.
  let isTouch = false;
  let last: { tap: MouseEvent; control: Element; label: string | null } | undefined;
  window.addEventListener(
    "pointerdown",
    ({ pointerType }) => {
      isTouch = pointerType !== "mouse";
    },
    true,
  );
  window.addEventListener(
    "click",
    (tap) => {
      const control = tap.target instanceof Element ? tap.target.closest(CONTROLS) : null;
      // A key press has no `detail`, and the system counts a mouse's double click in it.
      if (!control || tap.detail === 0) return;
      const isSecond =
        last &&
        tap.timeStamp - last.tap.timeStamp < DOUBLE_TAP_MS &&
        Math.hypot(tap.clientX - last.tap.clientX, tap.clientY - last.tap.clientY) < DOUBLE_TAP_PX;
      const isReplaced = last?.control !== control || last.label !== control.textContent;
      const isStray = isTouch
        ? (isSecond && isReplaced) || (control.matches("button") && isNew(control, tap.timeStamp))
        : tap.detail > 1 && isReplaced;
      if (isStray) {
        tap.preventDefault();
        tap.stopImmediatePropagation();
      } else last = { tap, control, label: control.textContent };
    },
    true,
  );
}
