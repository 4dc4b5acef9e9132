/** A message to a chat, as every service is given it. Its text is never markup. */

/** Telegram takes 4,096 characters, and Slack advises 4,000. */
export const MAX_MESSAGE_CHARS = 4000;
/** More blanks than this at a message's start are dropped, since a service refuses one that is all blanks. */
const MAX_INDENT_CHARS = 200;

/** One or more whole lines. */
export interface Part {
  text: string;
  style?: "bold" | "code";
}

export interface Button {
  label: string;
  /** What a tap sends back. Telegram takes 64 bytes. */
  data: string;
}

export interface ChatMessage {
  parts: Part[];
  /** In rows. */
  buttons?: Button[][];
}

export const textOfParts = (parts: Part[]): string => parts.map(({ text }) => text).join("\n");

/** The longest start of a text that fits, ending at a line or a word if one is near, and never inside a character. */
export function headOf(text: string, most: number): string {
  if (text.length <= most) return text;
  const fitting = text.slice(0, most).replace(/[\ud800-\udbff]$/, "");
  const end = ["\n", " "].map((gap) => fitting.lastIndexOf(gap)).find((at) => at > most * 0.8);
  return fitting.slice(0, end);
}

export const cutTo = (text: string, most: number): string => (text.length > most ? `${headOf(text, most - 1)}…` : text);

/** A text as at most `most` messages. The last is cut if that is too few. */
export function messagesOf(text: string, most: number): ChatMessage[] {
  const messages: ChatMessage[] = [];
  for (let rest = text.toWellFormed().trim(); rest !== ""; ) {
    if (rest.slice(0, MAX_INDENT_CHARS).trim() === "") rest = rest.trimStart();
    const isLast = messages.length === most - 1;
    const piece = (isLast ? cutTo : headOf)(rest, MAX_MESSAGE_CHARS);
    messages.push({ parts: [{ text: piece }] });
    rest = isLast ? "" : rest.slice(piece.length).replace(/^\s*\n|^ /, "");
  }
  return messages;
}
