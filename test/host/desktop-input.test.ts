/** Parsing the desktop tool's chords, text and display names. */
import { expect, test } from "bun:test";
import { parseAction } from "../../src/host/desktop/actions";
import { parseChords } from "../../src/host/desktop/chords";
import { displayOf } from "../../src/host/desktop/display";

test("chords, text and displays are read as people write them", () => {
  expect(parseChords("Ctrl + Shift+t Page_Down ctrl++ ? F5")).toEqual([
    ["LeftControl", "LeftShift", "T"],
    ["PageDown"],
    ["LeftControl", "Add"],
    "?",
    ["F5"],
  ]);
  const listed = (...keys: string[]) => parseAction({ action: "key", keys });
  expect(listed("ctrl", "shift", "l")).toMatchObject({ keys: "ctrl+shift+l" });
  expect(listed("Tab", "Tab", " ", "ctrl+a", "Delete")).toMatchObject({ keys: "Tab Tab Space ctrl+a Delete" });
  expect(parseChords("Control_L-a ctrl+-")).toEqual([
    ["LeftControl", "A"],
    ["LeftControl", "Minus"],
  ]);
  expect(() => parseChords("ctrl+hello")).toThrow('no key "hello"');
  expect(parseAction({ action: "type", text: "a\r\nb" })).toEqual({ action: "type", text: "a\nb" });
  expect(() => parseAction({ action: "type", text: "\x1b[A" })).toThrow("control character");
  expect(() => parseAction({ action: "click", x: 0 })).toThrow('needs "y"');
  expect([":0", ":0.1", "unix:0"].map((DISPLAY) => displayOf({ DISPLAY }))).toEqual([":0", ":0", ":0"]);
});
