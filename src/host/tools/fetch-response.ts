/** What a model is given of an HTTP response: its text, a page at a time. */
import { messageOf } from "../../../sync/refusal";
import { markedEncoding } from "../../../sync/text-encoding";
import { isPdf, PAGE_BYTES } from "../../agent/files/content";
import type { Result } from "../../agent/ports";
import type { Masker } from "../../task/policy/secrets";
import { htmlText, pdfText } from "../documents/convert";

export const MAX_FETCH_BYTES = 5 * 1024 * 1024;
const MAX_PDF_BYTES = 64 * 1024 * 1024;
const TEXT_TYPE = /^$|^text\/|json|[/+]xml|javascript|yaml|toml|x-sh|x-www-form/i;
const MAYBE_PDF = /pdf|octet-stream/i;
/** With less text than this, a page that has scripts is probably drawn by them. */
const MIN_PAGE_CHARS = 150;

export interface Reading {
  /** A PDF's first page, or how many characters of any other text to skip. */
  offset?: number;
  raw?: boolean;
  masker: Masker;
  signal: AbortSignal;
}

export async function readResponse(url: URL, response: Response, reading: Reading): Promise<Result> {
  const { offset = 0, raw, masker, signal } = reading;
  const type = response.headers.get("content-type") ?? "";
  const answer = (text: string, ok = response.ok) => ({ ok, text: `[HTTP ${response.status} from ${url}]\n${text}` });
  const notText = () => answer(`[It is ${type}, not text. Download it with bash: curl -o FILE.]`, false);
  const isText = TEXT_TYPE.test(type);
  if (!isText && !MAYBE_PDF.test(type)) return response.body?.cancel().then(notText) ?? notText();

  const most = isText ? MAX_FETCH_BYTES : MAX_PDF_BYTES;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > most || (!isText && chunks.length === 1 && size >= 5 && !isPdf(chunk))) break;
  }
  const bytes = Buffer.concat(chunks, Math.min(size, most));
  const cut = size > most ? `\n[Cut at the limit of ${most >> 20} MB. Use curl for all of it.]` : "";
  if (isPdf(bytes)) return cut ? answer(cut, false) : answer(await pdfText(bytes, offset || 1, 2 ** 31, signal));
  if (!isText) return notText();

  const isHtml = /html/i.test(type) || (type === "" && /^\s*<(!doctype )?html/i.test(bytes.toString("utf8", 0, 100)));
  const source = decode(bytes, type, isHtml);
  const text = masker.text(isHtml && !raw ? await readable(source, url, signal) : source);
  if (offset > 0 && offset >= text.length) return answer(`[It has only ${text.length} characters.]`, false);
  const page = text.slice(offset, offset + PAGE_BYTES);
  if (offset + page.length === text.length) return answer(page.toWellFormed() + cut);
  const lineEnd = page.lastIndexOf("\n") + 1;
  const shown = lineEnd > PAGE_BYTES / 2 ? page.slice(0, lineEnd) : page.replace(/\p{Cs}$/u, "");
  return answer(`${shown}\n[Of ${text.length} characters. Continue with offset ${offset + shown.length}.]${cut}`);
}

/** In a browser's order: the byte order mark, the header, and the page's own <meta>. */
function decode(bytes: Buffer, type: string, isHtml: boolean): string {
  const marked = markedEncoding(bytes);
  const meta = isHtml ? /<meta[^>]*charset[^>]*>/i.exec(bytes.toString("latin1", 0, 4096))?.[0] : "";
  const label = marked === "utf-8" ? /charset=["']?([\w-]+)/i.exec(`${type} ${meta}`)?.[1] : marked;
  try {
    return new TextDecoder(label).decode(bytes);
  } catch {
    return bytes.toString();
  }
}

async function readable(html: string, url: URL, signal: AbortSignal): Promise<string> {
  try {
    const text = await htmlText(html, url.href, signal);
    const isScripted = text.length < MIN_PAGE_CHARS && /<script/i.test(html);
    return isScripted ? `${text}\n[Its scripts, which fetch does not run, may draw more. Set raw for the HTML.]` : text;
  } catch (error) {
    signal.throwIfAborted();
    return `[${messageOf(error)} This is its HTML.]\n${html}`;
  }
}
