import * as z from "zod/mini";
import { text as decoded, exactText, hex, utf8 } from "../../../sync/bytes";
import { Refusal } from "../../../sync/refusal";
import { fileText } from "../../../sync/text-encoding";
import { MAX_ATTACHMENT_BYTES } from "../../task/records";
import type { Result, Tool } from "../ports";
import { counted, encodingOf, isNotebook, isPdf, NEWLINE, numbered, PAGE_BYTES, SNIFF_BYTES } from "./content";
import type { Folder, Located, OpenFile } from "./folder";
import { noSuch } from "./look-alike";

const PAGE_LINES = 2000;
/** Read past a cut, so that a secret lying across it is still recognised. */
const OVERLAP_BYTES = 8192;
/** Larger files are read without recording their version, which would take a pass over all of them. */
const MAX_HASHED_BYTES = 64 * 1024 * 1024;
/** For a file that is read whole to be shown: a PDF, a notebook or UTF-16. */
const MAX_CONVERTED_BYTES = 128 * 1024 * 1024;
/** What a line's number and tab can add. */
const NUMBER_BYTES = 8;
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
  description:
    "Read text (as NUMBER<tab>line), an image, PDF or notebook. offset (from 1) and limit count lines, or a PDF's pages.",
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
  if (!opened) throw noSuch(folder, "file", file, " Find it with list or search.");
  const { size } = opened;
  const read = size > MAX_HASHED_BYTES ? [] : [{ path: name, hash: await opened.hash() }];
  if (size === 0) return { ok: true, text: `[${name} is empty]`, read };
  const isImage = IMAGE_NAME.test(name) && size <= MAX_ATTACHMENT_BYTES;
  // One that cannot be decoded is described like any other file.
  const image = isImage && (await folder.picture?.(opened.read()).catch(() => undefined));
  if (image) return { ok: true, text: `[${name} is an image, ${counted(size, "byte")}]`, images: [image], read };
  const text = await textOf(folder, file, opened, args, signal);
  if (text === undefined && IMAGE_NAME.test(name) && !isImage)
    throw new Refusal(
      `${name} is over the limit of ${MAX_ATTACHMENT_BYTES >> 20} MB for an image. Scale it down first.`,
    );
  return { ok: true, text: text ?? describeBinary(folder, file, opened), read };
}

/** Undefined for a binary file. */
async function textOf(folder: Folder, file: Located, opened: OpenFile, args: Arguments, signal: AbortSignal) {
  const whole = () => {
    if (opened.size <= MAX_CONVERTED_BYTES) return opened.read();
    throw new Refusal(`${file.name} is over the limit of ${MAX_CONVERTED_BYTES >> 20} MB for its format. Use bash.`);
  };
  const start = opened.read(0, SNIFF_BYTES);
  if (isPdf(start)) {
    if (!folder.pdfText) throw new Refusal(`${file.name} is a PDF, which only a computer can read.`);
    return folder.pdfText(whole(), args.offset || 1, args.limit ?? PAGE_LINES, signal);
  }
  const encoding = encodingOf(start);
  if (!encoding) return undefined;
  if (isNotebook(file.name)) {
    const { notebookOf, notebookText } = await import("./notebook");
    const notebook = notebookOf(fileText(whole()));
    const cells = notebook && notebookText(notebook, (text) => folder.masker.text(text));
    // Its lines are not the file's, so they get no numbers.
    if (cells) return pageOf(folder, file, inMemory(cells), args, signal, (lines) => lines.join("\n"));
  }
  if (encoding === "utf-8") return pageOf(folder, file, opened, args, signal);
  const page = await pageOf(folder, file, inMemory(fileText(whole())), args, signal);
  return `${page}\n[Saved as ${encoding}, which write and edit keep.]`;
}

function inMemory(text: string): Text {
  const bytes = utf8(text);
  return {
    size: bytes.length,
    read: (start = 0, most = bytes.length) => bytes.subarray(start, start + most),
    chunks: () => [bytes],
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

async function pageOf(
  folder: Folder,
  file: Located,
  opened: Text,
  args: Arguments,
  signal: AbortSignal,
  show = numbered,
) {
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
    return `${show([shown.toWellFormed()], first)}\n${note}`;
  }

  const page = bytes.subarray(0, end);
  // Masked first: a secret that spans lines would not be recognised among the numbers.
  const text = folder.masker.text(decoded(page));
  const isCrlf = text.includes("\n") && !/(?<!\r)\n/.test(text);
  const shown = text.split(isCrlf ? "\r\n" : "\n");
  if (text.endsWith("\n")) shown.pop();
  const notes = isCrlf ? ["[Lines end with CRLF, which write and edit keep.]"] : [];
  if (exactText(page) === undefined)
    notes.push("[Not UTF-8: \ufffd stands for other bytes. write and edit will not change this file.]");
  if (start + end < size) {
    const next = first + lines;
    notes.push(`[Lines ${first}-${next - 1} of a file of ${size} bytes. Continue with offset ${next}.]`);
  }
  return [show(shown, first), ...notes].join("\n");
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
    if (next + lines * NUMBER_BYTES > PAGE_BYTES) break;
    end = next;
    lines++;
  }
  return { end, lines };
}
