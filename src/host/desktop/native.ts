/** The `WindowSystem` for macOS and Windows, where nut-js can list the windows. */
import { dlopen } from "bun:ffi";
import { Key, keyboard, providerRegistry } from "@nut-tree-fork/nut-js";
import { nutDevices } from "./nut-devices";
import { LOCKED, type Window, type WindowSystem } from "./window-system";

const CONTROL_KEYS = new Map([
  ["\n", Key.Return],
  ["\t", Key.Tab],
]);

function systemOf(whyUnavailable: WindowSystem["whyUnavailable"], send: (character: string) => unknown): WindowSystem {
  const provider = providerRegistry.getWindow();
  const describe = async (id: number): Promise<Window> => {
    const { left, top, width, height } = await provider.getWindowRegion(id);
    return { id, title: await provider.getWindowTitle(id), box: [left, top, width, height] };
  };
  return {
    whyUnavailable,
    devices: nutDevices,
    windows: async () => (await Promise.all((await provider.getWindows()).map(describe))).filter(({ title }) => title),
    focused: () => provider.getActiveWindow(),
    focus: async (window) => void (await provider.focusWindow(window)),
    async type(text, proceed) {
      for (const character of text) {
        await proceed();
        const key = CONTROL_KEYS.get(character);
        await (key === undefined ? send(character) : keyboard.type(key));
      }
    },
  };
}

export function macOS(): WindowSystem {
  const { symbols } = dlopen("/System/Library/Frameworks/ApplicationServices.framework/ApplicationServices", {
    AXIsProcessTrusted: { returns: "bool" },
    CGPreflightScreenCaptureAccess: { returns: "bool" },
  });
  const allow = (what: string) =>
    `macOS has not allowed this. In System Settings > Privacy & Security > ${what}, allow the terminal that starts baton.`;
  const whyUnavailable = async () => {
    if (!symbols.AXIsProcessTrusted()) return allow("Accessibility");
    if (!symbols.CGPreflightScreenCaptureAccess()) return allow("Screen Recording");
    const session = await new Response(Bun.spawn(["/usr/sbin/ioreg", "-n", "Root", "-d1"]).stdout).text();
    return /"CGSSessionScreenIsLocked"\s*=\s*Yes/.test(session) ? LOCKED : undefined;
  };
  return systemOf(whyUnavailable, (character) => keyboard.type(character));
}

const INPUT_BYTES = 40;
const [INPUT_KEYBOARD, KEY_UP, KEY_UNICODE, SWITCH_DESKTOP] = [1, 2, 4, 0x100];

export function windows(): WindowSystem {
  const { symbols } = dlopen("user32.dll", {
    OpenInputDesktop: { args: ["u32", "i32", "u32"], returns: "u64" },
    CloseDesktop: { args: ["u64"], returns: "i32" },
    SendInput: { args: ["u32", "ptr", "i32"], returns: "u32" },
  });
  const whyUnavailable = async () => {
    const desktop = symbols.OpenInputDesktop(0, 0, SWITCH_DESKTOP);
    if (!desktop) return LOCKED;
    symbols.CloseDesktop(desktop);
    return undefined;
  };
  const event = (unit: string, flags: number) => {
    const input = Buffer.alloc(INPUT_BYTES);
    input.writeUInt32LE(INPUT_KEYBOARD, 0);
    input.writeUInt16LE(unit.charCodeAt(0), 10);
    input.writeUInt32LE(KEY_UNICODE | flags, 12);
    return input;
  };
  return systemOf(whyUnavailable, (character) => {
    const events = character.split("").flatMap((unit) => [event(unit, 0), event(unit, KEY_UP)]);
    if (symbols.SendInput(events.length, Buffer.concat(events), INPUT_BYTES) !== events.length)
      throw new Error("Windows refused the keys. An app that runs as administrator cannot be typed into.");
  });
}
