/** Syntax highlighting, with Prism. */
import Prism from "prismjs";
import "prismjs/components/prism-bash";
import "prismjs/components/prism-c";
import "prismjs/components/prism-cpp";
import "prismjs/components/prism-csharp";
import "prismjs/components/prism-diff";
import "prismjs/components/prism-docker";
import "prismjs/components/prism-go";
import "prismjs/components/prism-java";
import "prismjs/components/prism-json";
import "prismjs/components/prism-kotlin";
import "prismjs/components/prism-lua";
import "prismjs/components/prism-makefile";
import "prismjs/components/prism-markup-templating";
import "prismjs/components/prism-php";
import "prismjs/components/prism-python";
import "prismjs/components/prism-ruby";
import "prismjs/components/prism-rust";
import "prismjs/components/prism-sql";
import "prismjs/components/prism-swift";
import "prismjs/components/prism-toml";
import "prismjs/components/prism-typescript";
import "prismjs/components/prism-yaml";
import { type Line, memoizedLines, type Style, span } from "../text";

/** Code is coloured a piece at a time, so that a block that grows costs no more than its last piece. */
export const PIECE_LINES = 60;
/** A longer piece stays plain, since some input takes a grammar quadratic time. */
const MAX_PIECE_CHARS = 8000;

/** Lines after this many stay plain, or they would delay the first screen of a huge file. */
const MAX_COLOURED_LINES = 1200;

const OTHER_NAMES = new Map(
  Object.entries({
    typescript: "tsx mts cts",
    javascript: "jsx mjs cjs",
    bash: "zsh console",
    c: "h",
    cpp: "c++ cc hpp",
    rust: "rs",
    go: "golang",
    json: "jsonc jsonl",
    diff: "patch",
    markup: "vue svelte htm",
    css: "scss",
  }).flatMap(([language, names]) => names.split(" ").map((name) => [name, language])),
);

const KINDS: [Style, string][] = [
  ["faint", "comment prolog doctype shebang"],
  ["keyword", "keyword atrule important tag selector"],
  ["string", "string char regex attr-value template-string triple-quoted-string"],
  ["number", "number boolean constant null variable symbol"],
  ["name", "function property key attr-name macro decorator coord"],
  ["type", "class-name builtin namespace table"],
  ["good", "inserted"],
  ["bad", "deleted"],
  ["plain", "interpolation"],
];
const STYLES = new Map(KINDS.flatMap(([style, kinds]) => kinds.split(" ").map((kind) => [kind, style])));

function spansOf(stream: Prism.TokenStream, style: Style): Line {
  if (typeof stream === "string") return [{ text: stream, style }];
  if (Array.isArray(stream)) return stream.flatMap((each) => spansOf(each, style));
  const own = [stream.type, stream.alias].flat().flatMap((kind) => STYLES.get(kind) ?? []);
  return spansOf(stream.content, own[0] ?? style);
}

function coloured(piece: string, grammar: Prism.Grammar): Line[] {
  const lines: Line[] = [[]];
  for (const { text, style } of spansOf(Prism.tokenize(piece, grammar), "plain"))
    for (const [index, part] of text.split("\n").entries()) {
      if (index > 0) lines.push([]);
      if (part) lines.at(-1)?.push({ text: part, style });
    }
  return lines;
}

const memoized = memoizedLines<string>(100);

/** One line for each of the text's. `language` is a name, an extension or a path. */
export function codeLines(text: string, language = ""): Line[] {
  const name = /[^./]*$/.exec(language.toLowerCase())?.[0] ?? "";
  const grammar = Prism.languages[OTHER_NAMES.get(name) ?? name];
  const lines = span(text).text.split("\n");
  const pieces = Array.from({ length: Math.ceil(lines.length / PIECE_LINES) }, (_, index) =>
    lines.slice(index * PIECE_LINES, (index + 1) * PIECE_LINES),
  );
  return pieces.flatMap((some, index) => {
    const piece = some.join("\n");
    if (typeof grammar !== "object" || piece.length > MAX_PIECE_CHARS || index * PIECE_LINES >= MAX_COLOURED_LINES)
      return some.map((text): Line => [{ text, style: "plain" }]);
    return memoized(piece, [grammar], () => coloured(piece, grammar));
  });
}
