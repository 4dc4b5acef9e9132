/** What a file's bytes are: text or not, and with which line ends. */

export const BOM = "\ufeff";
/** As far as git looks. */
export const SNIFF_BYTES = 8000;

export const isBinary = (bytes: Uint8Array): boolean => bytes.subarray(0, SNIFF_BYTES).includes(0);

/** The line end that most of a text's lines have. Undefined if it has none. */
export function lineEndOf(text: string): "\n" | "\r\n" | undefined {
  const all = text.split("\n").length - 1;
  if (all === 0) return undefined;
  return (text.split("\r\n").length - 1) * 2 > all ? "\r\n" : "\n";
}

/** Only ever adds carriage returns: one that was given was meant. */
export const withLineEnd = (text: string, end: string | undefined): string =>
  end === "\r\n" ? text.replace(/\r?\n/g, end) : text;

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
