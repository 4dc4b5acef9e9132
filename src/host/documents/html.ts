/** A web page as Markdown, through Turndown: its content, without its scripts, styles and navigation. */
import Turndown from "turndown";

const NOISE = /^(script|style|template|svg|iframe|nav|footer|dialog|select|button|annotation)$/i;
const NOISE_ROLE = /^(navigation|contentinfo|search|dialog)$/;
/** A shorter <main> is a placeholder, or not where the content is. */
const MIN_MAIN_CHARS = 500;

const oneLine = (text: string): string => text.trim().replace(/\s*\n\s*/g, " ");

/** With the line ends that highlighters write as <br>, or as one block a line. */
function codeOf(node: Node): string {
  if (node.nodeName === "BR") return "\n";
  if (node.nodeName === "BUTTON") return "";
  if (node.nodeType === node.TEXT_NODE) return node.textContent ?? "";
  const text = Array.from(node.childNodes, codeOf).join("");
  return /^(DIV|P|CODE)$/.test(node.nodeName) && !text.endsWith("\n") ? `${text}\n` : text;
}

/** Old pages lay out their whole text in a table, which must not become one line. */
const isLayout = (cell: HTMLElement, content: string): boolean =>
  content.includes("```") || content.length > 1000 || Boolean(cell.querySelector("table"));

export function markdownOf(html: string, url: string): string {
  let page: { main: Element | undefined; base: string } | undefined;
  const pageOf = ({ ownerDocument: document }: HTMLElement) => {
    if (page) return page;
    const mains = Array.from(document.querySelectorAll("main, [role=main]"));
    const main = mains.find((each) => (each.textContent?.length ?? 0) >= MIN_MAIN_CHARS);
    const base = URL.parse(document.querySelector("base[href]")?.getAttribute("href") ?? "", url)?.href ?? url;
    page = { main: mains.every((each) => main?.contains(each)) ? main : undefined, base };
    return page;
  };
  const addressOf = (node: HTMLElement) => {
    const written = node.getAttribute("href") ?? "#";
    const address = written.startsWith("#") ? null : URL.parse(written, pageOf(node).base);
    return address && /^(https?|mailto):$/.test(address.protocol) ? address.href : undefined;
  };
  const isNoise = (node: HTMLElement) => {
    const { main } = pageOf(node);
    if (main && node.contains(main)) return false;
    if (main && !main.contains(node)) return true;
    return NOISE.test(node.nodeName) || NOISE_ROLE.test(node.getAttribute("role") ?? "");
  };

  const turndown = new Turndown({ headingStyle: "atx", hr: "---", br: "" });
  // A model reads this and no renderer does, so snake_case needs no backslashes.
  turndown.escape = (text) => text;
  const rule = (filter: Turndown.Filter, replacement: (content: string, node: HTMLElement) => string) =>
    turndown.addRule("", { filter, replacement });
  // Of the rules that match, the last one added wins.
  rule("a", (content, node) => {
    const [text, address] = [oneLine(content), addressOf(node)];
    if (!address) return /^[#¶§]$/.test(text) ? "" : content;
    return text && (text === address ? text : `[${text}](${address})`);
  });
  rule("img", (_, node) => {
    const alt = oneLine(node.getAttribute("alt") ?? "");
    return alt && `[Image: ${alt}]`;
  });
  rule("pre", (_, node) => {
    const code = codeOf(node).trimEnd();
    const classes = `${node.className} ${node.firstElementChild?.className}`;
    const fence = code.includes("```") ? "~~~~" : "```";
    return `\n\n${fence}${/\blang(?:uage)?-([\w+]+)/.exec(classes)?.[1] ?? ""}\n${code}\n${fence}\n\n`;
  });
  // Turndown's own rule counts a list's items anew for each.
  const numbers = new Map<Node | null, number>();
  rule("li", (content, { parentElement: list }) => {
    const number = (numbers.get(list) ?? (Number(list?.getAttribute("start")) || 1) - 1) + 1;
    numbers.set(list, number);
    const text = content.trim().replaceAll("\n", "\n  ");
    return text && `${list?.nodeName === "OL" ? `${number}.` : "-"} ${text}\n`;
  });
  rule(["thead", "tbody", "tfoot"], (content) => content);
  rule("tr", (content) => (content.startsWith("|") ? `\n${content}|\n` : content));
  rule(["th", "td"], (content, node) => (isLayout(node, content) ? `\n\n${content}\n\n` : `| ${oneLine(content)} `));
  rule(isNoise, () => "");
  rule(
    (node) => node.nodeName === "TITLE",
    (content) => `Title: ${oneLine(content)}\n\n`,
  );
  return turndown
    .turndown(html)
    .replace(/ ?\n\s*\n/g, "\n\n")
    .trim();
}
