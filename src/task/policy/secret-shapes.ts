/**
 * Finds secrets that baton has never been told of, by their shape. Vendors' token formats come from secretlint's rules.
 * The rules here cover what takes context: private keys, logins in URLs, headers, and assignments to a telling name.
 */
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintSourceCode } from "@secretlint/types";
import { isCertainName, isSecretName, isWorthMasking, looksRandom, mixesDigits } from "./secret-names";

/** Offsets into a text. */
export type Span = [start: number, end: number];

/** These need a whole file, or report more than the secret. The rules below stand in for them. */
const CONTEXT_RULES = /-(aws|gcp|privatekey|basicauth|database-connection-string|filter-comments)$/;
/** Prefilter: every vendor's token is a long word with a prefix, and running all rules over all output is slow. */
const LONG_WORD = /https:\/\/hooks\.[\w./-]+|[\w.-]{20,}[\w.+/=-]*/g;
/** Formats that secretlint leaves out: AWS and Google key ids, JSON Web Tokens, and the `sk-` keys of model vendors. */
const MORE_TOKENS =
  /\b(A[KS]IA(?!\w*EXAMPLE)[A-Z\d]{16}\b|AIza[\w-]{35}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}|sk-(?=[\w-]*\d)[\w-]{0,24}[A-Za-z\d]{20}[\w-]*)/g;

export const MAX_KEY_CHARS = 16_384;
export const KEY_START = /-----BEGIN [A-Z\d ]*PRIVATE KEY( BLOCK)?-----/g;
export const KEY_END = "-----END ";
const KEY_LINE = /(\\[nr])?([A-Za-z\d+/]{24,}={0,2}|[A-Za-z\d+/]{2,}={1,2})/dg;

