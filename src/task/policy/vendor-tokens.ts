/** Finds the tokens that vendors issue, with secretlint's rules. */
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintSourceCode } from "@secretlint/types";

type Span = [start: number, end: number];

/** These need a whole file, or report more than the secret. The rules in secret-shapes.ts stand in for them. */
const CONTEXT_RULES = /-(aws|gcp|privatekey|basicauth|database-connection-string|filter-comments)$/;
/** Prefilter: every vendor's token is a long word with a prefix, and running all rules over all output is slow. */
const LONG_WORD = /https:\/\/hooks\.[\w./-]+|[\w.-]{20,}[\w.+/=-]*/g;
/** Formats that secretlint leaves out: AWS and Google key ids, JSON Web Tokens, and the keys of model vendors. */
const MORE_TOKENS =
  /\b(A[KS]IA(?!\w*EXAMPLE)[A-Z\d]{16}\b|hf_[A-Za-z]{34}\b|AIza[\w-]{35}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}|sk-(?=[\w-]*\d)[\w-]{0,24}[A-Za-z\d]{20}[\w-]*)/g;

let reported: Span[] = [];
const context: SecretLintRuleContext = {
  sharedOptions: {},
  createTranslator: () => (id, data) => ({ message: "", messageId: String(id), data }),
  report: ({ range: [start, end] }) => void reported.push([start, end]),
  ignore() {},
};
const scanners = rules.filter(({ meta }) => !CONTEXT_RULES.test(meta.id)).map((rule) => rule.create(context, {}));

export function vendorTokens(text: string): Span[] {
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
