/** A model's Markdown as tokens, for the views to draw. No HTML is ever parsed, so its text stays text. */
// Later versions than 17 are twice the size, a twelfth of the phone's page.
import { Lexer, type Token } from "marked";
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

/** Undefined for text that is to be shown as it is. */
export function markdownTokens(text: string): Token[] | undefined {
  if (text.length > MAX_MARKDOWN_CHARS) return undefined;
  try {
    return Lexer.lex(text, { gfm: true, breaks: true });
  } catch {
    // Thousands of nested quotes overflow the stack.
    return undefined;
  }
}
