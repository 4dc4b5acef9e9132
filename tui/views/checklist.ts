/** The agent's checklist, as it stands over the input line. */
import { type ChecklistItem, currentItem, progressIn, progressText } from "../../src/task/checklist";
import { oneLine } from "../../src/task/plain";
import type { Language } from "../../src/task/records";
import { PLAN_WORDING } from "../../src/task/wording/plan";
import { clip, type Line, rule, type Style, span } from "../text";

const MARKS: Record<ChecklistItem["status"], [mark: string, Style, text: Style]> = {
  done: ["✓", "good", "faint"],
  doing: ["▸", "accent", "bold"],
  todo: ["○", "faint", "plain"],
};

export const itemLines = (items: ChecklistItem[], width: number): Line[] =>
  items.map(({ status, text }) => {
    const [mark, style, look] = MARKS[status];
    return clip([span(`  ${mark} `, style), span(oneLine(text, width), look)], width);
  });

/** At most `rows` items, from the one before the item in hand. A finished list takes no room. */
export function checklistLines(items: ChecklistItem[], language: Language, width: number, rows: number): Line[] {
  const current = currentItem(items);
  if (!current || rows < 1) return [];
  const top = Math.max(0, Math.min(items.indexOf(current) - (rows > 1 ? 1 : 0), items.length - rows));
  const title = span(`${PLAN_WORDING[language].checklist} ${progressText(progressIn(items))}`, "faint");
  return [rule(width, [title]), ...itemLines(items.slice(top, top + rows), width)];
}
