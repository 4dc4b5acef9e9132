/** The portal takes keysyms, and a compositor drops in silence those that the keyboard layout has no key for. */
import { dlopen } from "bun:ffi";
import { Refusal } from "../../../../sync/refusal";
import type { KeyName } from "../chords";
import type { XConnection } from "../xlib";

const xkb = dlopen("libxkbcommon.so.0", {
  xkb_keysym_from_name: { args: ["ptr", "i32"], returns: "u32" },
  xkb_utf32_to_keysym: { args: ["u32"], returns: "u32" },
}).symbols;

/** Of names that differ only in case, this picks the lower one. */
const ANY_CASE = 1;
const [FIRST_CODE, LAST_CODE, GROUPS, LEVELS] = [8, 255, 4, 4];
/** GNOME holds Shift or AltGr for a keysym, never both. */
const TYPABLE_LEVELS = 3;

/** Where XKB's name is not nut-js's. */
const NAMES: Partial<Record<KeyName, string>> = {
  LeftControl: "Control_L",
  LeftShift: "Shift_L",
  LeftAlt: "Alt_L",
  LeftSuper: "Super_L",
  PageUp: "Page_Up",
  PageDown: "Page_Down",
  CapsLock: "Caps_Lock",
  Add: "plus",
  Quote: "apostrophe",
  LeftBracket: "bracketleft",
  RightBracket: "bracketright",
};

export const keysymOfKey = (key: KeyName): number =>
  xkb.xkb_keysym_from_name(Buffer.from(`${NAMES[key] ?? key.replace(/^Num/, "")}\0`), ANY_CASE);

const keysymOf = (character: string): number =>
  character === "\n" ? keysymOfKey("Return") : xkb.xkb_utf32_to_keysym(character.codePointAt(0) ?? 0);

let xwayland: XConnection | undefined;

/** What the user's layouts can type, from the copy of the keymap that Xwayland has. Without Xwayland, ASCII is assumed. */
async function typableKeysyms(): Promise<Set<number>> {
  const xlib = process.env.DISPLAY ? await import("../xlib") : undefined;
  xwayland ??= xlib?.XConnection.open();
  if (!xlib || !xwayland) return new Set(Array.from({ length: 128 }, (_, code) => keysymOf(String.fromCharCode(code))));
  // Reading the events lets Xlib learn that the keymap has changed.
  xwayland.messages();
  const typable = new Set<number>();
  for (let group = 0; group < GROUPS; group++) {
    // A compositor takes the first key that has the keysym, at whatever level.
    const seen = new Set<number>();
    for (let code = FIRST_CODE; code <= LAST_CODE; code++)
      for (let level = 0; level < LEVELS; level++) {
        const keysym = Number(xlib.x.XkbKeycodeToKeysym(xwayland.display, code, group, level));
        if (level < TYPABLE_LEVELS && !seen.has(keysym)) typable.add(keysym);
        seen.add(keysym);
      }
  }
  return typable;
}

/** Refuses the whole text if any of it would be lost. */
export async function keysymsOf(text: string): Promise<number[]> {
  const typable = await typableKeysyms();
  const lacked = [...new Set(text)].filter((character) => !typable.has(keysymOf(character)));
  if (lacked.length === 0) return [...text].map(keysymOf);
  throw new Refusal(
    `Nothing was typed: under Wayland only what the keyboard layout has can be, and it lacks ${lacked.slice(0, 10).join(" ")}. ` +
      "Launch wl-copy with the text as its argument, which replaces the user's clipboard, and paste it.",
  );
}
