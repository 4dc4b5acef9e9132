import { isUtf8 } from "node:buffer";
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import type { Result, Tool } from "../../agent/ports";
import { isWithin } from "../../task/paths";
import type { Place } from "../place";
import { learnSecrets } from "../secrets";
import { counted, isBinary, PAGE_BYTES, SNIFF_BYTES } from "./content";
import { type Located, locate, needToRead } from "./locate";
import { Opened } from "./opened";

const PAGE_LINES = 2000;
/** Read past a cut, so that a secret lying across it is still recognised. */
const OVERLAP_BYTES = 8192;
/** Larger files are read without recording their version, which would take a pass over all of them. */
const MAX_HASHED_BYTES = 64 * 1024 * 1024;
const NEWLINE = 10;

const Arguments = z.object({
  path: z.string(),
  offset: z.optional(z.int().check(z.gte(0))),
  limit: z.optional(z.int().check(z.gte(1))),
});
type Arguments = z.infer<typeof Arguments>;

export const readTool = (place: Place): Tool<Arguments> => ({
  name: "read",
  description: "Read a text file. offset is the first line, from 1; limit is how many lines.",
  schema: Arguments,
  async plan(args) {
    const file = locate(place, args.path);
    return {
      need: needToRead(file),
      action: { kind: "read", text: file.name, target: file.real },
      inputs: [],
      check: "repeat",
      execute: ({ signal }) => read(place, file, args, signal),
    };
  },
});

async function read(place: Place, file: Located, args: Arguments, signal: AbortSignal): Promise<Result> {
  const { name } = file;
  using opened = Opened.file(file.real, name);
  if (!opened) {
    const isScratch = !file.inside && isWithin("/tmp", file.real);
    const hint = isScratch
      ? "If a command made it, it is in the sandbox's own /tmp: use cat."
      : "Find it with list or search.";
    throw new Refusal(`There is no file ${name}. ${hint}`);
  }
  const { size } = opened.stats;
  const read = size > MAX_HASHED_BYTES ? [] : [{ path: name, hash: await opened.hash() }];
  if (size === 0) return { ok: true, text: `[${name} is empty]`, read };
  if (isBinary(opened.read(0, SNIFF_BYTES))) {
    const text = `[${name} is binary or UTF-16, ${counted(size, "byte")}. Inspect it with bash: file, xxd, iconv.]`;
    return { ok: true, text, read };
  }

  const first = args.offset || 1;
  const start = await startOfLine(opened, first, name, signal);
  const bytes = opened.read(start, PAGE_BYTES + OVERLAP_BYTES);
  if (file.secret) learnSecrets(place.masker, bytes.toString());
  const { end, lines } = wholeLines(bytes, Math.min(args.limit ?? PAGE_LINES, PAGE_LINES));
  if (lines === 0) {
    const shown = place.masker.text(bytes.toString()).slice(0, PAGE_BYTES / 4);
    const note = `[Line ${first} is too long to show whole: use bash for the rest. The next is offset ${first + 1}.]`;
    return { ok: true, text: `${shown.toWellFormed()}\n${note}`, read };
  }

  const page = bytes.subarray(0, end);
  const notes = [];
  if (!isUtf8(page))
    notes.push("[Not UTF-8: \ufffd stands for other bytes. write and edit will not change this file.]");
  if (start + end < size) {
    const next = first + lines;
    notes.push(`[Lines ${first}-${next - 1} of a file of ${size} bytes. Continue with offset ${next}.]`);
  }
  return { ok: true, text: [new TextDecoder().decode(page), ...notes].join("\n"), read };
}

async function startOfLine(opened: Opened, wanted: number, name: string, signal: AbortSignal): Promise<number> {
  if (wanted === 1) return 0;
  let line = 1;
  let passed = 0;
  for await (const chunk of opened.chunks()) {
    signal.throwIfAborted();
    for (let at = chunk.indexOf(NEWLINE); at !== -1; at = chunk.indexOf(NEWLINE, at + 1)) {
      const next = passed + at + 1;
      if (next < opened.stats.size && ++line === wanted) return next;
    }
    passed += chunk.length;
  }
  throw new Refusal(`${name} has only ${counted(line, "line")}.`);
}

/** How many lines fit on a page, and where they end. */
function wholeLines(bytes: Buffer, most: number): { end: number; lines: number } {
  let end = 0;
  let lines = 0;
  while (lines < most && end < bytes.length) {
    const next = bytes.indexOf(NEWLINE, end) + 1 || bytes.length;
    if (next > PAGE_BYTES) break;
    end = next;
    lines++;
  }
  return { end, lines };
}
