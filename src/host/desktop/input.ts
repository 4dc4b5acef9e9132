/** Mouse and keyboard input through nut-js. Every key or button that is pressed is released, also on a stop. */
import { Button as Buttons, Key, keyboard, mouse, providerRegistry } from "@nut-tree-fork/nut-js";
import type { Button, Point } from "./actions";
import { type KeyName, MODIFIERS } from "./chords";

const BUTTONS = { left: Buttons.LEFT, right: Buttons.RIGHT, middle: Buttons.MIDDLE };
/** Apps take a jump for a click, so a drag moves in steps. */
const [DRAG_STEPS, DRAG_STEP_MS] = [20, 12];
/** nut-js scrolls by notches under X11, pixels on macOS, and 120ths of a notch on Windows. */
const NOTCH = process.platform === "linux" ? 1 : process.platform === "darwin" ? 40 : 120;

export function removeDelays(): void {
  keyboard.config.autoDelayMs = 0;
  mouse.config.autoDelayMs = 0;
  providerRegistry.getKeyboard().setKeyboardDelay(0);
  providerRegistry.getMouse().setMouseDelay(0);
}

export async function pointer(): Promise<Point> {
  const { x, y } = await mouse.getPosition();
  return { x, y };
}

export async function move(to: Point): Promise<void> {
  await mouse.setPosition(to);
}

export async function click(button: Button, count: number): Promise<void> {
  if (count > 1) await mouse.doubleClick(BUTTONS[button]);
  if (count !== 2) await mouse.click(BUTTONS[button]);
}

export async function drag(from: Point, to: Point, button: Button, signal: AbortSignal): Promise<void> {
  await mouse.pressButton(BUTTONS[button]);
  try {
    for (let step = 1; step <= DRAG_STEPS; step++) {
      signal.throwIfAborted();
      const along = (axis: keyof Point) => Math.round(from[axis] + ((to[axis] - from[axis]) * step) / DRAG_STEPS);
      await move({ x: along("x"), y: along("y") });
      await Bun.sleep(DRAG_STEP_MS);
    }
  } finally {
    await mouse.releaseButton(BUTTONS[button]);
  }
}

export async function scroll(dx: number, dy: number): Promise<void> {
  const amount = (notches: number) => Math.ceil(Math.abs(notches) * NOTCH);
  if (dy) await (dy > 0 ? mouse.scrollDown(amount(dy)) : mouse.scrollUp(amount(dy)));
  if (dx) await (dx > 0 ? mouse.scrollRight(amount(dx)) : mouse.scrollLeft(amount(dx)));
}

export async function press(chord: KeyName[]): Promise<void> {
  const keys = chord.map((name) => Key[name]);
  // macOS reads a key's modifiers from its own event. Elsewhere each is a key like any other.
  const strokes = process.platform === "darwin" ? [keys] : keys.map((key) => [key]);
  try {
    for (const stroke of strokes) await keyboard.pressKey(...stroke);
  } finally {
    for (const stroke of strokes.reverse()) await keyboard.releaseKey(...stroke);
  }
}

/** After a driver died in the middle of a step. */
export async function releaseAll(): Promise<void> {
  for (const button of Object.values(BUTTONS)) await mouse.releaseButton(button);
  for (const key of MODIFIERS) await keyboard.releaseKey(Key[key]);
}
