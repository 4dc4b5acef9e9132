/** Markdown as elements. No HTML is ever parsed and no image loaded, so a model's text stays text. */
import type { MarkedToken, Token, Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { markdownTokens, prose } from "../../task/view/markdown";
import { labels } from "../wording";
import { Code } from "./code";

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
        <div class="table">
          <table>
            <thead>{cells("th", token.header)}</thead>
            <tbody>{token.rows.map((row) => cells("td", row))}</tbody>
          </table>
        </div>
      );
    case "link":
      return link(token.href, all(token.tokens), token.text);
    case "image":
      return link(token.href, `[${prose(token.text) || labels.image}]`, "");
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

/** Undefined for text that is to be shown as it is. */
export function elementsOf(text: string): ComponentChildren {
  const tokens = markdownTokens(text);
  return tokens && all(tokens);
}
