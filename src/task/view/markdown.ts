/** A model's Markdown as tokens, for the views to draw. No HTML is ever parsed, so its text stays text. */
// Later versions than 17 are twice the size.
import { Lexer, type Token, Tokenizer } from "marked";
import { plain } from "../plain";

/** Longer text is shown as it is, since some input takes the lexer quadratic time. */
const MAX_MARKDOWN_CHARS = 50_000;

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', nbsp: "\u00a0" };

function decode(entity: string, name: string): string {
  if (!name.startsWith("#")) return (Object.hasOwn(ENTITIES, name) && ENTITIES[name]) || entity;
  const point = Number(`0${name.slice(1)}`);
  return point > 0 && point <= 0x10ffff ? String.fromCodePoint(point) : entity;
}

/** Entities can spell control characters, so the text is cleaned again. */
export const prose = (text: string): string => plain(text.replace(/&(#?\w+);/g, decode));

/** Markdown that would drop characters which the writer meant as text. */
const LITERAL_EMPHASIS = /^\*+[/.]|^\*[\w.]\*$/;
/** CommonMark leaves bold open when it ends in a bracket or a quote, and a particle follows with no space. */
const BOLD_BEFORE_PARTICLE = /^\*\*([^*\n]{1,200})\*\*(?=[\p{sc=Hang}\p{sc=Han}\p{sc=Hira}\p{sc=Kana}])/u;

/** Keeps the marks that are part of the text: ranges (3~5), home folders, globs, `__init__` and products (2*3). */
class ProseTokenizer extends Tokenizer {
  override escape(source: string): ReturnType<Tokenizer["escape"]> {
    const [name] = /^__[a-z]\w{0,60}?__/.exec(source) ?? [];
    return name ? { type: "escape", raw: name, text: name } : super.escape(source);
  }

  override del(...args: Parameters<Tokenizer["del"]>) {
    const [source, , before = ""] = args;
    const isRange = /\d/.test(before) && /^~+\d/.test(source);
    return source.startsWith("~~") && !isRange ? super.del(...args) : undefined;
  }

  override emStrong(...args: Parameters<Tokenizer["emStrong"]>): ReturnType<Tokenizer["emStrong"]> {
    const [source, , before = ""] = args;
    if (/[\w)\]]/.test(before) && /^\*\*?[\w(]/.test(source)) return undefined;
    const [raw, text] = BOLD_BEFORE_PARTICLE.exec(source) ?? [];
    if (raw && text?.trim() === text && text)
      return { type: "strong", raw, text, tokens: this.lexer.inlineTokens(text) };
    const token = super.emStrong(...args);
    return token && !LITERAL_EMPHASIS.test(token.raw) ? token : undefined;
  }
}

/** Undefined for text that is to be shown as it is. */
export function markdownTokens(text: string): Token[] | undefined {
  if (text.length > MAX_MARKDOWN_CHARS) return undefined;
  try {
    return Lexer.lex(text, { gfm: true, breaks: true, tokenizer: new ProseTokenizer() });
  } catch {
    // Thousands of nested quotes overflow the stack.
    return undefined;
  }
}
