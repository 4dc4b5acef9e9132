/** A plan's text, on its panel and in the transcript. */
import { visible } from "../../src/task/plain";
import { pastText } from "../../src/task/plan";
import type { Language } from "../../src/task/records";
import type { Ask } from "../../src/task/state";
import { PLAN_WORDING } from "../../src/task/wording/plan";
import { type Line, memoizedLines, prefixed, spaces, span } from "../text";
import { markdownLines } from "./markdown";

const memoized = memoizedLines<Ask>(20);

export const planLines = (ask: Ask, text: string, width: number): Line[] =>
  memoized(ask, [text, width], () => prefixed(markdownLines(visible(text), width - 2), spaces(2)));

export function pastPlanLines(ask: Ask, language: Language, width: number): Line[] {
  const text = pastText(ask);
  return text ? [[span(`● ${PLAN_WORDING[language].plan}`, "keyword")], ...planLines(ask, text, width), []] : [];
}
