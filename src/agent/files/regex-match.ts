/** Matches the search tool's regular expression against files' lines. A bad one can backtrack for hours. */
import * as z from "zod/mini";
import type { Hits } from "./folder";

const BATCH_DEADLINE_MS = 5000;

/** What a scanner's process or worker answers. */
const Scanned = z.nullable(z.array(z.array(z.tuple([z.number(), z.number()]))));

/** Scanners send this on as source text, so it may use nothing from outside itself. */
export function scan(pattern: RegExp, texts: string[]): Hits {
  return texts.map((text) => {
    const found: [number, number][] = [];
    const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
    for (const [index, line] of lines.entries()) {
      const column = line.search(pattern);
      if (column !== -1) found.push([index, column]);
    }
    return found;
  });
}

/** Words and escaped characters cannot backtrack, and most searches are only those: they need no scanner. */
export const cannotBacktrack = ({ source }: RegExp): boolean =>
  source.length < 200 && !/[*+?{(]/.test(source.replace(/\\./g, ""));

/** The answer, or null once the batch has had its time or the signal comes. */
export async function inTime(answer: Promise<unknown>, signal: AbortSignal): Promise<Hits | null> {
  const { promise: late, resolve } = Promise.withResolvers<null>();
  const giveUp = () => resolve(null);
  const deadline = setTimeout(giveUp, BATCH_DEADLINE_MS);
  signal.addEventListener("abort", giveUp);
  try {
    return Scanned.parse(await Promise.race([answer, late]));
  } finally {
    clearTimeout(deadline);
    signal.removeEventListener("abort", giveUp);
  }
}
