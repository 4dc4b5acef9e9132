import type { Language } from "./records";

const count = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;

/**
 * The language of a user's message. Code and paths do not count, and a message too short to tell, such as "ok",
 * leaves the language as it was.
 */
export function languageOf(message: string, before: Language): Language {
  const prose = message.slice(0, 2000).replace(/```[\s\S]*?```|`[^`]*`|"[^"]*"|'[^'\s]*'|[!-~]*[/\\_][!-~]*/g, " ");
  const words = count(prose, /[A-Za-z]{2,}/g);
  const hangul = count(prose.normalize(), /\p{Script=Hangul}/gu);
  const han = count(prose, /\p{Script=Han}/gu);
  if (hangul > 0 && hangul * 2 >= words) return "ko";
  if (/[\p{Script=Hiragana}\p{Script=Katakana}]/u.test(prose)) return "en";
  if (han > 0 && han * 2 >= words) return "zh";
  return words >= 3 ? "en" : before;
}
