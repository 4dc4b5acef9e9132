/** A three-way merge of a text file, by lines. */
import { diffArrays } from "diff";
import type { Bytes } from "../../../sync/ports";

/** A larger file is neither merged nor shown as a patch. */
export const MAX_TEXT_BYTES = 4 * 1024 * 1024;
const DECODED_BYTES = 8192;
const MAX_MERGE_MS = 2000;

/** The lines that one side has in place of the base's lines from `start` up to `end`. */
interface Change {
  side: 0 | 1;
  start: number;
  end: number;
  lines: string[];
}

const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

function changesOf(base: string[], text: string, side: Change["side"]): Change[] {
  const lines = linesOf(text);
  const parts = diffArrays(base, lines, { timeout: MAX_MERGE_MS });
  if (!parts) return [{ side, start: 0, end: base.length, lines }];
  const changes: Change[] = [];
  let at = 0;
  for (const { added, removed, value } of parts) {
    if (added || removed) {
      const last = changes.at(-1);
      const change: Change = last?.end === at ? last : { side, start: at, end: at, lines: [] };
      if (change !== last) changes.push(change);
      if (added) change.lines = change.lines.concat(value);
      else change.end += value.length;
    }
    if (!added) at += value.length;
  }
  return changes;
}

/** One character for each byte, so that a merge changes no file's encoding. Undefined for a binary file. */
export function bytesAsText(bytes: Uint8Array | undefined): string | undefined {
  if (!bytes || bytes.includes(0)) return undefined;
  let text = "";
  for (let at = 0; at < bytes.length; at += DECODED_BYTES)
    text += String.fromCharCode(...bytes.subarray(at, at + DECODED_BYTES));
  return text;
}

export const textAsBytes = (text: string): Bytes => Uint8Array.from(text, (letter) => letter.charCodeAt(0));

/** Changes that overlap or touch, and differ, are put between conflict markers. `clashes` holds each such block. */
export function merge(base: string, folders: string, tasks: string): { text: string; clashes: string[] } {
  const old = linesOf(base);
  const changes = [...changesOf(old, folders, 0), ...changesOf(old, tasks, 1)].sort((a, b) => a.start - b.start);
  const groups: { start: number; end: number; changes: Change[] }[] = [];
  for (const change of changes) {
    const group = groups.at(-1);
    if (!group || change.start > group.end) groups.push({ start: change.start, end: change.end, changes: [change] });
    else {
      group.end = Math.max(group.end, change.end);
      group.changes.push(change);
    }
  }

  const between = (start: number, end?: number) => old.slice(start, end).join("");
  const newline = folders.includes("\r\n") ? "\r\n" : "\n";
  const ended = (lines: string) => (lines === "" || lines.endsWith("\n") ? lines : lines + newline);
  const clashes: string[] = [];
  let text = "";
  let at = 0;
  for (const group of groups) {
    const [was, ours, theirs] = [between(group.start, group.end), versionOf(group, 0), versionOf(group, 1)];
    text += between(at, group.start);
    at = group.end;
    if (ours === was || theirs === was || ours === theirs) text += ours === was ? theirs : ours;
    else {
      clashes.push(`<<<<<<< folder${newline}${ended(ours)}=======${newline}${ended(theirs)}>>>>>>> task${newline}`);
      text += clashes.at(-1);
    }
  }
  return { text: text + between(at), clashes };

  function versionOf(group: (typeof groups)[number], side: Change["side"]): string {
    let [version, from] = ["", group.start];
    for (const change of group.changes.filter((one) => one.side === side)) {
      version += between(from, change.start) + change.lines.join("");
      from = change.end;
    }
    return version + between(from, group.end);
  }
}
