/** Text that passed word for word from outside content into a sub-agent's prompt. */

import { lineageOf } from "../fold/runs";
import { oneLine } from "../plain";
import { type Run, type TaskState, textOf } from "../state";
import { contentOf, type Source } from "./content";

/** Shorter runs of characters recur by chance. A Chinese, Japanese or Korean character counts as two. */
const MIN_CHARS = 24;
/** A lone word, such as a path from a listing, steers nothing unless it is as long as an address with a payload. */
const MIN_LONE_WORD_CHARS = 48;
const MAX_FLAGS = 20;
const MAX_SHOWN_CHARS = 300;

const DENSE = /[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]/g;
const FILLER = "\0";
const [BASE, FILTER_BITS] = [0x01000193, 22];
const LEAVING = Array.from({ length: MIN_CHARS }).reduce<number>((power) => Math.imul(power, BASE), 1);

type FirstSeen = { source: Source; position: number };
export type Copied = Source & { text: string };

/** Line ends, indentation, wrapping and the line numbers of `read` do not make a text another. */
const normalizeSpace = (text: string): string =>
  text
    .replace(/^\d+\t/gm, "")
    .replace(/\s\s+|[^\S ]/g, " ")
    .replace(DENSE, `$&${FILLER}`);

/** Visits each run of `MIN_CHARS` characters with a rolling hash of it, so that a long text is passed in one sweep. */
function rollingHashes(text: string, visit: (slot: number, start: number) => void): void {
  for (let end = 0, hash = 0; end < text.length; end++) {
    const leaving = end >= MIN_CHARS ? Math.imul(text.charCodeAt(end - MIN_CHARS), LEAVING) : 0;
    hash = (Math.imul(hash, BASE) + text.charCodeAt(end) - leaving) | 0;
    if (end >= MIN_CHARS - 1) visit(Math.imul(hash, 0x9e3779b1) >>> (32 - FILTER_BITS), end - MIN_CHARS + 1);
  }
}

const pieceAt = (text: string, start: number): string => text.slice(start, start + MIN_CHARS);

/** By the id of each sub-agent whose prompt holds any. What the user also wrote is the user's, and is not flagged. */
export function copiedIn(state: TaskState): Map<string, Copied[]> {
  const prompts = new Map<Run, string>();
  for (const run of state.runs.values()) if (run.opened?.body) prompts.set(run, normalizeSpace(run.opened.body.prompt));
  if (prompts.size === 0) return new Map();
  const filter = new Uint8Array(1 << FILTER_BITS);
  for (const prompt of prompts.values()) rollingHashes(prompt, (slot) => filter.fill(1, slot, slot + 1));
  const eachPiece = (raw: string, visit: (piece: string) => void) => {
    const text = normalizeSpace(raw);
    rollingHashes(text, (slot, start) => filter[slot] && visit(pieceAt(text, start)));
  };

  const users = new Set<string>();
  const used = [...state.inputs.values()].filter((input) => input.state === "used");
  for (const text of [state.root.body?.goal ?? "", ...used.map(textOf)]) eachPiece(text, (piece) => users.add(piece));

  /** For each parent: where on its timeline it first met each piece, and where each of its replies is. */
  const readings = new Map<Run, { first: Map<string, FirstSeen>; replies: Map<unknown, number> }>();
  for (const run of state.runs.values()) {
    const lastReply = run.children.at(-1)?.via?.reply;
    if (!lastReply) continue;
    const [first, replies] = [new Map<string, FirstSeen>(), new Map<unknown, number>()];
    for (const [position, item] of run.timeline.entries()) {
      if (item.kind === "reply") replies.set(item.record, position);
      if (replies.has(lastReply)) break;
      for (const { source, text } of contentOf(item)) {
        const met = { source, position };
        eachPiece(text, (piece) => first.has(piece) || first.set(piece, met));
      }
    }
    readings.set(run, { first, replies });
  }

  const flags = new Map<string, Copied[]>();
  for (const [run, prompt] of prompts) {
    const links = lineageOf(run).slice(1);
    const sourceOf = (piece: string): Source | undefined => {
      if (users.has(piece)) return undefined;
      for (const { parent, via } of links) {
        const reading = parent && readings.get(parent);
        const met = reading?.first.get(piece);
        if (met && met.position < (reading?.replies.get(via?.reply) ?? 0)) return met.source;
      }
      return undefined;
    };
    const found = passagesOf(prompt, sourceOf);
    if (found.length > 0) flags.set(run.id, found);
  }
  return flags;
}

function passagesOf(prompt: string, sourceOf: (piece: string) => Source | undefined): Copied[] {
  const spans: { source: Source; start: number; end: number }[] = [];
  for (let start = 0; start + MIN_CHARS <= prompt.length; start++) {
    const source = sourceOf(pieceAt(prompt, start));
    if (!source) continue;
    const open = spans.slice(-4).find((span) => span.source === source && span.end >= start);
    if (open) open.end = start + MIN_CHARS;
    else spans.push({ source, start, end: start + MIN_CHARS });
  }
  return spans
    .map(({ source, start, end }) => ({ source, text: prompt.slice(start, end).trim() }))
    .filter(({ text }) => text.length >= MIN_LONE_WORD_CHARS || text.includes(FILLER) || / .* /.test(text))
    .sort((a, b) => b.text.length - a.text.length)
    .slice(0, MAX_FLAGS)
    .map(({ source, text }) => ({
      ...source,
      text: oneLine(text.replaceAll(FILLER, ""), MAX_SHOWN_CHARS).toWellFormed(),
    }));
}
