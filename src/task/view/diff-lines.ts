/** A patch as numbered lines, with the words that changed marked. */
import { diffWordsWithSpace } from "diff";

/** Lines that differ in more words than this are shown as wholly changed, which also bounds the time. */
const MAX_CHANGED_WORDS = 60;
/** So are lines that share less than this part of the longer one. */
const MIN_SHARED = 0.3;

export interface DiffLine {
  kind: "hunk" | "same" | "added" | "removed";
  text: string;
  /** In the old file for a removed line, and otherwise in the new one. */
  number: number;
  /** The line that this one replaces, or is replaced by. */
  counterpart?: DiffLine;
}

export function diffLines(patch: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let [before, after, isInHunk] = [0, 0, false];
  let unpaired: DiffLine[] = [];
  let paired = 0;
  for (const line of patch.split("\n")) {
    const [mark, text] = [line[0], line.slice(1)];
    const [, old, now] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
    if (mark === "\\") {
      lines.push({ kind: "hunk", text: line, number: after });
      continue;
    }
    if (mark !== "+" && (mark !== "-" || lines.at(-1)?.kind !== "removed")) [unpaired, paired] = [[], 0];
    if (old) {
      [before, after, isInHunk] = [Number(old), Number(now), true];
      if (lines.length > 0) lines.push({ kind: "hunk", text: "⋯", number: after });
    } else if (isInHunk && mark === "-") {
      const removed: DiffLine = { kind: "removed", text, number: before++ };
      lines.push(removed);
      unpaired.push(removed);
    } else if (isInHunk && mark === "+") {
      const added: DiffLine = { kind: "added", text, number: after++, counterpart: unpaired[paired++] };
      if (added.counterpart) added.counterpart.counterpart = added;
      lines.push(added);
    } else if (isInHunk && mark === " ") {
      before++;
      lines.push({ kind: "same", text, number: after++ });
    } else isInHunk = false;
  }
  return lines;
}

/** How many lines a patch adds and removes. */
export function diffCounts(patch: string): { added: number; removed: number } {
  const hunks = patch.includes("\n@@") ? patch.slice(patch.indexOf("\n@@")) : "";
  return { added: hunks.match(/\n\+/g)?.length ?? 0, removed: hunks.match(/\n-/g)?.length ?? 0 };
}

/** A line's text in parts, each with whether its counterpart lacks it. */
export function markedWords({ kind, text, counterpart }: DiffLine): { text: string; isChanged: boolean }[] {
  const whole = [{ text, isChanged: false }];
  if (!counterpart) return whole;
  const [old, now] = kind === "added" ? [counterpart.text, text] : [text, counterpart.text];
  const parts = diffWordsWithSpace(old, now, { maxEditLength: MAX_CHANGED_WORDS }) ?? [];
  const shared = parts.reduce((sum, { value, added, removed }) => sum + (added || removed ? 0 : value.length), 0);
  if (shared === 0 || shared < MIN_SHARED * Math.max(old.length, now.length)) return whole;
  return parts.flatMap(({ value, added, removed }) =>
    (kind === "added" ? removed : added) ? [] : { text: value, isChanged: added || removed },
  );
}
