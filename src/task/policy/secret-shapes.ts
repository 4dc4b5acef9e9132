/**
 * Finds secrets that baton has never been told of, by their shape. Vendors' token formats are in vendor-tokens.ts.
 * The rules here cover what takes context: private keys, logins in URLs, headers, and assignments to a telling name.
 */
import { isPassword, isWord, NOT_A_VALUE, passwords, type Span, standingAlone } from "./passwords";
import { KEY_END, KEY_START, MAX_KEY_CHARS } from "./private-key";
import { isCertainName, isDefaultValue, isSecretName, isWorthMasking, looksRandom, mixesDigits } from "./secret-names";
import { vendorTokens } from "./vendor-tokens";

const KEY_LINE = /(\\[nr])?([A-Za-z\d+/]{24,}={0,2}|[A-Za-z\d+/]{2,}={1,2})/dg;

const URL_LOGIN = /:\/\/([^\s/:@"'<>]{0,256})(?::([^\s/"'<>]{1,1024}))?@/dg;
const HEADER = /authorization["']?[ \t]*[:=][ \t]*["']?(?:bearer|basic|token) +([\w.+/=~-]{12,})/dgi;
/** It starts at the end of the name, which is far quicker than trying every word as a name. */
const ASSIGNMENT =
  /(?:pass(?:word|wd|phrase)?|secret|token|key|base|auth|credentials?|pat|pwd|session)(\\?["']?[ \t]*(?:=>|[:=])[ \t]*)(\\?["'])?([^\s"'`\\]{8,4096})/dgi;
const MAX_NAME_CHARS = 80;
const NAME = String.raw`([\w.:-]{1,${MAX_NAME_CHARS}})`;
const VALUE = String.raw`([^\s"'\x60\\]{8,4096})`;
/** A name and its value with more than a sign between them. Each starts with fixed text, which is quick to find. */
const PAIRS = [
  String.raw`\b(?:define|setenv|Setenv|setProperty)\( ?["']${NAME}["'], ?["']${VALUE}["']`,
  String.raw`\[["']${NAME}["']\] ?(?:\|\|)?= ?["']${VALUE}["']`,
  String.raw`\b(?:ENV|[Ss]et[Ee]nv) ${NAME} +["']?${VALUE}["']?[ \t]*$`,
  ` (?:key|name)="${NAME}" +value="${VALUE}"`,
  // The second line may be behind the prefix of a diff or of grep.
  String.raw`\bname"?: "?${NAME}"?,?(?: |\r?\n)[^\n]{0,200}?\bvalue"?: ["']?${VALUE}["']?,?[ \t]*$`,
].map((source) => new RegExp(source, "dgm"));
/** What is secret whatever its name: WordPress's salts, and what Terraform marks as sensitive or has generated. */
const MARKED = [
  String.raw`define\( ?'(?:SECURE_AUTH|AUTH|LOGGED_IN|NONCE)_(?:KEY|SALT)', {0,9}'([^'\n]{32,128})'`,
  String.raw`"value": ?"([^"\s]{4,4096})",(?=[^{}]{0,400}?"sensitive": ?true)`,
  String.raw`"result": "([^"\s]{8,256})",(?=[^{}]{0,200}?"special": )`,
].map((source) => new RegExp(source, "dg"));
/** `-----BEGIN` in base64, as a kubeconfig or a Kubernetes secret holds a key. */
const ENCODED_PEM = /LS0tLS1CRUdJTi[A-Za-z\d+/]{34,}={0,2}/dg;
/** A call, a field, or a type with what follows it in a signature. */
const CODE = /\(|^(self|this)\.|^\w+[)<[]/;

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
    const isPassword =
      password !== "" && !isDefaultValue(password) && !/^[$%<{*[]|^x-oauth-basic$|^x+$|^\.\.\./.test(password);
    return [...(isToken ? groupOf(match, 1) : []), ...(isPassword ? groupOf(match, 2) : [])];
  });

const headers = (text: string): Span[] =>
  [...text.matchAll(HEADER)].flatMap((match) =>
    /\d|=$|[A-Z]{2}[a-z].*[A-Z]/.test(match[1] ?? "") ? groupOf(match, 1) : [],
  );

/** Source code assigns to such names too, so a value must be written as a setting's is, or look generated. */
function isAssignedSecret(name: string, sign: string, isQuoted: boolean, value: string): boolean {
  // Base64 can start with a slash, as a path does.
  if (/^\/[A-Za-z\d+/]+=*$/.test(value) && isCertainName(name)) return looksRandom(value.slice(1));
  if (!isWorthMasking(value) || NOT_A_VALUE.test(value) || !isSecretName(name)) return false;
  if (!isQuoted && CODE.test(value)) return false;
  // A bare `key` is any map's, and often holds a hash.
  if (looksRandom(value)) return !/^key$|(cache|sort|primary|public|idempotency)_?key$/i.test(name);
  if ((!isCertainName(name) && name !== "_auth") || (sign === ":" && !isQuoted)) return false;
  if (sign === "=" && /^[A-Z\d_]+$|^_/.test(name))
    return isQuoted ? /[^a-z_]/i.test(value) : !/[,;)]$|^\w+\.\D/.test(value);
  // A type, as in `credential: X509Credential`.
  if (!isQuoted && /^[a-z]/.test(name) && /^[A-Z]\w+$/.test(value) && !/pass/i.test(name)) return false;
  if (!isQuoted)
    return value.length >= 12 && mixesDigits(value) && !/^[\w$]+\.|[,;)>\]]$|^[a-z]+\d*[A-Z]\w+$/.test(value);
  return mixesDigits(value) || (/pass|secret/i.test(name) && value.length >= 16 && !/pass|secret|\./i.test(value));
}

const assignments = (text: string): Span[] =>
  [...text.matchAll(ASSIGNMENT)].flatMap((match): Span[] => {
    const [, sign = "", quote, written = ""] = match;
    const [nameEnd = 0, start = 0] = [match.indices?.[1]?.[0], match.indices?.[3]?.[0]];
    const name = /[\w-]*$/.exec(text.slice(Math.max(0, nameEnd - MAX_NAME_CHARS), nameEnd))?.[0] ?? "";
    const value = quote ? written : written.replace(/[&;]\w+=.*/, "");
    return isAssignedSecret(name, sign, !!quote, value) ? [[start, start + value.length]] : [];
  });

const pairs = (text: string): Span[] =>
  PAIRS.flatMap((pattern) => [...text.matchAll(pattern)]).flatMap((match) => {
    const [, name = "", value = ""] = match;
    // Code maps such names to other names, as in `define("CSRF_TOKEN", "csrf-token")`.
    const isLabel = isWord(value) && !looksRandom(value);
    const isSecret = isLabel
      ? /PASS(WORD|WD)?$/.test(name) && isPassword(value)
      : isAssignedSecret(name, "=", true, value);
    return isSecret ? groupOf(match, 2) : [];
  });

const marked = (text: string): Span[] =>
  MARKED.flatMap((pattern) => [...text.matchAll(pattern)].flatMap((match) => groupOf(match, 1)));

const encodedKeys = (text: string): Span[] =>
  [...text.matchAll(ENCODED_PEM)].flatMap((match) =>
    atob(match[0].slice(0, 48)).includes("PRIVATE") ? groupOf(match, 0) : [],
  );

/** In order, and without overlaps. `short` are known passwords that count only where they stand alone. */
export function findSecrets(text: string, short: string[] = []): Span[] {
  const rules = [vendorTokens, privateKeys, encodedKeys, urlLogins, headers, assignments, pairs, marked, passwords];
  const all = rules.flatMap((find) => find(text));
  for (const span of standingAlone(text, short)) all.push(span);
  const spans: Span[] = [];
  for (const [start, end] of all.sort(([a], [b]) => a - b)) {
    const last = spans.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else spans.push([start, end]);
  }
  return spans;
}
