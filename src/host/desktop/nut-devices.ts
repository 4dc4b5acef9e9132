/** The screen, the mouse and chords through nut-js, for X11, macOS and Windows. */
import { Button as Buttons, Key, keyboard, mouse, providerRegistry, screen } from "@nut-tree-fork/nut-js";
import { MODIFIERS } from "./chords";
import type { Devices } from "./window-system";

const BUTTONS = { left: Buttons.LEFT, right: Buttons.RIGHT, middle: Buttons.MIDDLE };
/** nut-js scrolls by notches under X11, pixels on macOS, and 120ths of a notch on Windows. */
const NOTCH = process.platform === "linux" ? 1 : process.platform === "darwin" ? 40 : 120;

const DEVICES: Devices = {
  screenSize: async () => ({ width: await screen.width(), height: await screen.height() }),

  async grab() {
    const frame = await screen.grab();
    if (frame.bitsPerPixel !== 32)
      throw new Error("The screen has too few colours to capture. Set its depth to 24 bits.");
    return frame;
  },

  async pointer() {
    const { x, y } = await mouse.getPosition();
    return { x, y };
  },

  move: async (to) => void (await mouse.setPosition(to)),

  async setButton(button, isDown) {
    await (isDown ? mouse.pressButton(BUTTONS[button]) : mouse.releaseButton(BUTTONS[button]));
  },

  async click(button, count) {
    if (count > 1) await mouse.doubleClick(BUTTONS[button]);
    if (count !== 2) await mouse.click(BUTTONS[button]);
  },

  async scroll(dx, dy) {
    const amount = (notches: number) => Math.ceil(Math.abs(notches) * NOTCH);
    if (dy) await (dy > 0 ? mouse.scrollDown(amount(dy)) : mouse.scrollUp(amount(dy)));
    if (dx) await (dx > 0 ? mouse.scrollRight(amount(dx)) : mouse.scrollLeft(amount(dx)));
  },

  async press(chord) {
    const keys = chord.map((name) => Key[name]);
    // macOS reads a key's modifiers from its own event. Elsewhere each is a key like any other.
    const strokes = process.platform === "darwin" ? [keys] : keys.map((key) => [key]);
    try {
      for (const stroke of strokes) await keyboard.pressKey(...stroke);
    } finally {
      for (const stroke of strokes.reverse()) await keyboard.releaseKey(...stroke);
    }
  },
};

export async function nutDevices(): Promise<Devices> {
  keyboard.config.autoDelayMs = 0;
  mouse.config.autoDelayMs = 0;
  providerRegistry.getKeyboard().setKeyboardDelay(0);
  providerRegistry.getMouse().setMouseDelay(0);
  return DEVICES;
}

/** After a driver died in the middle of a step. */
export async function releaseAll(): Promise<void> {
  await nutDevices();
  for (const button of Object.values(BUTTONS)) await mouse.releaseButton(button);
  for (const key of MODIFIERS) await keyboard.releaseKey(Key[key]);
}
