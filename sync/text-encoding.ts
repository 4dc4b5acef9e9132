/** Text files as people save them: UTF-8, or UTF-16 with a byte order mark, as Notepad and PowerShell write it. */
import { type Bytes, utf8 } from "./bytes";

export type Encoding = "utf-8" | "utf-16le" | "utf-16be";

export function markedEncoding(start: Uint8Array): Encoding {
  const mark = ((start[0] ?? 0) << 8) | (start[1] ?? 0);
  return mark === 0xfffe ? "utf-16le" : mark === 0xfeff ? "utf-16be" : "utf-8";
}

/** A text file's bytes, or its first ones, as text without the byte order mark. Invalid bytes become U+FFFD. */
export const fileText = (bytes: Uint8Array, options?: TextDecoderOptions): string =>
  new TextDecoder(markedEncoding(bytes), options).decode(bytes);

/** Adds no byte order mark: a text that needs one starts with U+FEFF. */
export function encodeText(text: string, encoding: Encoding): Bytes {
  if (encoding === "utf-8") return utf8(text);
  const units = new DataView(new ArrayBuffer(text.length * 2));
  for (let at = 0; at < text.length; at++) units.setUint16(at * 2, text.charCodeAt(at), encoding === "utf-16le");
  return new Uint8Array(units.buffer);
}
