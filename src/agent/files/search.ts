import * as z from "zod/mini";
import { messageOf, Refusal } from "../../../sync/refusal";
import { isSecretPath } from "../../task/policy/paths";
import type { Tool } from "../ports";
import { counted, encodingOf, NEWLINE, pageOf, SNIFF_BYTES } from "./content";
import type { Entry, Folder, Located } from "./folder";
import { explainMissing } from "./look-alike";
import { cannotBacktrack, scan } from "./regex-match";
import { prefilterFor } from "./search-prefilter";

const MAX_MATCHES = 150;
const MAX_NAMED_ELSEWHERE = 20;
const MAX_SHOWN_LINE_CHARS = 200;
/** A larger file is searched in pieces of whole lines. */
const PIECE_BYTES = 16 * 1024 * 1024;
const BATCH_CHARS = 1024 * 1024;
const NEVER_SEARCHED = "Secret and binary files are not searched.";

const Arguments = z.object({
  pattern: z.string(),
  path: z.optional(z.string()),
  glob: z.optional(z.string()),
  ignoreCase: z.optional(z.boolean()),
});
type Arguments = z.infer<typeof Arguments>;

export const searchTool = (folder: Folder): Tool<Arguments> => ({
  name: "search",
  description: "Find lines that match a JavaScript regex, in a file or under a folder. Obeys .gitignore.",
  schema: Arguments,
  parallel: true,
  async plan(args) {
    const top = folder.locate(args.path ?? ".");
    if (top.secret) throw new Refusal(`${top.name} is secret, and is never searched. Ask to see it with read.`);
    const pattern = compile(args);
    return {
      need: folder.needToRead(top),
      action: {
        kind: "read",
        text: `${pattern} in ${top.name}${args.glob ? ` (${args.glob})` : ""}`,
        target: top.real,
      },
      inputs: [],
      check: "repeat",
      execute: async ({ signal }) => ({
        ok: true,
        text: await search(folder, top, pattern, args.glob, signal).catch(explainMissing(folder, top)),
      }),
    };
  },
});

function compile({ pattern, ignoreCase }: Arguments): RegExp {
  // Unicode mode rejects harmless escapes such as \-, so it is used only where the pattern needs it.
  const unicode = /\\[pPu]\{|[\u{10000}-\u{10ffff}]/u.test(pattern);
  try {
    return new RegExp(pattern, (ignoreCase ? "i" : "") + (unicode ? "u" : ""));
  } catch (error) {
    throw new Refusal(`${messageOf(error)}. Escape literal ( ) [ ] * + ? with a backslash.`);
  }
}

async function search(folder: Folder, top: Located, pattern: RegExp, glob: string | undefined, signal: AbortSignal) {
  await using scanner = folder.scanner(pattern);
  const matches: string[] = [];
  let unreadable = 0;
  // Its process starts while the files are being found.
  const started = cannotBacktrack(pattern) ? undefined : scanner.hits([], signal);
  const prefilter = prefilterFor(pattern);
  let batch: (Piece & { name: string })[] = [];
  let chars = 0;

  async function flush(): Promise<void> {
    const texts = batch.map(({ text }) => text);
    await started;
    signal.throwIfAborted();
    const hits = cannotBacktrack(pattern) ? scan(pattern, texts) : await scanner.hits(texts, signal);
    signal.throwIfAborted();
    if (!hits) throw new Refusal("That pattern takes too long. Simplify it: avoid nested or adjacent repeats.");
    for (const [index, { name, text, first }] of batch.entries()) {
      const found = hits[index]?.slice(0, MAX_MATCHES + 1) ?? [];
      const lines = found.length > 0 ? text.split(/\r?\n/) : [];
      for (const [line, column] of found) matches.push(`${name}:${first + line}:${excerpt(lines[line] ?? "", column)}`);
    }
    batch = [];
    chars = 0;
  }

  /** What exists but is on another device, so that a match may be missing. */
  const elsewhere: string[] = [];
  const onOmitted = (_: string, why: string) => why === "unreadable" && unreadable++;
  const onElsewhere = (path: string) => elsewhere.push(path);
  for await (const entry of folder.browse(top, { glob, signal, onOmitted, onElsewhere, prefilter })) {
    if (entry.kind !== "file") continue;
    if (entry.absent) {
      elsewhere.push(entry.name);
      continue;
    }
    for await (const { text, first } of piecesOf(folder, entry, () => void unreadable++)) {
      signal.throwIfAborted();
      if (!prefilter.regex.test(text)) continue;
      // Masked before matching, or patterns could spell out a secret one character at a time.
      batch.push({ name: entry.name, text: folder.masker.text(text), first });
      chars += text.length;
      if (chars >= BATCH_CHARS || !started) await flush();
      if (matches.length > MAX_MATCHES) break;
    }
    if (matches.length > MAX_MATCHES) break;
  }
  if (batch.length > 0) await flush();

  // Counting the secret and binary files that the prefilter let through would tell what they hold.
  const none = `No matches${elsewhere.length > 0 ? " in the files that are on this device" : ""}. ${NEVER_SEARCHED}`;
  const lines = matches.length > 0 ? pageOf(matches, MAX_MATCHES) : [none];
  if (matches.length > lines.length) lines.push(`[Stopped at ${lines.length} matches. Narrow the search.]`);
  if (unreadable > 0) lines.push(`[Not searched: ${counted(unreadable, "unreadable file")}]`);
  if (elsewhere.length > 0) {
    const named =
      elsewhere.slice(0, MAX_NAMED_ELSEWHERE).join(", ") + (elsewhere.length > MAX_NAMED_ELSEWHERE ? ", …" : "");
    lines.push(`[Not searched: ${counted(elsewhere.length, "path")} not on this device: ${named}]`);
  }
  return lines.join("\n");
}

interface Piece {
  text: string;
  /** The number of its first line. */
  first: number;
}

async function* piecesOf(folder: Folder, entry: Entry, onUnreadable: () => undefined): AsyncGenerator<Piece> {
  if (isSecretPath(entry.real)) return;
  using opened = await folder
    .open(entry)
    .catch((error) => (error instanceof Refusal ? undefined : Promise.reject(error)));
  if (!opened) return onUnreadable();
  const encoding = encodingOf(opened.read(0, SNIFF_BYTES));
  if (!encoding || (encoding !== "utf-8" && opened.size > PIECE_BYTES)) return;
  const decoder = new TextDecoder(encoding);
  for (let [start, first] = [0, 1]; start < opened.size; ) {
    const bytes = opened.read(start, PIECE_BYTES);
    const isLast = bytes.length < PIECE_BYTES || start + bytes.length === opened.size;
    const end = (!isLast && bytes.lastIndexOf(NEWLINE) + 1) || bytes.length;
    yield { text: decoder.decode(bytes.subarray(0, end)), first };
    if (isLast) return;
    for (let at = bytes.indexOf(NEWLINE); at !== -1; at = bytes.indexOf(NEWLINE, at + 1)) first++;
    start += end;
    // Yields to the event loop, for a stop and for other tasks.
    await new Promise((resolve) => setTimeout(resolve));
  }
}

function excerpt(line: string, column: number): string {
  if (line.length <= MAX_SHOWN_LINE_CHARS) return line;
  const start = Math.max(0, column - MAX_SHOWN_LINE_CHARS / 4);
  const end = start + MAX_SHOWN_LINE_CHARS;
  return `${start > 0 ? "…" : ""}${line.slice(start, end).toWellFormed()}${end < line.length ? "…" : ""}`;
}
