/** What a file's bytes are: text or not, and with which line ends. */

import { type Encoding, markedEncoding } from "../../../sync/text-encoding";
import { MAX_OUTPUT_CHARS } from "../gate/output";

/** Under the gate's cap on a step's output, so that a page and its notes reach the model whole. */
export const PAGE_BYTES = MAX_OUTPUT_CHARS - 4000;

export const BOM = "\ufeff";
/** As far as git looks. */
export const SNIFF_BYTES = 8000;

export const isBinary = (bytes: Uint8Array): boolean => bytes.subarray(0, SNIFF_BYTES).includes(0);

export const NEWLINE = 10;

/** Undefined for what is not text. UTF-16 is known only by its byte order mark. */
export function encodingOf(start: Uint8Array): Encoding | undefined {
  const encoding = markedEncoding(start);
  return encoding === "utf-8" && isBinary(start) ? undefined : encoding;
}

/** The line end that most of a text's lines have. Undefined if it has none. */
export function lineEndOf(text: string): "\n" | "\r\n" | undefined {
  let [all, returns] = [0, 0];
  for (let at = text.indexOf("\n"); at !== -1; at = text.indexOf("\n", at + 1)) {
    all++;
    if (text[at - 1] === "\r") returns++;
  }
  return all === 0 ? undefined : returns * 2 > all ? "\r\n" : "\n";
}

/** Only ever adds carriage returns: one that was given was meant. */
export const withLineEnd = (text: string, end: string | undefined): string =>
  end === "\r\n" ? text.replace(/\r?\n/g, end) : text;

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** As many of the first lines as make one page. */
export function pageOf(lines: string[], most: number): string[] {
  let chars = 0;
  return lines.slice(0, most).filter((line) => {
    chars += line.length + 1;
    return chars <= PAGE_BYTES;
  });
}

export const isPdf = (start: Uint8Array): boolean => String.fromCharCode(...start.subarray(0, 5)) === "%PDF-";

export const isNotebook = (name: string): boolean => /\.ipynb$/i.test(name);

/** As `read` shows lines. */
export const numbered = (lines: string[], first: number): string =>
  lines.map((line, index) => `${first + index}\t${line}`).join("\n");

export const LINE_NUMBER = /^ *\d+\t/gm;

/** Whether each line starts with the number after the last one's, as in text copied from `read` with its numbers. */
export function isNumbered(text: string): boolean {
  const lines = text.replace(/\n$/, "").split("\n");
  const first = Number.parseInt(text, 10);
  return first > 0 && lines.every((line, index) => line.trimStart().startsWith(`${first + index}\t`));
}
