/** The marks that are part of a text survive in both views. */
import { expect, test } from "bun:test";
import type { Token } from "marked";
import { markdownTokens } from "../../src/task/view/markdown";
import { textIn } from "../../tui/text";
import { markdownLines } from "../../tui/views/markdown";

const kindsIn = (tokens: Token[] = []): string[] =>
  tokens.flatMap((token) => [token.type, ...kindsIn("tokens" in token ? token.tokens : [])]);
const styles = (text: string) => kindsIn(markdownTokens(text)).filter((kind) => /^(del|em|strong)$/.test(kind));

test.each([
  "3~5개, 10~20분",
  "3~~5개, 10~~20분",
  "about ~5 s, or at most~10",
  "copy ~/a to x~/b",
  "2*30*4 and a*bc*d",
  "2**10 and 3**4",
  "src/*.ts and test/*.ts",
  "**/*.ts and **/*.js",
  "__init__ and snake_case_name",
])("%s is shown as it was written", (text) => {
  expect(styles(text)).toEqual([]);
  expect(markdownLines(text, 80).map(textIn)).toEqual([text]);
});

test.each([
  ["~~gone~~ now", "del"],
  ["*one word* more", "em"],
  ["(**bold**)", "strong"],
  ["**설정(config)**을 바꿈", "strong"],
  ["이것은**중요**합니다", "strong"],
])("%s is still styled", (text, kind) => expect(styles(text)).toEqual([kind]));
