/** Makes other people's text safe to show. */

const escaped = (character: string): string =>
  `<U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}>`;

/** For cards, which must show exactly what will happen: every control and invisible character is spelled out. */
export const visible = (text: string): string =>
  text.replaceAll("\r\n", "␍\n").replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, escaped);

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the terminal sequences to remove
const SEQUENCES = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)/g;

/** For output and prose: colours and cursor movements are dropped, and no control character is left to act. */
export const plain = (text: string): string =>
  text
    .replace(SEQUENCES, "")
    .replace(/\r\n?/g, "\n")
    .replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, escaped);

export function oneLine(text: string, most: number): string {
  const line = text
    .slice(0, most * 4)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > most ? `${line.slice(0, most - 1).toWellFormed()}…` : line;
}

/** A program and its arguments as one would type them. */
export const commandLine = (argv: string[]): string =>
  argv.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
