import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import type { Tool } from "../ports";
import { planChange } from "./change";
import { isNotebook, isNumbered, LINE_NUMBER, lineEndOf, withLineEnd } from "./content";
import type { Folder } from "./folder";
import { lookAlikeText, noSuch } from "./look-alike";

const Arguments = z.object({
  path: z.string(),
  old: z.string(),
  new: z.string(),
  all: z.optional(z.boolean()),
  reason: z.optional(z.string()),
});
type Arguments = z.infer<typeof Arguments>;
type Span = { start: number; end: number };

export const editTool = (folder: Folder): Tool<Arguments> => ({
  name: "edit",
  description: "Replace the exact text old with new in a file. old must occur once, unless all is set.",
  schema: Arguments,
  plan: (args) =>
    planChange(folder, {
      ...args,
      given: `${args.old}\n${args.new}`,
      async rewrite(before, file) {
        if (before === undefined) throw noSuch(folder, "file", file, " Create it with write.");
        if (args.old === "") throw new Refusal("old is empty. Give the text to replace, or use write.");
        const mask = (text: string) => {
          if (file.secret) folder.learnSecrets(text);
          return folder.masker.text(text);
        };
        const edit = (texts: string[]) => edited(texts, file.name, withoutLineNumbers(args, texts), mask);
        return isNotebook(file.name) ? editedNotebook(before, args.old, edit) : edit([before]).join("");
      },
    }),
});

/** In the cells' sources, as `read` shows them. Text that only the JSON has, as `search` shows it, is replaced there. */
async function editedNotebook(json: string, old: string, edit: (texts: string[]) => string[]): Promise<string> {
  const { notebookOf, withSources } = await import("./notebook");
  const notebook = notebookOf(json);
  if (!notebook) return edit([json]).join("");
  const sources = notebook.cells.map(({ source }) => source);
  const wanted = occurs(old, sources) || !occurs(old, [json]) ? edit(sources) : undefined;
  const text = wanted ? withSources(json, notebook, wanted) : edit([json]).join("");
  const cells = notebookOf(text)?.cells;
  if (cells && (wanted ?? []).every((source, index) => cells[index]?.source === source)) return text;
  throw new Refusal("That would break the notebook's JSON. Give a cell's source as read shows it, or use bash.");
}

const occurs = (old: string, texts: string[]): boolean =>
  texts.some((text) => text.replaceAll("\r\n", "\n").includes(old.replaceAll("\r\n", "\n")));

/** Text that is in the file as given is never touched, so a table's own column of numbers is safe. */
function withoutLineNumbers(args: Arguments, texts: string[]): Arguments {
  // A copy can start in the middle of a line.
  const hasNumbers = isNumbered(args.old) || isNumbered(args.old.slice(args.old.indexOf("\n") + 1));
  if (!hasNumbers || occurs(args.old, texts)) return args;
  const old = args.old.replace(LINE_NUMBER, "");
  // In such a table, nothing tells which of the numbers in `new` are read's.
  if (old.trim() === "" || texts.some((text) => text.search(LINE_NUMBER) !== -1)) return args;
  return { ...args, old, new: args.new.replace(LINE_NUMBER, "") };
}

function edited(texts: string[], name: string, args: Arguments, mask: (text: string) => string): string[] {
  const { old, all } = args;
  const spans = texts.map((text) => spansOf(old, text));
  const count = spans.reduce((sum, { length }) => sum + length, 0);
  if (count === 0) {
    const advice = lookAlikeText(old, mask(texts.join("\n")));
    throw new Refusal(`old was not found in ${name}. ${advice ?? "Read it, and copy the text without line numbers."}`);
  }
  if (count > 1 && !all)
    throw new Refusal(`old occurs ${count} times in ${name}. Add the lines around it, or set all.`);
  return texts.map((text, index) => replaced(text, spans[index] ?? [], args));
}

function replaced(before: string, spans: Span[], { old, new: fresh }: Arguments): string {
  const usualEnd = lineEndOf(before);
  let text = "";
  let copied = 0;
  for (const { start, end } of spans) {
    if (start < copied) continue;
    const found = before.slice(start, end);
    // Carriage returns that `old` has and the file lacks were a guess, in `new` as well.
    const meant = old.includes("\r\n") && !found.includes("\r\n") ? fresh.replaceAll("\r\n", "\n") : fresh;
    text += before.slice(copied, start) + withLineEnd(meant, lineEndOf(found) ?? usualEnd);
    copied = end;
  }
  return text + before.slice(copied);
}

/** Every place where `wanted` occurs, overlapping ones too, taking LF and CRLF as the same. */
function spansOf(wanted: string, text: string): Span[] {
  const needle = wanted.replaceAll("\r\n", "\n");
  const flat = text.replaceAll("\r\n", "\n");
  const [startOf, endOf] = [unflattener(text), unflattener(text)];
  const spans = [];
  for (let at = flat.indexOf(needle); at !== -1; at = flat.indexOf(needle, at + 1))
    spans.push({ start: startOf(at), end: endOf(at + needle.length) });
  return spans;
}

/** Maps rising positions in the text without its CRs back to positions in the text. */
function unflattener(text: string): (flat: number) => number {
  let dropped = 0;
  let next = text.indexOf("\r\n");
  return (flat) => {
    for (; next !== -1 && next < flat + dropped; next = text.indexOf("\r\n", next + 2)) dropped++;
    return flat + dropped;
  };
}
