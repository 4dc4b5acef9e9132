/** Lays out an approval card or a question as lines. */

import type { Card } from "../../src/task/records";
import { type CardField, showCard } from "../../src/task/view/card";
import { clip, joined, type Line, memoizedLines, span, styled, widthOf, wrap } from "../text";
import { codeLines } from "./code";
import { changeCounts, diffLines, hunksOf } from "./diff";

const MAX_LABEL_CELLS = 18;
const FIRST: CardField[] = ["impact", "changed", "reason"];
/** These share one faint line, since they are the same on most cards. */
const CONTEXT: CardField[] = ["device", "asker", "task"];

/** Each row has a bar, so that no text can pose as part of the card, and a wrapped row cannot pose as a new line. */
export const quoted = (line: Line, width: number, exact = true): Line[] =>
  wrap(line, width, { first: span(" │ ", "border"), rest: span(exact ? " ┆ " : " │ ", "border"), exact });

const memoizedAction = memoizedLines<Card>(20);
const memoizedImpact = memoizedLines<Card>(20);
const memoizedRows = memoizedLines<Card>(20);

export function actionLines(card: Card, width: number): Line[] {
  return memoizedAction(card, [width], () => {
    const { action } = showCard(card);
    const path = /^--- .*\n\+\+\+ (.*)\n@@/.exec(action)?.[1];
    if (card.format === "diff" && path) {
      const hunks = hunksOf(card.action);
      return [clip([span(` ${path}  `, "bold"), ...changeCounts(hunks)], width), ...diffLines(hunks, path, width)];
    }
    const lines = codeLines(action, { command: "bash", diff: "diff", text: "" }[card.format]);
    // Nothing that will run is drawn faintly, not even what looks like a comment.
    const strong = (line: Line) => line.map((each) => (each.style === "faint" ? span(each.text) : each));
    return lines.flatMap((line) => quoted(styled(strong(line), { bold: true }), width, card.format !== "text"));
  });
}

function fieldLines(card: Card, fields: CardField[], width: number): Line[] {
  const { rows } = showCard({ ...card, action: "" });
  const labelWidth = Math.max(...rows.map(({ label }) => widthOf([span(label)])).filter((n) => n <= MAX_LABEL_CELLS));
  return fields
    .flatMap((wanted) => rows.filter(({ field }) => field === wanted))
    .flatMap(({ field, label, text }) => {
      const padding = labelWidth - widthOf([span(label)]);
      const value = span(text, field === "changed" ? "warn" : "plain");
      const first = span(padding < 0 ? "   " : ` ${label}${" ".repeat(padding + 2)}`, "faint");
      return [...(padding < 0 ? [[span(` ${label}`, "warn")]] : []), ...wrap([value], width, { first })];
    });
}

/** What must be seen however long the action is. */
export const impactLines = (card: Card, width: number): Line[] =>
  memoizedImpact(card, [width], () => fieldLines(card, ["impact", "changed"], width));

export function cardLines(card: Card, width: number): Line[] {
  const impact = impactLines(card, width);
  return memoizedRows(card, [impact], () => {
    const { rows } = showCard({ ...card, action: "" });
    const others = rows.map(({ field }) => field).filter((field) => ![...FIRST, ...CONTEXT].includes(field));
    const context = rows.filter(({ field }) => CONTEXT.includes(field));
    const about = joined(context.map(({ label, text }) => span(`${label}: ${text}`, "faint")));
    return [
      ...actionLines(card, width),
      [],
      ...impact,
      ...fieldLines(card, ["reason", ...others], width),
      ...wrap(about, width, { first: span(" ") }),
    ];
  });
}
