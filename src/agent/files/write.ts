import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import type { Tool } from "../ports";
import { planChange } from "./change";
import { BOM, isNotebook, isNumbered, LINE_NUMBER, lineEndOf, withLineEnd } from "./content";
import type { Folder } from "./folder";

const Arguments = z.object({ path: z.string(), content: z.string(), reason: z.optional(z.string()) });

export const writeTool = (folder: Folder): Tool<z.infer<typeof Arguments>> => ({
  name: "write",
  description: "Create a file, or replace all of one. Makes missing folders.",
  schema: Arguments,
  overwrites: true,
  plan: ({ path, content, reason }) =>
    planChange(folder, {
      path,
      reason,
      given: content,
      async rewrite(before = "", { name }) {
        if (isNotebook(name) && !(await import("./notebook")).notebookOf(content))
          throw new Refusal(`${name} must hold a notebook's JSON. To change a cell, use edit.`);
        if (hasLineNumbers(content, before))
          throw new Refusal("content has read's line numbers, which are no part of the file. Leave them out.");
        const mark = before.startsWith(BOM) && !content.startsWith(BOM) ? BOM : "";
        return mark + withLineEnd(content, lineEndOf(before));
      },
    }),
});

/** A table can have a column of numbers too, so most of the lines must be the file's own. */
function hasLineNumbers(content: string, before: string): boolean {
  if (!content.startsWith("1\t") || !isNumbered(content)) return false;
  const [lines, own] = [content.replace(LINE_NUMBER, "").trimEnd().split(/\r?\n/), new Set(before.split(/\r?\n/))];
  return lines.filter((line) => own.has(line)).length * 2 > lines.length;
}
