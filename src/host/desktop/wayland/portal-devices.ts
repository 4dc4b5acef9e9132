/** The mouse and chords through a portal's session, and the screen from its PipeWire stream, which GStreamer reads. */
import { Refusal } from "../../../../sync/refusal";
import type { Button, Point } from "../actions";
import type { KeyName } from "../chords";
import type { Devices, Frame, Size } from "../window-system";
import { keysymOfKey } from "./keysyms";
import type { PortalSession } from "./portal";

export const GSTREAMER = "gst-launch-1.0";
export const INSTALL_GSTREAMER =
  "Install GStreamer's tools, base plugins and PipeWire plugin: gstreamer1.0-tools, gstreamer1.0-plugins-base and " +
  "gstreamer1.0-pipewire, or on Fedora pipewire-gstreamer.";

/** Linux's evdev codes. */
const BUTTONS = { left: 0x110, right: 0x111, middle: 0x112 };
const [VERTICAL, HORIZONTAL] = [0, 1];
const GRAB_MS = 10_000;

export class PortalDevices implements Devices {
  /** Where this session last put the pointer. Wayland does not tell where it is. */
  private position: Point = { x: 0, y: 0 };

  constructor(readonly session: PortalSession) {}

  async screenSize(): Promise<Size> {
    return this.session.size;
  }

  async grab(signal: AbortSignal): Promise<Frame> {
    const { node, size } = this.session;
    const format = `video/x-raw,format=BGRx,width=${size.width},height=${size.height}`;
    const pipeline = `pipewiresrc path=${node} always-copy=true num-buffers=1 ! videoconvert ! videoscale ! ${format} ! fdsink`;
    const reader = Bun.spawn([GSTREAMER, "--quiet", ...pipeline.split(" ")], {
      stderr: "pipe",
      signal,
      timeout: GRAB_MS,
    });
    const [pixels, errors] = await Promise.all([
      new Response(reader.stdout).bytes(),
      new Response(reader.stderr).text(),
    ]);
    signal.throwIfAborted();
    if (pixels.length === size.width * size.height * 4)
      return { ...size, data: Buffer.from(pixels), byteWidth: size.width * 4 };
    const advice = errors.includes("no element") ? ` ${INSTALL_GSTREAMER}` : "";
    throw new Refusal(`The screen's stream gave no picture (${errors.split("\n")[0] || "no answer"}).${advice}`);
  }

  async pointer(): Promise<Point> {
    return this.position;
  }

  async move(to: Point): Promise<void> {
    await this.session.notify("PointerMotionAbsolute", "udd", this.session.node, to.x, to.y);
    this.position = to;
  }

  setButton(button: Button, isDown: boolean): Promise<void> {
    return this.session.notify("PointerButton", "iu", BUTTONS[button], Number(isDown));
  }

  async click(button: Button, count: number): Promise<void> {
    for (let click = 0; click < count; click++)
      for (const isDown of [true, false]) await this.setButton(button, isDown);
  }

  async scroll(dx: number, dy: number): Promise<void> {
    const turn = (axis: number, notches: number) =>
      this.session.notify("PointerAxisDiscrete", "ui", axis, Math.sign(notches) * Math.ceil(Math.abs(notches)));
    if (dy) await turn(VERTICAL, dy);
    if (dx) await turn(HORIZONTAL, dx);
  }

  press(chord: KeyName[]): Promise<void> {
    return this.stroke(chord.map(keysymOfKey));
  }

  /** Presses the keys in order, and releases them in reverse. If the driver dies meanwhile, the compositor releases them. */
  async stroke(keysyms: number[]): Promise<void> {
    for (const keysym of keysyms) await this.session.notify("KeyboardKeysym", "iu", keysym, 1);
    for (const keysym of keysyms.toReversed()) await this.session.notify("KeyboardKeysym", "iu", keysym, 0);
  }
}
