import { expect, test } from "bun:test";
import { KeyDecoder } from "../../tui/terminal/key-decoder";

/** What follows `CSI`, and the key or the text that it means. */
const SEQUENCES = {
  "Dvorak's Ctrl+E, on the US D key": ["101::100;5u", "ctrl+e"],
  "Dvorak's Ctrl+J, on the US C key": ["106::99;5u", "ctrl+j"],
  "Dvorak's Ctrl+comma, on the US W key": ["44::119;5u", "ctrl+,"],
  "Bépo's Ctrl+é, on the US W key": ["233::119;5u", "ctrl+é"],
  "Russian Ctrl+С": ["1089::99;5u", "ctrl+c"],
  "Korean Ctrl+ㅊ": ["12618::99;5u", "ctrl+c"],
  "Alt+<, with Shift": ["44:60;4u", "alt+<"],
  "Ctrl+_, with Shift": ["45:95;6u", "ctrl+_"],
  "Ctrl+Shift+A": ["97:65;6u", "ctrl+shift+a"],
  "Ctrl+A under Caps Lock and Num Lock": ["97;197u", "ctrl+a"],
  "Left under Num Lock": ["1;129D", "left"],
  "Meta+C": ["99;33u", "meta+c"],
  "Hyper+Enter": ["13;17u", "hyper+enter"],
  "Ctrl+[": ["91;5u", "escape"],
  "a repeat": ["99;5:2u", "ctrl+c"],
  "a release": ["99;5:3u", "unknown"],
  "an arrow's release": ["1;1:3A", "unknown"],
  "a modifier alone": ["57442;5u", "unknown"],
  "Ctrl+F13": ["57376;5u", "unknown"],
  "a reply with the flags": ["?5u", "unknown"],
  "the keypad's 7": ["57406;129u", "7"],
  "the keypad's minus": ["57412u", "-"],
  "the keypad's Enter, with Shift": ["57414;2u", "shift+enter"],
  "the keypad's Left, with Ctrl": ["57417;5u", "ctrl+left"],
  "the keypad's Delete": ["57426u", "delete"],
  "Shift+1": ["49:33;2u", "!"],
  "a letter under Caps Lock": ["97;65u", "A"],
  "text with its key": ["97;;229u", "å"],
  "text with no key": ["0;;54620:44544u", "한글"],
  "a code beyond Unicode": ["99999999u", "unknown"],
  "xterm's Alt+<": ["27;4;60~", "alt+<"],
  "xterm's Shift+Enter": ["27;2;13~", "shift+enter"],
};

test.each(Object.entries(SEQUENCES))("%s", (_, [sequence, meaning]) => {
  const decoder = new KeyDecoder();
  const keys = [...`\x1b[${sequence}`].flatMap((byte) => decoder.push(byte));
  expect(keys.map(({ name, text }) => text ?? name)).toEqual([meaning]);
});
