import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import type { Tool } from "../ports";
import { planChange } from "./change";
import { lineEndOf, withLineEnd } from "./content";
import type { Folder } from "./folder";

const Arguments = z.object({
  path: z.string(),
  old: z.string(),
  new: z.string(),
  all: z.optional(z.boolean()),
  reason: z.optional(z.string()),
});
type Arguments = z.infer<typeof Arguments>;

export const editTool = (folder: Folder): Tool<Arguments> => ({
  name: "edit",
  description: "Replace the exact text old with new in a file. old must occur once, unless all is set.",
  schema: Arguments,
  plan: (args) =>
    planChange(folder, {
      ...args,
      given: `${args.old}\n${args.new}`,
      rewrite: (before, name) => edited(before, name, args),
    }),
});

function edited(before: string | undefined, name: string, { old, new: fresh, all }: Arguments): string {
  if (before === undefined) throw new Refusal(`There is no file ${name}. Create it with write.`);
  if (old === "") throw new Refusal("old is empty. Give the text to replace, or use write.");
  const spans = spansOf(old, before);
  if (spans.length === 0) throw new Refusal(`old was not found in ${name}. ${nearMiss(old, before)}`);
  if (spans.length > 1 && !all)
    throw new Refusal(`old occurs ${spans.length} times in ${name}. Add the lines around it, or set all.`);

  const usualEnd = lineEndOf(before);
  let text = "";
  let copied = 0;
  for (const { start, end } of spans) {
    if (start < copied) continue;
    const replaced = before.slice(start, end);
    // Carriage returns that `old` has and the file lacks were a guess, in `new` as well.
    const meant = old.includes("\r\n") && !replaced.includes("\r\n") ? fresh.replaceAll("\r\n", "\n") : fresh;
    text += before.slice(copied, start) + withLineEnd(meant, lineEndOf(replaced) ?? usualEnd);
    copied = end;
  }
  return text + before.slice(copied);
}

/** Saves the model a read where it has only the spaces, or the composition of letters, wrong. */
function nearMiss(old: string, text: string): string {
  const loose = (whole: string) => whole.normalize().replace(/[^\S\n]+/g, "");
  const [wanted, searched] = [loose(old).trim(), loose(text)];
  const at = wanted ? searched.indexOf(wanted) : -1;
  if (at === -1) return "Read it, and copy the text exactly.";
  const line = searched.slice(0, at).split("\n").length;
  return `Line ${line} differs from it only in spaces, tabs or Unicode form. Read from there, and copy the text exactly.`;
}

/** Every place where `wanted` occurs, overlapping ones too, taking LF and CRLF as the same. */
function spansOf(wanted: string, text: string): { start: number; end: number }[] {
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
