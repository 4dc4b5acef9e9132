/** Markdown as elements. No HTML is ever parsed and no image loaded, so a model's text stays text. */
// Later versions than 17 are twice the size, a twelfth of the page.
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { plain } from "../../task/plain";
import { Code } from "./code";

/** Longer text is shown as it is, since some input takes the lexer quadratic time. */
const MAX_MARKDOWN_CHARS = 50_000;

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', nbsp: "\u00a0" };

function decode(entity: string, name: string): string {
  if (!name.startsWith("#")) return (Object.hasOwn(ENTITIES, name) && ENTITIES[name]) || entity;
  const point = Number(`0${name.slice(1)}`);
  return point > 0 && point <= 0x10ffff ? String.fromCodePoint(point) : entity;
}

/** Entities can spell control characters, so the text is cleaned again. */
const prose = (text: string) => plain(text.replace(/&(#?\w+);/g, decode));

/** With no extensions, the lexer makes only its own kinds of token. */
const all = (tokens: Token[] = []): ComponentChildren[] => (tokens as MarkedToken[]).map(one);

const cells = (tag: "th" | "td", row: Tokens.TableCell[]) =>
  h("tr", null, ...row.map((cell) => h(tag, null, all(cell.tokens))));

function link(href: string, label: ComponentChildren, text: string) {
  if (!/^https?:\/\//i.test(href) || !URL.canParse(href)) return label;
  return (
    <a href={href} target="_blank" rel="noopener noreferrer">
      {label}
      {text !== href && <small> ({new URL(href).host})</small>}
    </a>
  );
}

function one(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return h(token.depth > 2 ? "h4" : "h3", null, all(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, all(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "code":
      return <Code text={token.text} diff={token.lang === "diff"} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "list":
      return token.ordered ? <ol start={Number(token.start)}>{all(token.items)}</ol> : <ul>{all(token.items)}</ul>;
    case "list_item":
      return <li class={token.task ? "ticked" : undefined}>{all(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return (
        <table>
          <thead>{cells("th", token.header)}</thead>
          <tbody>{token.rows.map((row) => cells("td", row))}</tbody>
        </table>
      );
    case "link":
      return link(token.href, all(token.tokens), token.text);
    case "image":
      return link(token.href, `[${prose(token.text) || "image"}]`, "");
    case "text":
      return token.tokens ? all(token.tokens) : prose(token.text);
    case "escape":
      return token.text;
    case "space":
    case "def":
      return null;
    default:
      return <span class="verbatim">{token.raw}</span>;
  }
}

function parse(text: string): ComponentChildren {
  const verbatim = <p class="verbatim">{text}</p>;
  if (text.length > MAX_MARKDOWN_CHARS) return verbatim;
  try {
    return all(Lexer.lex(text, { gfm: true, breaks: true }));
  } catch {
    // Thousands of nested quotes overflow the stack.
    return verbatim;
  }
}

export const Markdown = ({ text }: { text: string }) =>
  useMemo(() => <div class="markdown">{parse(plain(text))}</div>, [text]);