const URL_LOGIN = /:\/\/([^\s/:@"'<>]{0,256})(?::([^\s/@"'<>]{1,1024}))?@/dg;
const HEADER = /authorization["']?[ \t]*[:=][ \t]*["']?(?:bearer|basic|token) +([\w.+/=~-]{12,})/dgi;
/** It starts at the end of the name, which is far quicker than trying every word as a name. */
const ASSIGNMENT =
  /(?:pass(?:word|wd|phrase)?|secret|token|key|base|auth|credentials?|pat|pwd|session)(\\?["']?[ \t]*(?:=>|[:=])[ \t]*)(\\?["'])?([^\s"'`\\]{8,4096})/dgi;
const MAX_NAME_CHARS = 80;
/** A reference, a template, a path, a URL, or an example. */
const NOT_A_VALUE = /^[$%<{[(/~.*@#]|[({]|:\/\/|^(x+|\*+)$|example|your[-_]|\.\.\./i;

let reported: Span[] = [];
const context: SecretLintRuleContext = {
  sharedOptions: {},
  createTranslator: () => (id, data) => ({ message: "", messageId: String(id), data }),
  report: ({ range: [start, end] }) => void reported.push([start, end]),
  ignore() {},
};
const scanners = rules.filter(({ meta }) => !CONTEXT_RULES.test(meta.id)).map((rule) => rule.create(context, {}));

function vendorTokens(text: string): Span[] {
  const words = [...text.matchAll(LONG_WORD)].filter(([word]) => /[_.-]|^A/.test(word));
  if (words.length === 0) return [];
  const content = words.map(([word]) => word).join("\n");
  reported = [...content.matchAll(MORE_TOKENS)].map(({ index, 0: token }) => [index, index + token.length]);
  // The rules that are left read only these two fields of a source.
  for (const scanner of scanners) void scanner.file?.({ content, filePath: "text" } as SecretLintSourceCode);
  const found = reported.sort(([a], [b]) => b - a);
  const spans: Span[] = [];
  let offset = 0;
  for (const { index, 0: word } of words) {
    for (let last = found.at(-1); last && last[0] < offset + word.length; last = found.at(-1)) {
      spans.push([index + last[0] - offset, index + Math.min(word.length, last[1] - offset)]);
      found.pop();
    }
    offset += word.length + 1;
  }
  return spans;
}

/** Line by line, so that line numbers stay right, and a key is found behind the prefixes of a diff or of grep too. */
function privateKeys(text: string): Span[] {
  let searched = 0;
  return [...text.matchAll(KEY_START)].flatMap(({ index, 0: header }) => {
    const start = Math.max(searched, index + header.length);
    const [body = ""] = text.slice(start, index + MAX_KEY_CHARS).split(KEY_END, 1);
    searched = start + body.length;
    return [...body.matchAll(KEY_LINE)].flatMap(({ indices, 2: line = "" }): Span[] => {
      const [from = 0, to = 0] = indices?.[2] ?? [];
      return /[\d+=]/.test(line) || looksRandom(line) ? [[start + from, start + to]] : [];
    });
  });
}

const groupOf = ({ indices }: RegExpExecArray, group: number): Span[] => (indices?.[group] ? [indices[group]] : []);

const urlLogins = (text: string): Span[] =>
  [...text.matchAll(URL_LOGIN)].flatMap((match) => {
    const [, user = "", password = ""] = match;
    const isToken = looksRandom(user) || (user.length >= 20 && mixesDigits(user));
    const isPassword = isWorthMasking(password) && !/^[$%<{*]|^x-oauth-basic$/.test(password);
    return [...(isToken ? groupOf(match, 1) : []), ...(isPassword ? groupOf(match, 2) : [])];
  });

const headers = (text: string): Span[] =>
  [...text.matchAll(HEADER)].flatMap((match) => (/\d|=$/.test(match[1] ?? "") ? groupOf(match, 1) : []));

/** Source code assigns to such names too, so a value must be written as a setting's is, or look generated. */
function isAssignedSecret(name: string, sign: string, isQuoted: boolean, value: string): boolean {
  if (!isWorthMasking(value) || NOT_A_VALUE.test(value) || !isSecretName(name)) return false;
  // A bare `key` is any map's, and often holds a hash.
  if (looksRandom(value)) return !/^key$|(cache|sort|primary|public|idempotency)_?key$/i.test(name);
  if ((!isCertainName(name) && name !== "_auth") || (sign === ":" && !isQuoted)) return false;
  if (sign === "=" && /^[A-Z\d_]+$|^_/.test(name))
    return isQuoted ? /[^a-z_]/i.test(value) : !/[,;)]$|^\w+\./.test(value);
  if (!isQuoted)
    return value.length >= 12 && mixesDigits(value) && !/^[\w$]+\.|[,;)>\]]$|^[a-z]+\d*[A-Z]\w+$/.test(value);
  return mixesDigits(value) || (/pass|secret/i.test(name) && value.length >= 16 && !/pass|secret|\./i.test(value));
}

const assignments = (text: string): Span[] =>
  [...text.matchAll(ASSIGNMENT)].flatMap((match): Span[] => {
    const [, sign = "", quote, written = ""] = match;
    const [nameEnd = 0, start = 0] = [match.indices?.[1]?.[0], match.indices?.[3]?.[0]];
    const name = /[\w-]*$/.exec(text.slice(Math.max(0, nameEnd - MAX_NAME_CHARS), nameEnd))?.[0] ?? "";
    const value = quote ? written : written.replace(/&\w+=.*/, "");
    return isAssignedSecret(name, sign, !!quote, value) ? [[start, start + value.length]] : [];
  });

/** In order, and without overlaps. */
export function findSecrets(text: string): Span[] {
  const all = [vendorTokens, privateKeys, urlLogins, headers, assignments].flatMap((find) => find(text));
  const spans: Span[] = [];
  for (const [start, end] of all.sort(([a], [b]) => a - b)) {
    const last = spans.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else spans.push([start, end]);
  }
  return spans;
}
