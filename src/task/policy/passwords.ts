/**
 * Finds passwords by where they stand. A password can be short or a plain word, so its value says little, and each rule
 * is for a form in which source code would not put a name or a type.
 */
import { isDefaultValue } from "./secret-names";

/** Offsets into a text. */
export type Span = [start: number, end: number];

/** A reference, a template, a path, a URL, or an example. */
export const NOT_A_VALUE = /^[$%<{[(/~.*@#]|\{|[$%]\(|:\/\/|^(x+|\*+)$|example|your[-_]|\.\.\./i;
/** A field's or a variable's name, an object identifier, a type, or an expression. */
const NOT_A_PASSWORD =
  /pass|secret|^pwd?\d?$|^(u?int|bytes|utf|str(ing)?|varchar|bool(ean)?|any|text)\d*$|^\d+(\.\d+)+$|^\w+[([<]|^[a-z_]\w*\.[a-z_]|^[!&|]/i;

/** The start of a line, also behind grep's or a diff's prefix. */
const LINE = String.raw`(?<=^|^[+-]|[:-]\d+[:-]|^[\w./-]+:)`;
const END = String.raw`(?=[ \t]*$|[ \t]+#)`;
const VALUE = "([^\\s\"'`\\\\]{2,255}[^\\s\"'`\\\\,;:)])";
const QUOTED = "([^\\s\"'`]{3,256})";
const VARIABLE = "(?:PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|_SECRET)";
const FIELD = "(?:password|passwd|passphrase)";

const SETTINGS_YAML = String.raw`(?:database|secrets|application|config|compose|values|settings)[\w.-]{0,32}\.ya?ml[:-](?:\d{1,9}[:-])? {0,32}`;
const LOGIN_LINE = String.raw` (?:user(?:name)?|host|port|database|adapter): [a-z\d][\w.-]{0,63}\r?`;

/** The rest of one command, up to an option. */
const OPTIONS = String.raw`\b[^\n|;&]{0,256}? `;

const rules = (flags: string, ...sources: string[]) => sources.map((source) => new RegExp(source, `dgm${flags}`));

/** Whatever stands here is a password: in a variable, an XML element, a connection string, an option, or a settings file. */
const ANY_VALUE = [
  ...rules(
    "",
    String.raw`${VARIABLE}=${VALUE}(?!\S)`,
    `${VARIABLE}=["']${QUOTED}["']`,
    `${VARIABLE}: +["']?${VALUE}["']?${END}`,
    String.raw`(?<![\w/-])(?:mysql|mariadb)(?:-?dump|-?admin)?(?= -)${OPTIONS}-p(?!\d+:\d)["']?${VALUE}`,
    String.raw`\bcurl${OPTIONS}(?:-u|--user) ["']?[^\s:]{1,256}:${VALUE}`,
    String.raw`\b(?:sshpass |(?:docker|podman) login${OPTIONS})-p ?["']?${VALUE}`,
    String.raw`\bredis-cli${OPTIONS}-a ["']?${VALUE}`,
  ),
  ...rules(
    "i",
    String.raw`<password>([^\s<]{3,256})<`,
    ";(?:password|pwd)=([^\\s;\"'`]{3,256})",
    String.raw`--password=${VALUE}(?!\S)`,
    String.raw`password[ \t]*=[ \t]*["']([^\s"'\x60]{8,256})["']`,
    String.raw`${FIELD}(?<=${LINE}[\w.-]{0,80}${FIELD})=${VALUE}${END}`,
    String.raw`password(?<=\bmachine \S{1,256}\s{1,9}login \S{1,256}\s{1,9}password) (\S{3,256})`,
  ),
  // A plain word behind grep's name for a YAML file of settings, or below the rest of a login. Then a line of .pgpass.
  ...rules(
    "",
    String.raw`password: (?<=(?:${SETTINGS_YAML}|${LOGIN_LINE}\n[^\n]{0,200}) password: )([a-z][a-z-]{5,63})${END}`,
    String.raw`:[56]43\d:[\w*-]{1,64}:[\w*.@-]{1,64}:(\S{4,256})$`,
  ),
];
/** Code puts names and labels here too, so the value must be no word. */
const NO_WORD = rules(
  "i",
  String.raw`${FIELD}\\?["']?[ \t]*(?:=>|[:=])[ \t]*\\?["']([^\s"'\x60\\]{4,256})\\?["']`,
  String.raw`${FIELD}[ \t]*[:=][ \t]*${VALUE}${END}`,
);

/** Whether ordinary text could hold this by chance: a word, a name or a number. */
export const isWord = (value: string): boolean => /^([\p{L}\p{M}_.:?-]+|[\d.]+)$/u.test(value);

export const isPassword = (value: string): boolean =>
  !isDefaultValue(value) && !NOT_A_VALUE.test(value) && !NOT_A_PASSWORD.test(value) && !/^[A-Z_]+$/.test(value);

export function passwords(text: string): Span[] {
  if (!/passw|passphrase|_pass\b|pwd|_secret|mysql|mariadb|curl|sshpass| login|redis-cli|:[56]43\d:/i.test(text))
    return [];
  const found = (patterns: RegExp[], holds: (value: string) => boolean) =>
    patterns
      .flatMap((pattern) => [...text.matchAll(pattern)])
      .flatMap(({ 1: value = "", indices }): Span[] => (indices?.[1] && holds(value) ? [indices[1]] : []));
  return [...found(ANY_VALUE, isPassword), ...found(NO_WORD, (value) => isPassword(value) && !isWord(value))];
}

/**
 * Where known short passwords stand by themselves: as a whole word, or, for one that is an ordinary word, as a whole
 * line, which is how a program prints a variable.
 */
export const standingAlone = (text: string, values: string[]): Span[] =>
  values.flatMap((value) => {
    const spans: Span[] = [];
    const edge = isWord(value) ? /^[\r\n]?$/ : /^\W?$/;
    for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1))
      if (edge.test(text.charAt(at - 1)) && edge.test(text.charAt(at + value.length)))
        spans.push([at, at + value.length]);
    return spans;
  });
