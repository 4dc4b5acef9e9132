import * as z from "zod/mini";
import { text as decoded, exactText, hex, utf8 } from "../../../sync/bytes";
import { Refusal } from "../../../sync/refusal";
import { MAX_ATTACHMENT_BYTES } from "../../task/records";
import type { Result, Tool } from "../ports";
import { counted, encodingOf, NEWLINE, PAGE_BYTES, SNIFF_BYTES } from "./content";
import type { Folder, Located, OpenFile } from "./folder";

const PAGE_LINES = 2000;
/** Read past a cut, so that a secret lying across it is still recognised. */
const OVERLAP_BYTES = 8192;
/** Larger files are read without recording their version, which would take a pass over all of them. */
const MAX_HASHED_BYTES = 64 * 1024 * 1024;
/** A larger UTF-16 file is described, not shown. */
const MAX_CONVERTED_BYTES = 16 * 1024 * 1024;
const SHOWN_BINARY_BYTES = 32;
const IMAGE_NAME = /\.(png|jpe?g|gif|webp)$/i;

const Arguments = z.object({
  path: z.string(),
  offset: z.optional(z.int().check(z.gte(0))),
  limit: z.optional(z.int().check(z.gte(1))),
});
type Arguments = z.infer<typeof Arguments>;

export const readTool = (folder: Folder): Tool<Arguments> => ({
  name: "read",
  description: "Read a text file or an image. offset is the first line, from 1; limit is how many lines.",
  schema: Arguments,
  parallel: true,
  async plan(args) {
    const file = folder.locate(args.path);
    return {
      need: folder.needToRead(file),
      action: { kind: "read", text: file.name, target: file.real },
      inputs: [],
      check: "repeat",
      execute: ({ signal }) => read(folder, file, args, signal),
    };
  },
});

async function read(folder: Folder, file: Located, args: Arguments, signal: AbortSignal): Promise<Result> {
  const { name } = file;
  using opened = await folder.open(file);
  if (!opened) throw new Refusal(`There is no file ${name}. Find it with list or search.`);
  const { size } = opened;
  const read = size > MAX_HASHED_BYTES ? [] : [{ path: name, hash: await opened.hash() }];
  if (size === 0) return { ok: true, text: `[${name} is empty]`, read };
  const isImage = IMAGE_NAME.test(name) && size <= MAX_ATTACHMENT_BYTES;
  // One that cannot be decoded is described like any other file.
  const image = isImage && (await folder.picture?.(opened.read()).catch(() => undefined));
  if (image) return { ok: true, text: `[${name} is an image, ${counted(size, "byte")}]`, images: [image], read };
  const encoding = encodingOf(opened.read(0, SNIFF_BYTES));
  if (encoding === "utf-8") return { ok: true, text: await pageOf(folder, file, opened, args, signal), read };
  if (!encoding && IMAGE_NAME.test(name) && !isImage)
    throw new Refusal(
      `${name} is over the limit of ${MAX_ATTACHMENT_BYTES >> 20} MB for an image. Scale it down first.`,
    );
  if (!encoding) return { ok: true, text: describeBinary(folder, file, opened), read };
  if (size > MAX_CONVERTED_BYTES)
    throw new Refusal(
      `${name} is UTF-16 and over the limit of ${MAX_CONVERTED_BYTES >> 20} MB. Convert it with iconv.`,
    );
  const bytes = utf8(new TextDecoder(encoding).decode(opened.read()));
  const converted: Text = {
    size: bytes.length,
    read: (start = 0, most = bytes.length) => bytes.subarray(start, start + most),
    chunks: () => [bytes],
  };
  const page = await pageOf(folder, file, converted, args, signal);
  return {
    ok: true,
    text: `${page}\n[Saved as ${encoding}. write and edit will not change it: use bash and iconv.]`,
    read,
  };
}

/** Its first bytes tell a model the format. They are left out if they could spell a secret. */
function describeBinary({ masker }: Folder, { name, secret }: Located, opened: OpenFile): string {
  const start = opened.read(0, SHOWN_BINARY_BYTES);
  const around = decoded(opened.read(0, OVERLAP_BYTES));
  const letters = String.fromCharCode(...start).replace(/[^ -~]/g, ".");
  const shown = secret || masker.text(around) !== around ? "" : ` It starts ${hex(start)} (${letters}).`;
  return `[${name} is binary, ${counted(opened.size, "byte")}.${shown} Inspect it with bash: file, strings, xxd.]`;
}

type Text = Pick<OpenFile, "size" | "read" | "chunks">;

async function pageOf(folder: Folder, file: Located, opened: Text, args: Arguments, signal: AbortSignal) {
  const { name } = file;
  const { size } = opened;
  const first = args.offset || 1;
  const start = await startOfLine(opened, first, name, signal);
  const bytes = opened.read(start, PAGE_BYTES + OVERLAP_BYTES);
  if (file.secret) folder.learnSecrets(decoded(bytes));
  const { end, lines } = wholeLines(bytes, Math.min(args.limit ?? PAGE_LINES, PAGE_LINES));
  if (lines === 0) {
    const shown = folder.masker.text(decoded(bytes)).slice(0, PAGE_BYTES / 4);
    const note = `[Line ${first} is too long to show whole: use bash for the rest. The next is offset ${first + 1}.]`;
    return `${shown.toWellFormed()}\n${note}`;
  }

  const page = bytes.subarray(0, end);
  const notes = [];
  if (exactText(page) === undefined)
    notes.push("[Not UTF-8: \ufffd stands for other bytes. write and edit will not change this file.]");
  if (start + end < size) {
    const next = first + lines;
    notes.push(`[Lines ${first}-${next - 1} of a file of ${size} bytes. Continue with offset ${next}.]`);
  }
  return [decoded(page), ...notes].join("\n");
}

async function startOfLine(opened: Text, wanted: number, name: string, signal: AbortSignal): Promise<number> {
  if (wanted === 1) return 0;
  let line = 1;
  let passed = 0;
  for await (const chunk of opened.chunks()) {
    signal.throwIfAborted();
    for (let at = chunk.indexOf(NEWLINE); at !== -1; at = chunk.indexOf(NEWLINE, at + 1)) {
      const next = passed + at + 1;
      if (next < opened.size && ++line === wanted) return next;
    }
    passed += chunk.length;
  }
  throw new Refusal(`${name} has only ${counted(line, "line")}.`);
}

/** How many lines fit on a page, and where they end. */
function wholeLines(bytes: Uint8Array, most: number): { end: number; lines: number } {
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
