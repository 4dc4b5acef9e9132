/** Puts a command's arguments into its text, as Claude Code and Codex do. An argument is never searched for placeholders. */

export interface Template {
  text: string;
  /** Codex takes `NAME=value` for `$NAME`, and `$$` for a dollar sign. */
  isCodex?: boolean;
  /** The names that its front matter gives to the arguments, in order. */
  names?: string[];
  /** For `${NAME}`. */
  variables?: Record<string, string>;
}

const PLACEHOLDER = /\\\$(?=\d|ARGUMENTS)|\$\$|\$\{(\w+)\}|\$ARGUMENTS\[(\d+)\]|\$(\d)(?!\w|[.,]\d)|\$([A-Za-z_]\w*)/g;

/** Split at white space, but for what is in quotes. A quote that is not closed, as in "don't", is only a character. */
export const wordsIn = (args: string): string[] =>
  [...args.matchAll(/(\w+=)?(?:"([^"]*)"|'([^']*)')(?!\S)|\S+/g)].map(([word, key = "", double, single]) => {
    const quoted = double ?? single;
    return quoted === undefined ? word : key + quoted;
  });

/** Arguments that the text has no place for are added at its end. */
export function filled({ text, isCodex, names = [], variables = {} }: Template, args: string): string {
  const words = wordsIn(args);
  // Claude Code counts from $0 now. Its older commands, like Codex's, have none, and count from $1.
  const first = !isCodex && /(?<!\\)\$0(?!\w|[.,]\d)/.test(text) ? 0 : 1;
  const named = (name: string): string | undefined => {
    if (name === "ARGUMENTS") return args;
    if (isCodex) return words.find((word) => word.startsWith(`${name}=`))?.slice(name.length + 1);
    return names.includes(name) ? (words[names.indexOf(name)] ?? "") : undefined;
  };
  let isPlaced = false;
  const result = text.replace(PLACEHOLDER, (whole, variable, index, digit, name) => {
    if (whole === "\\$" || whole === "$$") return whole === "$$" && !isCodex ? whole : "$";
    if (variable) return Object.hasOwn(variables, variable) ? (variables[variable] ?? "") : whole;
    const value = name ? named(name) : words[index ? Number(index) : Number(digit) - first];
    isPlaced ||= value !== undefined;
    return value ?? whole;
  });
  return isPlaced || args === "" ? result : `${result}\n\nARGUMENTS: ${args}`;
}
